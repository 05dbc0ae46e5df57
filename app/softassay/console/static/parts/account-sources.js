// What the accounts are made from beside the live estimates: a flue gas flow, and logs that are sent afterwards.
import { upload } from "../lib/api.js";
import { fill, h, tagName } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { askForCartridge } from "./cartridge.js";
import { action, dialog, field, input, reasonField, select } from "./forms.js";
import { notes, panel, toast } from "./layout.js";
import { saveSettings } from "./model.js";
import { readingFields, readingQuery, remedies, withLabels } from "./reading.js";
import { dropZone } from "./upload.js";

const FLOW_UNITS = [["", "Choose…"], "m3/h", "m3/min", "m3/s", "1000 m3/h"];

export function sourcesPanel({ model, line }, onFed) {
  const said = h("div");
  const { flow } = model.settings;
  const row = (title, state, button) =>
    h("div.setting", h("p", h("strong", title), h("span.muted", state)), button);
  return panel(
    "Sources",
    {},
    row(
      "Flue gas flow",
      flow ? [tagName(flow.tag), `, in ${flow.unit}.`] : "Name one to get the mass emitted.",
      action(flow ? "Change the flow…" : "Name the flow…", () => askForFlow(model)),
    ),
    row(
      "Long-term sampler",
      "Note when a cartridge goes in, to see its running mean.",
      action("New cartridge…", () => askForCartridge(model.name, line)),
    ),
    row(
      "Past readings",
      "A historian's export fills the time that has no estimate. It never overwrites what was published.",
      action("Send a log…", () => askForLog(line, said, onFed)),
    ),
    said,
  );
}

function askForFlow({ name, settings: { flow } }) {
  const onSubmit = ({ reason, tag, unit }) =>
    saveSettings(name, { flow: tag ? { tag, unit } : null }, reason);
  dialog(
    "Which tag is the flue gas flow?",
    { submit: "Save", onSubmit },
    h("p", "It must be at the same conditions as the concentration: temperature, moisture and oxygen."),
    field("Tag", input("tag", { value: flow?.tag }), "As the readings name it. Leave it empty for none."),
    field("Unit", select("unit", FLOW_UNITS, flow?.unit), "Normal cubic metres count as m3."),
    reasonField(),
  );
}

function askForLog(line, said, onFed) {
  const [zone, offers] = [dropZone("Drop the log here, or choose it"), h("div.actions")];
  async function onSubmit({ line: named, clock, ...values }) {
    if (!zone.files.length) throw new Error("Choose a file first.");
    const query = { ...readingQuery(values), line: named, clock };
    const fed = await upload("/readings/file", zone.files, query, () => fill(offers)).catch((error) => {
      fill(offers, remedies(error, offers.closest("form")));
      throw error;
    });
    toast(`Stored ${count(fed.readings, "reading")} of ${count(fed.tags.length, "tag")}.`);
    fill(said, notes(fed.notes.map(withLabels)));
    onFed(fed);
  }
  dialog(
    "Send a log as readings",
    { submit: "Send", onSubmit },
    h("p", "Its rows feed every sensor that reads their tags, and cannot be taken back."),
    zone,
    line &&
      field("Line", input("line", { value: line }), "Leave it empty if a column names each row's line."),
    field("Time column", input("clock"), "Only if it has several."),
    readingFields(),
    offers,
  );
}
