// A model's tags: the readings that a healthy instrument can give, and where each comes from.
import { h, tagName } from "../lib/dom.js";
import { NONE, decimalsOfTag, exact, span, titled, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import {
  action,
  audited,
  dialog,
  field,
  fields,
  form,
  input,
  reasonField,
  segments,
} from "../parts/forms.js";
import { facts, panel } from "../parts/layout.js";
import {
  lineTitle,
  loadModel,
  modelAddress,
  modelHeading,
  outOfService,
  plantTags,
  saveSettings,
} from "../parts/model.js";
import { column, numeric, tagTable } from "../parts/tables.js";
import { tagMapPanel, unconfirmedNotice } from "../parts/tag-map.js";

const SIDES = { low: "Low", high: "High" };
const NOTE =
  "A reading beyond its tag's limits counts as a failed instrument. Give the instrument's range, not the usual one. They hold for every version.";

/** `query.of` names the line whose own limits are shown. Without it, they are those of all lines. */
export async function render(query, name) {
  const loaded = await loadModel(name);
  const { model, shared: version, lines } = loaded;
  if (!loaded.active) return [modelHeading(loaded, "/limits"), outOfService(name)];

  const line = lines.find((each) => each === query.of);
  const choices = [["", "All lines"], ...lines.map((each) => [each, lineTitle(each)])];
  const actions = lines.length > 0 && [
    segments("Limits of", choices, line ?? "", (of) => go(modelAddress(name, "/limits", { of }))),
    isAdmin() && addLineButton(model),
  ];
  return [
    modelHeading(loaded, "/limits"),
    unconfirmedNotice(model),
    panel(
      "Engineering limits",
      { note: NOTE, actions },
      line ? lineLimits(model, version, line) : sharedLimits(model, version),
    ),
    tagMapPanel(loaded, version.plant_tags),
  ];
}

function sharedLimits({ name, settings }, version) {
  const list = limitsTable(version, "tag_limits", settings.tag_limits, {});
  if (!isAdmin()) return [list, facts(["Settling time after a stop", settings.settling_time])];
  const settling = field(
    "Settling time",
    input("settling_time", { required: true, value: settings.settling_time }),
    "How long estimates stay uncertain after a stop, unless assays were sampled that soon. Such as 12h or 2d.",
  );
  const onSubmit = ({ reason, settling_time }) =>
    saveSettings(name, { tag_limits: list.typed(), settling_time }, reason);
  return form({ submit: "Save", onSubmit }, list, fields(settling, reasonField()));
}

function lineLimits({ name, settings }, version, line) {
  const [stored, own = { tag_limits: {} }] =
    Object.entries(settings.lines).find(([each]) => each.toLowerCase() === line.toLowerCase()) ?? [];
  const others = Object.fromEntries(Object.entries(settings.lines).filter(([each]) => each !== stored));
  const list = limitsTable(version, `lines.${line}.tag_limits`, own.tag_limits, settings.tag_limits);
  const title = titled("Emission limit", version.unit);
  if (!isAdmin()) return [list, facts([title, exact(own.limit ?? version.limit)])];

  const limit = input(`lines.${line}.limit`, {
    inputmode: "decimal",
    value: own.limit,
    placeholder: version.limit,
  });
  const onSubmit = ({ reason }) =>
    saveSettings(
      name,
      { lines: { ...others, [line]: { ...own, tag_limits: list.typed(), limit: typedIn(limit) } } },
      reason,
    );
  const beside =
    !version.lines.includes(line) &&
    audited("Remove this line", {
      destroys: true,
      title: `Remove ${lineTitle(line)} from ${name}?`,
      consequence: "Everything that polls this line gets an error.",
      run: (reason) => saveSettings(name, { lines: others }, reason),
    });
  return form(
    { submit: "Save", onSubmit, beside },
    list,
    fields(
      !version.labels && field(title, limit, "Empty fields take what holds for all lines."),
      reasonField(),
    ),
  );
}

function addLineButton({ name, settings }) {
  const onSubmit = ({ line, reason }) =>
    saveSettings(name, { lines: { [line]: {}, ...settings.lines } }, reason);
  return action("Add a line…", () =>
    dialog(
      "Add a line",
      { submit: "Add", onSubmit },
      h(
        "p",
        "It starts from its sisters, with a wider interval, and is uncertain until its own assays bear the model out.",
      ),
      field(
        "Line",
        input("line", { required: true, maxlength: 64 }),
        "As the plant names it in its readings.",
      ),
      reasonField(),
    ),
  );
}

const typedIn = (control) => typedNumber(control.value.trim()) || null;

/** A table with `typed()`, which gives the limits as they are saved under `path`. An empty side takes the `inherited` one. */
function limitsTable(version, path, limits, inherited) {
  const [stored, defaults] = [limits, inherited].map((each) => new Map(Object.entries(each)));
  const own = plantTags(version).filter((tag) => !tag.states);
  // Saving replaces all limits, so those on another version's tags are listed too.
  const others = [...stored.keys()].filter((tag) => !own.some((each) => each.name === tag));
  const rows = [...own, ...others.map((tag) => ({ name: tag }))];
  const boxes = new Map(rows.map((row) => [row, {}]));
  const box = (row, side) =>
    (boxes.get(row)[side] = input(`${path}.${row.name}.${side}`, {
      value: stored.get(row.name)?.[side],
      placeholder: defaults.get(row.name)?.[side],
      "aria-label": `${SIDES[side]} limit of ${row.name}`,
    }));
  const columns = [
    column("Tag", (row) => tagName(row.name), "name"),
    numeric("Range in training", (row) =>
      row.min == null ? NONE : span(row.min, row.max, decimalsOfTag(row)),
    ),
    rows.some((row) => row.unit) && column("Unit", (row) => row.unit, "tight"),
    ...Object.entries(SIDES).map(([side, title]) =>
      isAdmin()
        ? column(title, (row) => box(row, side), "entry")
        : numeric(title, (row) => exact((stored.get(row.name) ?? defaults.get(row.name))?.[side])),
    ),
  ];
  const element = tagTable("Engineering limits", columns, rows, (row) => row.name);
  element.typed = () =>
    Object.fromEntries(
      [...boxes]
        .filter(([, { low, high }]) => typedIn(low) || typedIn(high))
        .map(([{ name }, { low, high }]) => [
          name,
          { low: typedIn(low) ?? defaults.get(name)?.low, high: typedIn(high) ?? defaults.get(name)?.high },
        ]),
    );
  return element;
}
