// Which of the plant's tags feed a model's, and whose readings it takes.
import { h, tagName } from "../lib/dom.js";
import { exact, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, displayZone, typedInstant } from "../lib/time.js";
import { timeInput } from "./assay-entry.js";
import { action, audited, dialog, field, fields, input, reasonField, select } from "./forms.js";
import { empty, notice, panel } from "./layout.js";
import { lineTitle, saveSettings } from "./model.js";
import { column, numeric, table } from "./tables.js";

const NOTE =
  "For an instrument that was renamed or recalibrated, or that has another name on each line. The model gets the plant's tag × scale + offset.";

export function tagMapPanel({ model, lines }, tags) {
  const map = model.settings.tag_map;
  const save = (entries, reason) => saveSettings(model.name, { tag_map: entries }, reason);
  const removal = (entry) =>
    audited("Remove", {
      kind: "link",
      title: `Remove this source of ${entry.input}?`,
      consequence: "The live estimate changes at once.",
      run: (reason) =>
        save(
          map.filter((each) => each !== entry),
          reason,
        ),
    });
  const columns = [
    column("The model's tag", (entry) => tagName(entry.input), "name"),
    column("The plant's tag", (entry) => tagName(entry.tag ?? entry.input), "name"),
    map.some((entry) => entry.line) && column("Line", (entry) => entry.line || "All", "tight"),
    column("From", (entry) => (entry.start ? dateTime(entry.start) : "Always"), "tight"),
    numeric("Scale", (entry) => exact(entry.scale)),
    numeric("Offset", (entry) => exact(entry.offset)),
    isAdmin() && column("", removal, "controls"),
  ];
  const add = () => askForSource(tags, lines, (entry, reason) => save([...map, entry], reason));
  return panel(
    "Tag map",
    { note: NOTE, actions: isAdmin() && action("Map a tag…", add) },
    map.length ? table("Tag map", columns, map) : empty("Each tag is read under its own name, as it comes."),
    !lines.length && feedRow(model),
  );
}

function askForSource(tags, lines, onSource) {
  const onSubmit = ({ start, scale, offset, reason, ...names }) =>
    onSource(
      {
        ...names,
        start: start && typedInstant(start),
        scale: typedNumber(scale),
        offset: typedNumber(offset),
      },
      reason,
    );
  dialog(
    "Map a tag",
    { submit: "Save", onSubmit },
    fields(
      field("The model's tag", select("input", tags)),
      field("The plant's tag", input("tag", { placeholder: "The same name" })),
      lines.length > 0 &&
        field("Line", select("line", [["", "All lines"], ...lines.map((line) => [line, lineTitle(line)])])),
      field("From", timeInput("start", false), `In ${displayZone()} time. If empty, always.`),
      field("Scale", input("scale", { inputmode: "decimal", placeholder: "1" })),
      field("Offset", input("offset", { inputmode: "decimal", placeholder: "0" })),
    ),
    reasonField(),
  );
}

export const feedField = (value) =>
  field(
    "Readings of line",
    input("reads_line", { value, maxlength: 64 }),
    "If the plant sends each reading with its line. Otherwise leave it empty.",
  );

function feedRow({ name, settings: { reads_line: line } }) {
  const onSubmit = ({ reads_line = "", reason }) => saveSettings(name, { reads_line }, reason);
  const ask = () =>
    dialog(`Whose readings does ${name} take?`, { submit: "Save", onSubmit }, feedField(line), reasonField());
  const state = line ? `Those of line ${line}, and those that name no line.` : "Those that name no line.";
  return h(
    "div.setting",
    h("p", h("strong", "Readings"), h("span.muted", state)),
    isAdmin() && action("Change…", ask),
  );
}

export function unconfirmedNotice({ name, settings }) {
  if (settings.tags_confirmed) return null;
  return notice(
    "warning",
    h(
      "p",
      "This import reads the same tags as another model, so it may be showing that one's plant. It is uncertain until you map its tags or name its line, under Tags, or confirm.",
    ),
    audited("It is meant to read them", {
      submit: "Confirm",
      title: `Confirm the tags of ${name}?`,
      consequence: "It goes on reading the same tags, and its estimates can be good.",
      run: (reason) => saveSettings(name, { tags_confirmed: true }, reason),
    }),
  );
}
