// Chooses the page from the address, and keeps the top bar in step with it.
import { get, key, unreachable } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { ROUTES } from "./lib/pages.js";
import { isAdmin, learnRole } from "./lib/role.js";
import { RETRY_SECONDS, beginVisit, every, reload } from "./lib/visit.js";
import { LOCAL_ZONE, displayZone, setDisplayZone } from "./lib/time.js";
import { empty, failure, heading, link, loading } from "./parts/layout.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let shownAddress;

const moduleOf = (page) =>
  import(`./pages/${page}.js`).catch((error) => {
    throw error instanceof TypeError ? unreachable() : error;
  });

/** A wall display has nobody to press a button. */
function retryWhenBack(page) {
  const retry = async () => {
    await get("/health", {}, RETRY_SECONDS);
    // A browser remembers a script that failed to load, so only a full reload can fetch it again.
    await moduleOf(page).then(reload, () => location.reload());
  };
  every(RETRY_SECONDS, retry, { now: false });
}

async function show(forced) {
  const signal = beginVisit();
  const [path, search] = location.hash.slice(1).split("?");
  const [pattern, page, section] = ROUTES.find(([each]) => each.test(path)) ?? [];
  const scroll = shownAddress === location.hash ? scrollY : 0;
  for (const each of document.querySelectorAll("[data-section]")) {
    each.ariaCurrent = each.dataset.section === section ? "page" : null;
  }
  signOut.hidden = !key.get();
  // The old page goes at once: its live values are no longer being watched.
  main.replaceChildren(loading());
  let content;
  try {
    if (forced ?? page) {
      const [{ render }] = await Promise.all([moduleOf(forced ?? page), learnRole()]);
      signal.throwIfAborted();
      const parts = forced ? [] : pattern.exec(path).slice(1).map(decodeURIComponent);
      content = await render(Object.fromEntries(new URLSearchParams(search)), ...parts);
    } else {
      content = [heading("No such page"), empty("The address may be mistyped.", link("#/", "Sensors"))];
    }
  } catch (error) {
    content = [heading("This page cannot be shown"), failure(error, () => location.reload())];
    if (error.isOutage && !signal.aborted) retryWhenBack(page);
  }
  if (signal.aborted) return;
  document.querySelector("#view-only").hidden = isAdmin();
  main.replaceChildren(h("div.page", content));
  document.title = `${main.querySelector("h1").textContent} · softassay`;
  if (forced || shownAddress !== undefined) {
    (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  }
  shownAddress = location.hash;
  scrollTo(0, scroll);
}

const zone = document.querySelector("#zone");
zone.append(...[...new Set([LOCAL_ZONE, "UTC"])].map((name) => new Option(name.replaceAll("_", " "), name)));
zone.value = displayZone();
zone.addEventListener("change", () => {
  setDisplayZone(zone.value);
  reload();
});
signOut.addEventListener("click", () => {
  key.forget();
  reload();
});
document.querySelector("#skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});
// A file that misses the drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
addEventListener("hashchange", () => show());
addEventListener("unauthenticated", () => show("sign-in"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", reload);
show();
