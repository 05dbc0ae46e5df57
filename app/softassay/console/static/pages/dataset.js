// One dataset: what was understood, a way to correct it, a plot of any tag, and its rows.
import { download, get, remove, url, withQuery } from "../lib/api.js";
import { h, tagName } from "../lib/dom.js";
import { NONE, count, decimalsOfTag, exact, fixed, percent, withUnit } from "../lib/format.js";
import { dots, line, plot } from "../lib/plot.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, wallClock } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { firstPlan } from "../parts/assay-plan.js";
import { correct, extend, rename } from "../parts/correcting.js";
import { action, audited, field, select } from "../parts/forms.js";
import { disclosure, facts, heading, later, link, notes, notice, panel, prose } from "../parts/layout.js";
import { alignedTarget } from "../parts/model.js";
import { withLabels } from "../parts/reading.js";
import { column, numeric, paged, table, tagTable } from "../parts/tables.js";

const KINDS = { number: "Number", category: "Text", time: "Time" };
const MOST_PREVIEW_COLUMNS = 30;
const MOST_DOTS = 400;

export async function render(_query, id) {
  const path = url`/datasets/${id}`;
  const dataset = await get(path);
  const { columns, window } = dataset;
  const numbers = columns.filter((each) => each.kind === "number");
  const chart = numbers.length > 0 && plotPanel(dataset, numbers, path);
  const canAlign = !window && columns.some((each) => each.kind === "time");
  const actions = isAdmin() && [
    canAlign && link(withQuery("#/align", { with: id }), "Align…"),
    link(withQuery("#/fit", { dataset: id }), "Fit a sensor", canAlign ? "plain" : "primary"),
  ];
  return [
    heading(dataset.name, {
      back: ["#/data", "Data"],
      detail: `${count(dataset.rows, "row")} · ${count(columns.length, "column")}`,
      actions,
    }),
    understood(dataset, path),
    dataset.changes.length > 0 && changesPanel(dataset),
    chart,
    panel("Columns", {}, columnsTable(dataset, chart.show)),
    rowsPanel(dataset, path),
    numbers.length > 0 && !window && firstPlan(dataset),
    h(
      "div.actions",
      action("Download as CSV", () => download(`${path}/csv`, fileName(dataset), { units: true })),
      isAdmin() && action("Rename…", () => rename(dataset, path)),
      deleteButton(dataset, path),
    ),
  ];
}

const fileName = ({ name }) => `${name.replace(/\.(csv|tsv|txt|xlsx?|json|parquet|gz|zip)\b/gi, "")}.csv`;

function understood(dataset, path) {
  const { window, skipped, conventions } = dataset;
  const zone = conventions.timezone;
  const running = window?.running;
  const formulas = Object.entries(window?.derived ?? {}).map(([name, text]) =>
    h("li", tagName(name), ` = ${text}`),
  );
  const time = dataset.columns.find((each) => each.kind === "time");
  const delays = Object.entries(window?.delays ?? {}).map(([tag, delay]) =>
    h("li", tagName(tag), `: ${delay}`),
  );
  const skippedColumns = [
    column("Assay", (each) => `Row ${each.row}`, "tight"),
    column("Start", (each) => dateTime(each.start, zone), "tight"),
    column("End", (each) => dateTime(each.end, zone), "tight"),
    column("Why", (each) => prose(each.reason, zone), "name"),
  ];
  const actions = isAdmin() &&
    !window && [action("Correct…", () => correct(dataset, path)), action("Add rows…", () => extend(path))];
  return panel(
    window ? "How it was aligned" : "What was understood",
    { actions },
    facts(
      time && ["Period", `${dateTime(time.min, zone)} to ${dateTime(time.max, zone)}`],
      time && ["Times are shown in", zone],
      window && ["Window", window.length],
      running && [
        "Running when",
        tagName(running.tag ? `${running.tag} ${running.operator} ${running.value}` : running),
      ],
      window && ["Least coverage", percent(window.min_coverage)],
      window?.lines.length > 0 && ["Lines", window.lines.join(", ")],
      window?.flow && ["Flue gas flow", tagName(window.flow)],
      formulas.length > 0 && ["Derived tags", h("ul.chips", formulas)],
      conventions.teq && ["TEQ scheme", conventions.teq.toUpperCase()],
      conventions.oxygen_reference != null && ["Reference O₂", `${conventions.oxygen_reference}%`],
      delays.length > 0 && ["Delays", h("ul.chips", delays)],
    ),
    notes(dataset.notes.map(withLabels), zone),
    skipped.length > 0 &&
      notice(
        "quiet",
        disclosure(
          `${count(skipped.length, "assay")} left out`,
          pagedList("Assays left out", skippedColumns, skipped),
        ),
      ),
  );
}

