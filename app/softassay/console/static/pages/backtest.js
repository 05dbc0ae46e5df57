// One backtest: its progress, and then how each policy did.
import { get, getAll, remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { NONE, count, number, percent, titled } from "../lib/format.js";
import { colour, dots, legend, level, line, plot } from "../lib/plot.js";
import { reasonName } from "../lib/reasons.js";
import { dateTime, wallClock } from "../lib/time.js";
import { every, go, reload } from "../lib/visit.js";
import { POLICIES } from "../parts/drift.js";
import { audited, segments } from "../parts/forms.js";
import { badge, heading, notes, notice, panel, prose } from "../parts/layout.js";
import { lineTitle, modelAddress } from "../parts/model.js";
import { column, numeric, table } from "../parts/tables.js";

const NAMES = {
  ...POLICIES,
  last: "The last assay",
  mean: "The mean so far",
  pls: "PLS, refitted",
};

export async function render(_query, id) {
  const path = url`/backtests/${id}`;
  const test = await get(path);
  const back = test.name ? [modelAddress(test.name, "/upkeep"), test.name] : ["#/", "Sensors"];
  const erase = audited("Delete", {
    destroys: true,
    title: "Delete this backtest?",
    consequence: "It stops if it runs, and its findings are removed.",
    run: (reason) => remove(path, { reason }).then(() => go(back[0])),
  });
  const detail = `${test.recipe.target} · each result known ${test.lab_delay} after sampling · the first ${count(test.first, "assay")} not scored`;
  const title = heading("Backtest", { back, detail, actions: erase });
  if (test.status === "failed")
    return [title, notice("alarm", h("strong", "It failed. "), prose(test.error))];
  if (test.status === "cancelled") return [title, notice("quiet", "It was cancelled.")];
  if (test.status !== "succeeded") return [title, underWay(path)];

  const names = Object.keys({ ...test.policies, ...test.baselines });
  const rows = Object.fromEntries(
    await Promise.all(names.map(async (policy) => [policy, await getAll(`${path}/rows`, { policy })])),
  );
  const labels = test.recipe.task === "classification";
  const findings = h("div.stack");
  function show(line) {
    const own = Object.fromEntries(
      names.map((name) => [name, rows[name].filter((row) => !line || row.line === line)]),
    );
    const figures = test.lines[line] ?? { ...test.policies, ...test.baselines };
    const note = `On ${count(own.last.length, "assay")}, each estimated before its result was known.`;
    fill(
      findings,
      panel("Scores", { note }, scores(test, figures, labels), notes(test.notes)),
      // One curve through several lines would jump between them.
      !labels && (line || !lines.length) && trendPanel(test, own),
      errorPanel(test, own, labels),
    );
  }
  const lines = Object.keys(test.lines).map((line) => [line, lineTitle(line)]);
  show("");
  return [
    title,
    notice("quiet", h("p", h("strong", prose(test.advice)))),
    lines.length > 0 && h("div.actions", segments("Line", [["", "All lines"], ...lines], "", show)),
    findings,
  ];
}

function underWay(path) {
  const bar = h("progress", { max: 1, "aria-label": "Progress of the backtest" });
  const state = h("p", "Waiting for a worker.");
  every(0.5, async () => {
    // The job outlives an outage, so the page keeps asking.
    const { status, progress } = await get(path, {}, 10).catch(() => ({ status: "queued" }));
    if (status === "running") fill(state, h("strong", `Replaying… ${percent((bar.value = progress))}`));
    else if (status !== "queued") {
      reload();
      return false;
    }
  });
  return h("section.panel", state, bar, h("p.muted", "You can leave this page. The backtest goes on."));
}

function scores({ recommended, recipe }, figures, labels) {
  const figure =
    (key, show) =>
    ([, each]) =>
      each[key] == null ? NONE : show(each[key]);
  const columns = [
    column(
      "",
      ([name]) => [NAMES[name], " ", name === recommended && badge("normal", "Recommended")],
      "name",
    ),
    labels
      ? numeric("Right label", figure("accuracy", percent))
      : numeric(titled("RMSE", recipe.unit), figure("rmse", number)),
    !labels && numeric("Mean error", figure("mean_error", number)),
    numeric("Good", figure("good", percent)),
    !labels && numeric("Inside, when good", figure("covered_when_good", percent)),
    !labels && numeric("Interval's width", figure("width", number)),
  ];
  return table("Scores", columns, Object.entries(figures), {
    marked: ([name]) => name === recommended,
  });
}

function trendPanel({ policies, recommended, recipe }, rows) {
  const figure = plot("The estimates beside the assays", { height: 340 });
  function show(policy) {
    const own = rows[policy];
    const series = (some, key) => ({
      x: some.map((row) => wallClock(row.end)),
      y: some.map((row) => row[key]),
    });
    const hover = (some) =>
      some.map((row) => [
        dateTime(row.end),
        `Lab ${number(row.assay)}`,
        `Estimate ${number(row.value)}, ${row.quality}`,
        ...row.reasons.map(reasonName),
      ]);
    const assays = (some, style) => ({ ...series(some, "assay"), ...style, hover: hover(some) });
    const bounded = own.filter((row) => row.lower != null);
    figure.draw(
      [
        { ...series(bounded, "lower"), ...line("band", { width: 0 }) },
        {
          ...series(bounded, "upper"),
          ...line("band", { width: 0 }),
          fill: "tonexty",
          fillcolor: colour("band"),
        },
        { ...series(own, "value"), ...line() },
        assays(
          own.filter((row) => row.covered !== false),
          dots("trace", { size: 6 }),
        ),
        assays(
          own.filter((row) => row.covered === false),
          dots("ink", { symbol: "circle-open", size: 8, line: { width: 1.4 } }),
        ),
      ],
      {
        x: { type: "date" },
        y: { title: titled(recipe.target, recipe.unit) },
        shapes: recipe.limit == null ? [] : [level(recipe.limit)],
      },
    );
  }
  show(recommended);
  const actions = segments(
    "Policy",
    Object.keys(policies).map((name) => [name, NAMES[name]]),
    recommended,
    show,
  );
  const key = legend(
    ["line", "Estimate"],
    ["band", "Interval"],
    ["dot", "Assay"],
    ["ring", "Assay outside"],
    recipe.limit != null && ["dashed", "Limit"],
  );
  return panel("What would have been published", { actions }, figure, key);
}

function errorPanel({ policies }, rows, labels) {
  const styles = { fixed: "dash", bias: "dot", auto: "solid" };
  const traces = Object.keys(policies).map((name) => {
    let sum = 0;
    const y = rows[name].map((row, at) => {
      const value = row.value ?? rows.last[at].value;
      return (sum += labels ? value !== row.assay : (row.assay - value) ** 2);
    });
    const x = rows[name].map((row) => wallClock(row.end));
    return {
      x,
      y,
      hover: y.map((each) => [NAMES[name], number(each)]),
      ...line("trace", { dash: styles[name] }),
    };
  });
  const title = labels ? "Wrong labels so far" : "Sum of squared errors";
  return panel(
    "When the errors came",
    { note: "The lower line is the better policy. A step is one bad miss; a steeper slope is drift." },
    plot(title, { height: 260 }).draw(traces, { x: { type: "date" }, y: { title, rangemode: "tozero" } }),
    legend(["dashed", NAMES.fixed], ["dotted", NAMES.bias], ["line", NAMES.auto]),
  );
}
