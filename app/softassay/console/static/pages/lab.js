// The lab's verdict on a sensor: enter an assay, see the drift, retrain.
import { get, post, remove, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, decimalsOf, exact, quantity, signed, span, titled, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, displayZone, typedInstant } from "../lib/time.js";
import { go, reload } from "../lib/visit.js";
import { driftNotice, driftPanel, inputDriftPanel } from "../parts/drift.js";
import { audited, field, fields, form, input, select } from "../parts/forms.js";
import { badge, columns, empty, later, notes, notice, panel } from "../parts/layout.js";
import { jobAddress, loadModel, modelHeading, outOfService } from "../parts/model.js";
import { column, numeric, paged, table } from "../parts/tables.js";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { active } = loaded;
  if (!active) return [modelHeading(loaded, "/lab"), outOfService(name)];

  const path = url`/models/${name}`;
  const drift = later(async () => {
    const feedback = await get(`${path}/feedback`);
    return [driftNotice(feedback), columns(driftPanel(active, feedback), inputDriftPanel(feedback))];
  });
  const assays = paged(
    (paging) => get(`${path}/assays`, paging),
    ({ items }) => assayTable(active, items, path),
    10,
  );
  const retrain = audited("Retrain with these assays", {
    submit: "Retrain",
    title: `Retrain ${name}?`,
    consequence: `A new version is fitted on the rows of version ${active.version} and these assays. It serves only once you promote it.`,
    run: async (reason) => go(jobAddress((await post(`${path}/retrain`, undefined, { reason })).job)),
  });
  return [
    modelHeading(loaded, "/lab"),
    isAdmin() && entryPanel(active, path, () => [assays, drift].forEach((part) => part.refresh())),
    drift,
    panel("Assays", { note: "Each beside the estimate for the same hours.", actions: retrain }, assays),
  ];
}

function entryPanel(version, path, onStored) {
  const takesLabel = version.labels && version.limit == null;
  const result = h("div", { role: "status" });
  const time = (name, required) => input(name, { type: "datetime-local", required, max: "9999-12-31T23:59" });

  async function onSubmit({ start, end, value }) {
    result.replaceChildren();
    const period = { start: typedInstant(start ?? end), end: typedInstant(end) };
    const assay = await post(`${path}/assays`, { ...period, value: takesLabel ? value : typedNumber(value) });
    const beside = assay.estimate
      ? `The estimate for those hours was ${quantity(version, assay.estimate.value)}.`
      : "There is no estimate for those hours.";
    result.append(
      notice("quiet", h("p", h("strong", `Stored ${exact(assay.value)}. `), beside), notes(assay.notes)),
    );
    entry.reset();
    onStored();
  }

  const entry = form(
    { submit: "Store the assay", onSubmit },
    fields(
      field(
        "Sampling began",
        time("start", false),
        version.window
          ? `If empty, ${version.window.length} before the end.`
          : "Leave it empty for a spot sample.",
      ),
      field("Sampling ended", time("end", true), `In ${displayZone()} time.`),
      takesLabel
        ? field(
            "Result",
            select("value", [["", "Choose a label"], ...version.labels], "", { required: true }),
          )
        : field(
            titled("Result", version.unit),
            input("value", { required: true }),
            "A number, or such as <0.002.",
          ),
    ),
  );
  return panel("Enter an assay", {}, entry, result);
}

function assayTable(version, assays, path) {
  if (!assays.length) return empty("No assay has come back yet.");
  const decimals = decimalsOf(version);
  const [yes, no] = version.labels ? ["Right", "Wrong"] : ["Inside", "Outside"];
  const verdict = ({ covered }) => (covered == null ? NONE : covered ? yes : badge("warning", no));
  const source = ({ estimate }) =>
    estimate
      ? `${estimate.basis === "replayed" ? "Replayed" : "Published"}, ${estimate.version ? `version ${estimate.version}` : "several versions"}`
      : "No estimate";
  const erase = (assay) =>
    audited("Delete", {
      destroys: true,
      kind: "link",
      title: "Delete this assay?",
      consequence: `The result ${exact(assay.value)} of ${dateTime(assay.end)} is removed, along with its part in the drift check and the bias.`,
      run: (reason) => remove(`${path}/assays/${assay.id}`, { reason }).then(reload),
    });
  const columns = [
    column("Began", (assay) => dateTime(assay.start), "tight"),
    column("Ended", (assay) => dateTime(assay.end), "tight"),
    numeric("Lab", (assay) => exact(assay.value)),
    numeric("Estimate", (assay) => quantity(version, assay.estimate?.value)),
    !version.labels && numeric("Residual", (assay) => signed(assay.residual, decimals)),
    !version.labels &&
      numeric("Interval", ({ estimate }) => span(estimate?.lower, estimate?.upper, decimals)),
    column("", verdict, "tight"),
    column("Estimate from", source, "tight"),
    column("", erase, "controls"),
  ];
  return table("Assays", columns, assays);
}