function changesPanel({ changes, conventions }) {
  const cell = (value) => (/^\d{4}-.*Z$/.test(value) ? dateTime(value, conventions.timezone) : exact(value));
  const columns = [
    column("Column", (each) => tagName(each.column), "name"),
    numeric("Row", (each) => String(each.row)),
    column("Time", (each) => dateTime(each.time, conventions.timezone), "tight"),
    numeric("Before", (each) => cell(each.before)),
    numeric("Now", (each) => cell(each.after)),
  ];
  return panel("What the later file changed", {}, pagedList("Changes", columns, changes));
}

function pagedList(label, columns, rows) {
  const page = async ({ offset, limit }) => ({
    items: rows.slice(offset, offset + limit),
    total: rows.length,
  });
  return paged(page, ({ items }) => table(label, columns, items), 10);
}

function plotPanel(dataset, numbers, path) {
  const { conventions } = dataset;
  const choice = select(
    null,
    numbers.map((each) => [each.name]),
    alignedTarget(dataset),
    { onchange: () => content.refresh() },
  );
  const chart = plot("The chosen column", { height: 280 });
  const content = later(async () => {
    const series = await get(`${path}/series`, { column: choice.value });
    if (series.column !== choice.value) return null;
    const x = series.time ? series.x.map((time) => wallClock(time, conventions.timezone)) : series.x;
    const hover = x.map((at, place) => [
      series.time ? at : `Row ${at}`,
      withUnit(exact(series.y[place], 6), series.unit),
    ]);
    const style = series.total > MOST_DOTS ? line("trace", { width: 1 }) : dots("trace", { size: 6 });
    chart.draw([{ x, y: series.y, hover, ...style }], {
      x: series.time ? { type: "date" } : { title: "Row" },
      y: { title: series.unit },
    });
    return [
      chart,
      series.total > x.length &&
        h(
          "p.muted",
          `${count(series.total, "point")}, thinned to ${fixed(x.length, 0)} with the peaks kept.`,
        ),
    ];
  });
  const element = h("section.panel", { "aria-label": "Plot" }, field("Plot", choice), content);
  element.show = (name) => {
    choice.value = name;
    content.refresh();
    choice.focus();
    element.scrollIntoView({ block: "nearest" });
  };
  return element;
}

function columnsTable({ columns, rows, conventions }, showPlot) {
  const name = ({ name, kind }) =>
    kind === "number"
      ? h("button.link", { type: "button", title: "Plot", onclick: () => showPlot(name) }, tagName(name))
      : tagName(name);
  const figure = (key) => (each) =>
    each.kind === "time" ? dateTime(each[key], conventions.timezone) : fixed(each[key], decimalsOfTag(each));
  const remarks = ({ gaps, censored }) =>
    [
      ...Object.entries(gaps).map(([text, times]) => `“${text}” × ${fixed(times, 0)}`),
      censored && `${fixed(censored, 0)} beyond a detection limit`,
    ]
      .filter(Boolean)
      .join(", ");
  const gaps = ({ missing }) => (missing ? `${fixed(missing, 0)} (${percent(missing / rows, 1)})` : NONE);
  return tagTable(
    "Columns",
    [
      column("Name", name, "name"),
      column("Kind", (each) => KINDS[each.kind]),
      columns.some((each) => each.unit) && column("Unit", (each) => each.unit, "tight"),
      numeric("Least", figure("min")),
      numeric("Mean", figure("mean")),
      numeric("Most", figure("max")),
      numeric("Gaps", gaps),
      columns.some(remarks) && column("Special cells", remarks),
    ],
    columns,
    (each) => each.name,
  );
}

function rowsPanel({ columns, conventions }, path) {
  const shown = columns.slice(0, MOST_PREVIEW_COLUMNS).map(({ name, kind }) => {
    const title = h("span.clipped", { title: name }, tagName(name));
    if (kind === "time")
      return column(title, (row) => (row[name] ? wallClock(row[name], conventions.timezone) : NONE), "tight");
    return column(title, (row) => exact(row[name]), kind === "number" ? "number" : "tight");
  });
  const note =
    shown.length < columns.length && `The first ${shown.length} columns. The download has them all.`;
  return panel(
    "Rows",
    { note },
    paged(
      (paging) => get(`${path}/rows`, paging),
      ({ rows }) => table("Rows", shown, rows),
      10,
    ),
  );
}

function deleteButton({ name }, path) {
  return audited("Delete", {
    destroys: true,
    title: "Delete this dataset?",
    consequence: `${name} is removed for good. Your own file is not touched.`,
    run: (reason) => remove(path, { reason }).then(() => go("#/data")),
  });
}
