// Polls for live values, and says as soon as they can no longer be vouched for.
import { get } from "./api.js";
import { every, visitSignal } from "./visit.js";

const POLL_SECONDS = 2;
const FRESH_SECONDS = 8;

/** Call `onAnswer(body)` with each fresh answer, and `onLost(message, lastAnswered)` when there is none. */
export function watch(path, query, onAnswer, onLost) {
  const signal = visitSignal();
  let shown = null;
  let lastAnswered = null;
  // The wall clock can be set back, and the steady clock stops while the computer sleeps.
  const stamp = () => ({ wall: Date.now(), steady: performance.now() });
  const isOld = (then) =>
    Math.max(Date.now() - then.wall, performance.now() - then.steady) > FRESH_SECONDS * 1000;

  function lose(message) {
    shown = null;
    onLost(message, lastAnswered);
  }

  function expire() {
    if (shown && isOld(shown)) lose("The service has not answered for some seconds.");
  }

  every(POLL_SECONDS, async () => {
    const asked = stamp();
    try {
      const body = await get(path, query, FRESH_SECONDS);
      if (isOld(asked)) return;
      shown = asked;
      lastAnswered = Date.now();
      onAnswer(body);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) console.error(error);
      lose(error.message);
    }
  });
  const timer = setInterval(expire, 500);
  signal.addEventListener("abort", () => clearInterval(timer));
  document.addEventListener("visibilitychange", expire, { signal });
}
