// One version: the evidence for it, and what can be done with it.
import { download, get, remove, url } from "../lib/api.js";
import { h, tagName } from "../lib/dom.js";
import { count, decimalsOfTag, exact, fixed, methodName, percent, span, withUnit } from "../lib/format.js";
import { dateTime } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { lambdaPanel, membersPanel } from "../parts/ensemble.js";
import { action, audited } from "../parts/forms.js";
import { confusionPanel, heldOutPanels, scoresPanel } from "../parts/held-out.js";
import {
  badge,
  columns,
  disclosure,
  facts,
  heading,
  link,
  notes,
  notice,
  panel,
  prose,
} from "../parts/layout.js";
import { datasetLink, modelAddress, promoteButton, versionPath } from "../parts/model.js";
import { bar, column, numeric, tagTable } from "../parts/tables.js";
import { render as renderJob } from "./job.js";

const ORIGINS = {
  fit: "Fitted",
  upkeep: "Updated automatically",
  lambda: "Saved from another λ",
  import: "Imported",
};

export async function render(query, name, number) {
  const path = versionPath(name, number);
  const [model, version] = await Promise.all([get(url`/models/${name}`), get(path)]);
  if (version.status !== "succeeded") return renderJob(query, version.job);

  const { active, validation } = version;
  const actions = [
    action("Report", () => download(`${path}/report`, `${name}-v${number}-report.html`)),
    action("Export", () => download(`${path}/export`, `${name}-v${number}.softassay`)),
    !active && model.active_version && link(modelAddress(name, `/compare/${number}`), "Compare"),
    active
      ? link(modelAddress(name), "See it live", "primary")
      : promoteButton(version, model.active_version, "primary"),
  ];
  const detail = [
    badge(active ? "normal" : "quiet", active ? "In service" : "Not in service"),
    ` ${version.target} · ${methodName(version.method)}`,
    version.dataset && [" · fitted on ", datasetLink(version.dataset)],
  ];
  return [
    heading(`${name}, version ${number}`, {
      back: [modelAddress(name, "/versions"), `Versions of ${name}`],
      detail,
      actions,
    }),
    !validation.skill && notice("warning", h("strong", "No proven skill. "), prose(validation.skill_reason)),
    scoresPanel(version),
    version.labels ? columns(confusionPanel(version), membersPanel(version)) : heldOutPanels(version),
    importancePanel(version),
    !version.labels && membersPanel(version),
    lambdaPanel(version),
    originPanel(version),
    !active && h("div.actions", deleteButton(version, path)),
  ];
}

function importancePanel({ importance, statistics, tags }) {
  const known = new Map(statistics.map((each, at) => [each.name, { ...each, unit: tags[at].unit }]));
  const rows = importance
    .map((each) => ({ ...known.get(each.tag), ...each }))
    .sort((a, b) => b.share - a.share);
  const range = ({ min, max, shares }) =>
    shares ? count(Object.keys(shares).length, "state") : span(min, max, decimalsOfTag({ min, max }));
  const shown = [
    column("Tag", (row) => tagName(row.tag), "name"),
    numeric("Share", (row) => percent(row.share, 1)),
    column("", (row) => bar(row.share / (rows[0].share || 1)), "bar"),
    numeric("Range in training", range),
    rows.some((row) => row.unit) && column("Unit", (row) => row.unit, "tight"),
  ];
  const note =
    "Each tag's share in moving the estimate. It shows what the model leans on, not what causes what.";
  return panel(
    "Tag importance",
    { note },
    tagTable("Tag importance", shown, rows, (row) => row.tag),
  );
}

function originPanel(version) {
  const { preparation, window, limit, assays } = version;
  const unused = assays?.unused ?? [];
  const leftOut = preparation?.left_out ?? [];
  const shown = [
    column("Column", (each) => tagName(each.column), "name"),
    column("Why", (each) => prose(each.reason), "name"),
  ];
  return panel(
    "Data and settings",
    {},
    facts(
      [ORIGINS[version.origin], dateTime(version.created)],
      preparation && [
        "Rows",
        fixed(preparation.rows_used, 0) +
          (preparation.rows_skipped ? `, and ${fixed(preparation.rows_skipped, 0)} without a result` : ""),
      ],
      assays?.state && [
        "From the ledger",
        `${assays.added.length} added, ${assays.corrected.length} corrected`,
      ],
      window && ["Inputs", `Means over ${window.length}`],
      limit != null && ["Limit", withUnit(exact(limit), version.unit)],
      ["Preset", version.details.preset],
      ["λ", exact(version.lambda)],
      version.fingerprint && [
        "Fingerprint",
        h("code", { title: version.fingerprint }, version.fingerprint.slice(0, 16)),
      ],
    ),
    notes(preparation?.notes ?? []),
    unused.length > 0 &&
      disclosure(
        `${count(unused.length, "assay")} not used`,
        notes(unused.map(({ assay, reason }) => `${assay}: ${reason}`)),
      ),
    leftOut.length > 0 &&
      disclosure(
        `${count(leftOut.length, "column")} left out`,
        tagTable("Columns left out", shown, leftOut, (each) => each.column),
      ),
  );
}

function deleteButton({ name, version }, path) {
  return audited("Delete this version", {
    destroys: true,
    submit: "Delete",
    title: `Delete version ${version} of ${name}?`,
    consequence: "It is removed for good, so you cannot roll back to it.",
    run: (reason) => remove(path, { reason }).then(() => go(modelAddress(name, "/versions"))),
  });
}
