// Tick the tags that a fit may use.
import { fill, h, tagName } from "../lib/dom.js";
import { NONE, percent } from "../lib/format.js";
import { column, numeric, tagTable } from "./tables.js";

/** The columns that could be inputs for this target. */
export const inputsOf = (dataset, target) =>
  dataset.columns.filter(
    ({ name, kind }) =>
      kind !== "time" && name !== target && (!dataset.window || Object.hasOwn(dataset.window.tags, name)),
  );

/** It keeps the set `unticked` up to date. */
export function tagPicker(tags, rows, unticked) {
  const tally = h("span.muted", { role: "status" });
  const recount = () =>
    fill(tally, `${tags.filter(({ name }) => !unticked.has(name)).length} of ${tags.length} ticked`);
  const tick = (some, checked) => {
    for (const { name } of some) {
      boxes.get(name).checked = checked;
      unticked[checked ? "delete" : "add"](name);
    }
    recount();
  };
  const box = (tag) =>
    h("input", {
      type: "checkbox",
      checked: !unticked.has(tag.name),
      onchange: (event) => tick([tag], event.target.checked),
    });
  const boxes = new Map(tags.map((tag) => [tag.name, box(tag)]));
  const all = (text, checked) =>
    h("button", { type: "button", onclick: () => tick(element.shown(), checked) }, text);
  const element = tagTable(
    "Tags",
    [
      column("Tag", ({ name }) => h("label.check", boxes.get(name), tagName(name)), "name"),
      tags.some((tag) => tag.unit) && column("Unit", (tag) => tag.unit, "tight"),
      numeric("Gaps", ({ missing }) => (missing ? percent(missing / rows, 1) : NONE)),
    ],
    tags,
    (tag) => tag.name,
    { tools: [all("All", true), all("None", false), tally] },
  );
  recount();
  return element;
}
