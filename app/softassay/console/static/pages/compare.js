// A candidate beside the version in service, both replayed over the same stored readings and assays.
import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import {
  NONE,
  count,
  exact,
  fixed,
  methodName,
  number,
  percent,
  quantity,
  titled,
  withUnit,
} from "../lib/format.js";
import { legend, level, line, plot } from "../lib/plot.js";
import { reasonName } from "../lib/reasons.js";
import { DAY, displayZone, iso, wallClock } from "../lib/time.js";
import { segments } from "../parts/forms.js";
import { empty, heading, later, panel } from "../parts/layout.js";
import {
  datasetLink,
  lineChooser,
  loadModel,
  modelAddress,
  onLine,
  outOfService,
  promoteButton,
  scoreOf,
  versionAddress,
  versionPath,
} from "../parts/model.js";
import { column, table } from "../parts/tables.js";

const PERIODS = [
  [DAY, "24 h"],
  [7 * DAY, "7 d"],
  [30 * DAY, "30 d"],
];

export async function render(_query, name, candidateNumber) {
  const [loaded, candidate] = await Promise.all([loadModel(name), get(versionPath(name, candidateNumber))]);
  const { active, line: onlyLine } = loaded;
  const back = [modelAddress(name, "/versions"), `Versions of ${name}`];
  if (!active) return [heading("Compare versions", { back }), outOfService(name)];
  if (!candidate.validation)
    return [heading("Compare versions", { back }), empty(`Version ${candidateNumber} has not been fitted.`)];

  let length = 7 * DAY;
  const chart = plot("Both versions over the same readings");
  const content = later(async () => {
    const rivals = await get(url`/models/${name}/compare`, {
      candidate: candidateNumber,
      line: onlyLine,
      start: iso(Date.now() - length),
    });
    const sides = [
      { version: active, record: rivals.active },
      { version: onLine(candidate, onlyLine), record: rivals.candidate },
    ];
    return [
      rivals.times.length
        ? replay(chart, rivals.times, sides)
        : empty("No readings are stored for this period."),
      scores(sides, rivals.assays),
    ];
  }, "Replaying the stored readings…");
  const choose = (chosen) => {
    length = chosen;
    content.refresh();
  };
  return [
    heading(`Version ${candidateNumber} against version ${active.version}`, {
      back,
      actions: [
        lineChooser(loaded, `/compare/${candidateNumber}`),
        !candidate.active && promoteButton(candidate, active.version, "primary"),
      ],
    }),
    panel(
      "Replay",
      {
        note: `What each would have said, without any bias update. Times in ${displayZone()}.`,
        actions: segments("Period", PERIODS, length, choose),
      },
      content,
    ),
  ];
}

function replay(chart, times, sides) {
  const [{ version: active }, { version: candidate }] = sides;
  if (Boolean(active.labels) !== Boolean(candidate.labels))
    return h("p.muted", "One gives numbers and the other labels, so they share no plot.");
  if (active.target !== candidate.target || active.unit !== candidate.unit)
    return h("p.muted", "Their targets or units differ, so they share no plot.");
  const labels = active.labels && [...new Set([...active.labels, ...candidate.labels])];
  const x = times.map((time) => wallClock(time));
  const trace = ({ version, record }, style) => ({
    x,
    y: record.values.map((value) => (labels && value != null ? labels.indexOf(value) : value)),
    hover: record.values.map((value, at) => [
      x[at],
      `Version ${version.version}: ${quantity(version, value)}`,
    ]),
    ...style,
  });
  const hasLimit = !labels && active.limit != null;
  const shape = labels ? "hv" : "linear";
  return [
    chart.draw(
      [
        trace(sides[0], line("line", { width: 3.5, shape })),
        trace(sides[1], line("ink", { width: 1.4, shape })),
      ],
      {
        x: { type: "date" },
        y: labels ? { labels } : { title: active.unit },
        shapes: hasLimit ? [level(active.limit)] : [],
      },
    ),
    legend(
      ["faint.thick", `Version ${active.version}, in service`],
      ["line", `Version ${candidate.version}`],
      hasLimit && ["dashed", `Limit ${exact(active.limit)}`],
    ),
  ];
}

function scores(sides, assays) {
  const codes = [...new Set(sides.flatMap(({ record }) => Object.keys(record.reasons)))];
  const onAssays = (title, labelled, cell) =>
    assays > 0 &&
    sides.some(({ version }) => Boolean(version.labels) === labelled) && [
      `${title} on ${count(assays, "assay")} from service`,
      (side) => (Boolean(side.version.labels) === labelled ? cell(side) : NONE),
    ];
  const rows = [
    ["Target", ({ version }) => titled(version.target, version.unit)],
    ["Gives", ({ version }) => (version.labels ? "A label" : "A number")],
    ["Limit", ({ version }) => exact(version.limit)],
    ["Dataset", ({ version }) => (version.dataset ? datasetLink(version.dataset) : "Imported")],
    [
      "Method",
      ({ version }) =>
        `${methodName(version.method)}${version.details.preset === "paper" ? ", as published" : ""}`,
    ],
    ["λ", ({ version }) => exact(version.lambda)],
    ["Tags", ({ version }) => fixed(version.features.length, 0)],
    ["Training rows", ({ version }) => fixed(version.validation.rows, 0)],
    ["Validation", ({ version }) => scoreOf(version)],
    ["Beats a constant guess", ({ version }) => (version.validation.skill ? "Yes" : "No")],
    onAssays("RMSE", false, ({ version, record }) => withUnit(number(record.rmse), version.unit)),
    onAssays("Right labels", true, ({ record }) => percent(record.accuracy)),
    ...["good", "uncertain", "bad"].map((quality) => [
      `Time with ${quality} quality`,
      ({ record }) => percent(record[quality]),
    ]),
    ...codes.map((code) => [
      h("span.muted", reasonName(code)),
      ({ record }) => percent(record.reasons[code] ?? 0),
    ]),
  ];
  const title = ({ name, version, active }) =>
    h("a", { href: versionAddress(name, version) }, `Version ${version}${active ? ", in service" : ""}`);
  return table(
    "Comparison",
    [
      column("", ([name]) => name),
      ...sides.map((side) => column(title(side.version), ([, cell]) => cell(side), "side")),
    ],
    rows.filter(Boolean),
  );
}
