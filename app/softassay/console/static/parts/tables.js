// Tables. A column is `{title, cell(row), kind}`, where `kind` is a class such as "number" or "name".
import { fill, h } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { later } from "./layout.js";

const FILTER_FROM = 13;
const SCROLL_FROM = 26;

export const column = (title, cell, kind = "text") => ({ title, cell, kind });
export const numeric = (title, cell) => column(title, cell, "number");

export function table(label, columns, rows, { marked } = {}) {
  const shown = columns.filter(Boolean);
  // On a phone a wide table shows each row as a block, so that no number is cut off at the edge.
  const stacks =
    shown.length > 3 &&
    ["name", "tight"].includes(shown[0].kind) &&
    shown.every(({ title }) => typeof title === "string");
  const line = (row) =>
    h(
      marked?.(row) ? "tr.marked" : "tr",
      shown.map(({ title, cell, kind }) => h(`td.${kind}`, { "data-title": stacks && title }, [cell(row)])),
    );
  return h(
    "div.scroll",
    { tabindex: 0, role: "group", "aria-label": label },
    h(
      stacks ? "table.stacks" : "table",
      h(
        "thead",
        h(
          "tr",
          shown.map(({ title, kind }) => h(`th.${kind}`, { scope: "col" }, title)),
        ),
      ),
      h("tbody", rows.map(line)),
    ),
  );
}

/** A table with a row per tag. A long one gets a search box, and a longer one scrolls in place. `shown()` gives the rows that match. */
export function tagTable(label, columns, rows, nameOf, { tools, marked } = {}) {
  const content = table(label, columns, rows, { marked });
  const lines = [...content.querySelector("tbody").rows];
  // Some browsers hide the scroll bar, and the rows in sight would then pass for all.
  const scrolls = rows.length >= SCROLL_FROM;
  const unfiltered = scrolls ? `${rows.length} in this list` : "";
  const tally = h("span.muted", { role: "status" }, unfiltered);
  const oninput = ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    rows.forEach(
      (row, at) => (lines[at].hidden = !words.every((word) => nameOf(row).toLowerCase().includes(word))),
    );
    fill(tally, target.value ? `${element.shown().length} of ${rows.length}` : unfiltered);
  };
  // Enter in a search box must not submit the form around it.
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const search =
    rows.length >= FILTER_FROM &&
    h("input", {
      type: "search",
      placeholder: "Find a tag",
      "aria-label": `Find in: ${label}`,
      oninput,
      onkeydown,
    });
  content.classList.toggle("tall", scrolls);
  const element = h("div.stack", (search || tools) && h("div.actions", search, tools, tally), content);
  element.shown = () => rows.filter((_, at) => !lines[at].hidden);
  return element;
}

/** A list that the service gives a page at a time. `load({offset, limit})` gives `{total, …}`, which `show` lays out. */
export function paged(load, show, limit = 25) {
  let offset = 0;
  const element = later(async () => {
    const page = await load({ offset, limit });
    const last = Math.min(offset + limit, page.total);
    const step = (text, by, disabled) => {
      const onclick = async () => {
        offset = Math.max(0, offset + by);
        await element.refresh();
        const buttons = [...element.querySelectorAll(".pager button:enabled")];
        (buttons.find((each) => each.textContent === text) ?? buttons[0])?.focus();
      };
      return h("button", { type: "button", disabled, onclick }, text);
    };
    const place = h("span.muted", `${fixed(offset + 1, 0)} to ${fixed(last, 0)} of ${fixed(page.total, 0)}`);
    const pager = h(
      "div.actions.pager",
      place,
      step("Previous", -limit, offset === 0),
      step("Next", limit, last === page.total),
    );
    return [show(page), (page.total > limit || offset > 0) && pager];
  });
  return element;
}

/** A bar in a cell, for a share from 0 to 1. */
export const bar = (share) => h("span.share", h("i", { style: { width: `${100 * Math.min(share, 1)}%` } }));
