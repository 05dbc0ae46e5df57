// Entering lab results: one at a time, or a whole sheet.
import { getAll, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { exact, quantity, titled, typedNumber } from "../lib/format.js";
import { dateTime, displayZone, typedInstant } from "../lib/time.js";
import { action, checkbox, dialog, field, fields, form, input, select } from "./forms.js";
import { disclosure, link, notes, notice, panel } from "./layout.js";
import { lineTitle } from "./model.js";

export const timeInput = (name, required) =>
  input(name, { type: "datetime-local", required, max: "9999-12-31T23:59" });

export const resultOf = (assay) => assay.reported ?? exact(assay.value);

const takesLabel = (version) => version.labels && version.limit == null;

export const typedResult = (version, text) => (takesLabel(version) ? text : typedNumber(text));

export const resultField = (version) =>
  takesLabel(version)
    ? field("Result", select("value", [["", "Choose a label"], ...version.labels], "", { required: true }))
    : field(
        titled("Result", version.unit),
        input("value", { required: true }),
        "A number, or such as <0.002.",
      );

export const confirmedField = () =>
  checkbox("confirmed", "Checked with the lab: accept it, however unlikely");

export async function entryPanel(version, path, onStored) {
  const timed = (await getAll("/datasets")).filter(({ columns }) =>
    columns.some(({ kind }) => kind === "time"),
  );
  const choices = (first) => [
    ["", first],
    ...timed.map(({ id, name, created }) => [id, `${name} (${dateTime(created)})`]),
  ];
  const logField = () =>
    field(
      "Readings from",
      select("log", choices("The live feed")),
      "For hours that the feed lacks, an uploaded log.",
    );
  const clockField = () =>
    field("The log's times", input("clock", { placeholder: "As found" }), "Their column, if it has several.");
  const result = h("div", { role: "status" });

  async function onSubmit({ start, end, value, ...others }) {
    result.replaceChildren();
    const period = { start: typedInstant(start ?? end), end: typedInstant(end) };
    const assay = await post(`${path}/assays`, {
      ...period,
      ...others,
      line: version.line,
      value: typedResult(version, value),
    });
    const beside = assay.estimate
      ? `The estimate for those hours was ${quantity(version, assay.estimate.value)}.`
      : "There is no estimate for those hours.";
    const isHeld = assay.status === "held";
    const said = h(
      "p",
      h("strong", `${isHeld ? "Held" : "Stored"} ${resultOf(assay)}. `),
      assay.reason ?? beside,
    );
    result.append(notice(isHeld ? "warning" : "quiet", said, notes(assay.notes)));
    entry.reset();
    onStored();
  }

  async function onSheet(values) {
    fill(result, receiptNotice(await post(`${path}/assays/sheet`, { ...values, line: version.line })));
    onStored();
  }

  const sheetDialog = () =>
    dialog(
      "Enter a whole sheet",
      { submit: "Enter its results", onSubmit: onSheet },
      h("p", "A result that differs from the ledger's corrects it. None is doubled."),
      version.line && h("p", `A row that names no line is of ${lineTitle(version.line)}.`),
      field("Lab sheet", select("dataset", choices("Choose an upload"), "", { required: true })),
      h("div.actions", link("#/data", "Upload a file first")),
      logField(),
      disclosure(
        "Columns",
        field("Result", input("target", { placeholder: version.target })),
        field("Start of sampling", input("start", { placeholder: "As found" })),
        field("End of sampling", input("end", { placeholder: "As found" })),
        version.line && field("Line", input("line_column", { placeholder: "As found" })),
        clockField(),
      ),
    );

  const began = version.window
    ? `If empty, ${version.window.length} before the end.`
    : "Leave it empty for a spot sample.";
  const entry = form(
    { submit: "Store the assay", onSubmit, beside: action("Enter a whole sheet…", sheetDialog) },
    fields(
      field("Sampling began", timeInput("start", false), began),
      field("Sampling ended", timeInput("end", true), `In ${displayZone()} time.`),
      resultField(version),
      logField(),
    ),
    disclosure("More", confirmedField(), clockField()),
  );
  return panel(
    version.line ? `Enter an assay of ${lineTitle(version.line)}` : "Enter an assay",
    {},
    entry,
    result,
  );
}

function receiptNotice({ added, corrected, unchanged, held, skipped }) {
  const tally = `${added.length} added, ${corrected.length} corrected, ${unchanged} unchanged, ${held.length} held.`;
  return notice(
    held.length || skipped.length ? "warning" : "quiet",
    h("p", h("strong", tally)),
    notes([
      ...corrected.map(
        (each) => `${dateTime(each.end)}: ${resultOf(each)}, first given as ${exact(each.corrected_from)}.`,
      ),
      ...skipped.map(({ row, reason }) => `Skipped row ${row}: ${reason}`),
    ]),
  );
}
