// A visit lasts while one page is shown. Its requests, timers and plots end with it.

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

/** Run `task` every `seconds` for as long as the page is shown, never two at once. It returns false to stop. */
export function every(seconds, task, { now = true } = {}) {
  const { signal } = visit;
  async function turn() {
    if (signal.aborted) return;
    if (document.hidden) {
      document.addEventListener("visibilitychange", turn, { once: true, signal });
    } else if ((await task()) !== false) {
      setTimeout(turn, seconds * 1000);
    }
  }
  setTimeout(turn, now ? 0 : seconds * 1000);
}
