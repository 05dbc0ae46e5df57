// A model's engineering limits: the readings that a healthy instrument can give.
import { put, url, withQuery } from "../lib/api.js";
import { tagName } from "../lib/dom.js";
import { NONE, decimalsOfTag, exact, span, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { reload } from "../lib/visit.js";
import { field, fields, form, input, reasonField } from "../parts/forms.js";
import { facts, panel, toast } from "../parts/layout.js";
import { loadModel, modelHeading, outOfService } from "../parts/model.js";
import { column, numeric, tagTable } from "../parts/tables.js";

const SIDES = { low: "Low", high: "High" };
const NOTE =
  "A reading beyond its tag's limits counts as a failed instrument. Give the instrument's range, not the usual one. They hold for every version.";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { model, active } = loaded;
  if (!active) return [modelHeading(loaded, "/limits"), outOfService(name)];

  const stored = new Map(Object.entries(model.settings.tag_limits));
  const own = active.statistics
    .map((each, at) => ({ ...each, unit: active.tags[at].unit }))
    .filter((each) => !each.shares);
  // Saving replaces all limits, so those on another version's tags are listed too.
  const others = [...stored.keys()].filter((tag) => !own.some((each) => each.name === tag));
  const rows = [...own, ...others.map((tag) => ({ name: tag }))];
  const limitOf = (row, side) => stored.get(row.name)?.[side];
  const boxes = new Map(rows.map((row) => [row, {}]));
  const box = (row, side) =>
    (boxes.get(row)[side] = input(`tag_limits.${row.name}.${side}`, {
      inputmode: "decimal",
      value: limitOf(row, side),
      "aria-label": `${SIDES[side]} limit of ${row.name}`,
    }));

  const list = tagTable(
    "Engineering limits",
    [
      column("Tag", (row) => tagName(row.name), "name"),
      numeric("Range in training", (row) =>
        row.min == null ? NONE : span(row.min, row.max, decimalsOfTag(row)),
      ),
      rows.some((row) => row.unit) && column("Unit", (row) => row.unit, "tight"),
      ...Object.entries(SIDES).map(([side, title]) =>
        isAdmin()
          ? column(title, (row) => box(row, side), "entry")
          : numeric(title, (row) => exact(limitOf(row, side))),
      ),
    ],
    rows,
    (row) => row.name,
  );

  async function onSubmit({ reason, settling_time }) {
    const typed = (element) => typedNumber(element.value.trim()) || null;
    const limits = [...boxes]
      .map(([row, { low, high }]) => [row.name, { low: typed(low), high: typed(high) }])
      .filter(([, { low, high }]) => low || high);
    await put(withQuery(url`/models/${name}/settings`, { reason }), {
      tag_limits: Object.fromEntries(limits),
      settling_time,
    });
    toast(`The limits of ${name} are in force.`);
    reload();
  }

  const settling = field(
    "Settling time",
    input("settling_time", { required: true, value: model.settings.settling_time }),
    "How long estimates stay uncertain after a stop, unless assays were sampled that soon. Such as 12h or 2d.",
  );
  const content = isAdmin()
    ? form({ submit: "Save", onSubmit }, list, fields(settling, reasonField()))
    : [list, facts(["Settling time after a stop", model.settings.settling_time])];
  return [modelHeading(loaded, "/limits"), panel("Engineering limits", { note: NOTE }, content)];
}
