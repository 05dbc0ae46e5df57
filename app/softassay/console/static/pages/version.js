// One version: the evidence for it, and what can be done with it.
import { download, get, url } from "../lib/api.js";
import { h, tagName } from "../lib/dom.js";
import { count, decimalsOfTag, exact, fixed, methodName, percent, span, withUnit } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { lambdaPanel, membersPanel } from "../parts/ensemble.js";
import { action } from "../parts/forms.js";
import { confusionPanel, heldOutPanels, linesPanel, scoresPanel } from "../parts/held-out.js";
import {
  badge,
  disclosure,
  facts,
  heading,
  later,
  link,
  notes,
  notice,
  panel,
  prose,
} from "../parts/layout.js";
import {
  ORIGINS,
  datasetLink,
  deleteVersionButton,
  modelAddress,
  promoteButton,
  refitAddress,
  versionPath,
} from "../parts/model.js";
import { bar, column, numeric, tagTable } from "../parts/tables.js";
import { render as renderJob } from "./job.js";

export async function render(query, name, number) {
  const path = versionPath(name, number);
  const [model, version] = await Promise.all([get(url`/models/${name}`), get(path)]);
  if (version.status !== "succeeded") return renderJob(query, version.job);

  const { active } = version;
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
    later(async () => appraisal(await get(`${path}/appraisal`)), "Weighing the evidence…"),
    scoresPanel(version),
    linesPanel(version),
    version.labels ? confusionPanel(version) : heldOutPanels(version),
    importancePanel(version),
    originPanel(version),
    disclosure(
      "Inside the method: its members, and the choice of λ",
      membersPanel(version),
      lambdaPanel(version),
    ),
    h(
      "div.actions",
      isAdmin() && link(refitAddress(version), "Fit again"),
      !active && deleteVersionButton(version),
    ),
  ];
}

const GRADES = { sound: "normal", doubtful: "warning", unproven: "alarm" };

function appraisal({ grade, headline, remarks }) {
  const list = (against) =>
    notes(remarks.filter((each) => each.against === against).map((each) => each.text));
  return h(
    "section.panel",
    { "aria-label": "Verdict" },
    notice(GRADES[grade], h("p", h("strong", headline)), list(true)),
    list(false),
  );
}

/** How much of the estimate comes from members that read the tags' past. */
function memoryOf({ members, window }) {
  const share = members.reduce((sum, member) => sum + (member.details?.memory ? member.weight : 0), 0);
  return share > 0
    ? `${percent(share)} of the estimate comes from members that also read the time before the ${window.length}`
    : "None: the time before the window is not used";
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
      window && ["Memory", memoryOf(version)],
      limit != null && ["Limit", withUnit(exact(limit), version.unit)],
      ["Preset", version.details.preset],
      ["λ", exact(version.lambda)],
      version.fingerprint && [
        "Fingerprint",
        h("code", { title: version.fingerprint }, version.fingerprint.slice(0, 16)),
      ],
    ),
    notes([
      ...Object.entries(window?.derived ?? {})
        .filter(([tag]) => version.features.includes(tag))
        .map(([tag, formula]) => `${tag} is derived: \`${formula}\`.`),
      ...(preparation?.notes ?? []),
    ]),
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
