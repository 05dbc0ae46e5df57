// Chooses the page from the address, and keeps the top bar in step with it.
import { key } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { ROUTES } from "./lib/pages.js";
import { isAdmin, learnRole } from "./lib/role.js";
import { beginVisit, reload } from "./lib/visit.js";
import { LOCAL_ZONE, displayZone, setDisplayZone } from "./lib/time.js";
import { empty, failure, heading, link, loading } from "./parts/layout.js";

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let shownAddress;

async function show(forced, ...given) {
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
      const [{ render }] = await Promise.all([import(`./pages/${forced ?? page}.js`), learnRole()]);
      signal.throwIfAborted();
      const parts = forced ? given : pattern.exec(path).slice(1).map(decodeURIComponent);
      content = await render(Object.fromEntries(new URLSearchParams(search)), ...parts);
    } else {
      content = [heading("No such page"), empty("The address may be mistyped.", link("#/", "Sensors"))];
    }
  } catch (error) {
    // A browser remembers a script that failed to load, so only a full reload can fetch it again.
    content = [heading("This page cannot be shown"), failure(error, () => location.reload())];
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
addEventListener("unauthenticated", (event) => show("sign-in", event.detail));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", reload);
show();
