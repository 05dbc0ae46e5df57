// A visit lasts while one page is shown. Its requests, timers and plots end with it.

export const RETRY_SECONDS = 3;

let visit = new AbortController();

export function beginVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

export const visitSignal = () => visit.signal;

export const reload = () => dispatchEvent(new Event("hashchange"));

export function go(address) {
  if (location.hash === address) reload();
  else location.hash = address;
}

/**
 * Run `task` every `seconds` for as long as the page is shown, never two at once. It returns false to stop.
 * A call that is refused or unanswered is tried again at the next turn.
 */
export function every(seconds, task, { now = true } = {}) {
  const { signal } = visit;
  async function turn() {
    if (signal.aborted) return;
    if (document.hidden) {
      document.addEventListener("visibilitychange", turn, { once: true, signal });
      return;
    }
    try {
      if ((await task()) === false) return;
    } catch (error) {
      if (error.status === undefined && error.name !== "AbortError") console.error(error);
    }
    setTimeout(turn, seconds * 1000);
  }
  setTimeout(turn, now ? 0 : seconds * 1000);
}
