// A model's assays and excluded periods, with the controls that change them.
import { amend, get, getAll, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, decimalsOf, exact, quantity, signed, span } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, displayZone, typedInstant } from "../lib/time.js";
import { confirmedField, resultField, resultOf, timeInput, typedResult } from "./assay-entry.js";
import { action, audited, dialog, field, input, reasonField, select } from "./forms.js";
import { badge, empty, later, notice, panel, prose } from "./layout.js";
import { lineTitle } from "./model.js";
import { column, numeric, paged, table } from "./tables.js";

const whyField = () =>
  field(
    "Reason",
    input("reason", { required: true, maxlength: 2000, spellcheck: "true" }),
    "It is kept in the audit trail.",
  );

/** `held` is a notice for the top of the page. `parts` are what `onChange` should refresh. */
export function ledgerPanels(version, path, retrain, onChange) {
  const { line } = version;
  const controls = (assay) => assayControls(version, `${path}/assays/${assay.id}`, assay, onChange);
  const held = later(async () =>
    (await getAll(`${path}/assays`, { status: "held", line })).map((assay) =>
      notice(
        "warning",
        h("p", h("strong", `The assay of ${dateTime(assay.end)} is held. `), prose(assay.reason)),
        controls(assay),
      ),
    ),
  );
  const assays = paged(
    (paging) => get(`${path}/assays`, { ...paging, line }),
    ({ items }) => assayTable(version, items, controls),
    10,
  );
  const periods = later(async () => periodTable(path, await getAll(`${path}/exclusions`), onChange));
  const panels = [
    panel("Assays", { note: "Every later fit follows this list.", actions: retrain }, assays),
    panel("Excluded periods", { actions: isAdmin() && excludeButton(path, line, onChange) }, periods),
  ];
  return { held, panels, parts: [held, assays, periods] };
}

function assayTable(version, assays, controls) {
  if (!assays.length) return empty("There is no assay yet.");
  const decimals = decimalsOf(version);
  const miss = version.labels ? "Wrong" : "Outside";
  const state = ({ status, covered }) => {
    if (status !== "accepted")
      return status === "held" ? badge("warning", "Held") : badge("quiet", "Excluded");
    return covered == null ? NONE : covered ? (version.labels ? "Right" : "Inside") : badge("warning", miss);
  };
  const source = ({ sheet, estimate, inputs }) => {
    if (sheet) return "First sheet.";
    const how =
      estimate &&
      `${estimate.basis === "replayed" ? "Replayed" : "Published"}${estimate.version ? `, version ${estimate.version}` : ""}.`;
    return [how, !inputs && "No readings."].filter(Boolean).join(" ");
  };
  const remarks = (assay) =>
    [
      source(assay),
      assay.corrected_from != null && `Was ${exact(assay.corrected_from)}.`,
      assay.status === "excluded" && assay.reason,
    ]
      .filter(Boolean)
      .join(" ");
  const columns = [
    column("Began", (assay) => dateTime(assay.start), "tight"),
    column("Ended", (assay) => (assay.end ? dateTime(assay.end) : assay.id), "tight"),
    numeric("Lab", resultOf),
    numeric("Estimate", (assay) => quantity(version, assay.estimate?.value)),
    !version.labels && numeric("Residual", (assay) => signed(assay.residual, decimals)),
    !version.labels &&
      numeric("Interval", ({ estimate }) => span(estimate?.lower, estimate?.upper, decimals)),
    column("", state, "tight"),
    column("Remarks", remarks, "name.muted"),
    isAdmin() && column("", controls, "controls"),
  ];
  return table("Assays", columns, assays);
}

function assayControls(version, path, assay, onChange) {
  if (!isAdmin()) return null;
  const which = `${resultOf(assay)}${assay.end ? ` of ${dateTime(assay.end)}` : ""}`;
  const change = (body) => amend(path, body).then(onChange);
  const asking = (text, consequence, onSubmit, ...content) =>
    action(
      text,
      () =>
        dialog(
          `${text} the result ${which}?`,
          { submit: text, onSubmit },
          h("p", consequence),
          content.map((make) => make()),
        ),
      "link",
    );
  const accept = (text) =>
    asking(
      text,
      "It counts in every later fit and score.",
      ({ reason }) => change({ status: "accepted", reason }),
      reasonField,
    );
  return h(
    "div.actions",
    assay.status === "held" && accept("Confirm"),
    asking(
      "Correct",
      "The first result stays on the audit trail.",
      ({ value, ...others }) => change({ value: typedResult(version, value), ...others }),
      () => resultField(version),
      confirmedField,
      reasonField,
    ),
    assay.status === "excluded"
      ? !assay.excluded_by && accept("Restore")
      : asking(
          "Exclude",
          "It stays in the list, and counts in no later fit or score.",
          ({ reason }) => change({ status: "excluded", reason }),
          whyField,
        ),
    !assay.sheet &&
      audited("Delete", {
        destroys: true,
        kind: "link",
        title: "Delete this assay?",
        consequence: `The result ${which} is removed, along with its part in the drift check and the bias.`,
        run: (reason) => remove(path, { reason }).then(onChange),
      }),
  );
}

function excludeButton(path, line, onChange) {
  const onSubmit = ({ start, end, ...others }) =>
    post(`${path}/exclusions`, { start: typedInstant(start), end: typedInstant(end), ...others }).then(
      onChange,
    );
  return action("Exclude a period…", () =>
    dialog(
      "Exclude a period",
      { submit: "Exclude", onSubmit },
      h("p", "Every assay whose sampling overlaps it is left out, also one that is entered later."),
      field("From", timeInput("start", true), `In ${displayZone()} time.`),
      field("To", timeInput("end", true)),
      line &&
        field(
          "On",
          select(
            "line",
            [
              [line, lineTitle(line)],
              ["", "All lines"],
            ],
            line,
          ),
        ),
      whyField(),
    ),
  );
}

function periodTable(path, periods, onChange) {
  if (!periods.length) return empty("No period is excluded.");
  const lift = ({ id }) =>
    audited("Lift", {
      kind: "link",
      title: "Lift this exclusion?",
      consequence: "Its assays count again.",
      run: (reason) => remove(`${path}/exclusions/${id}`, { reason }).then(onChange),
    });
  const columns = [
    column("From", (period) => dateTime(period.start), "tight"),
    column("To", (period) => dateTime(period.end), "tight"),
    periods.some(({ line }) => line) &&
      column("On", ({ line }) => (line ? lineTitle(line) : "All lines"), "tight"),
    column("Why", (period) => period.reason, "name"),
    column("", lift, "controls"),
  ];
  return table("Excluded periods", columns, periods);
}
