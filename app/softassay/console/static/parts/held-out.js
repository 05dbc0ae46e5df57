// How a version did on assays that it had not seen.
import { PAGE_LIMIT, get } from "../lib/api.js";
import { h, tagName } from "../lib/dom.js";
import {
  count,
  decimalsOf,
  exact,
  fixed,
  number,
  percent,
  quantity,
  signed,
  span,
  titled,
} from "../lib/format.js";
import { dots, legend, level, line, logScale, plot, upright } from "../lib/plot.js";
import { dateTime, displayZone, wallClock } from "../lib/time.js";
import { badge, columns, figures, later, panel, prose } from "./layout.js";
import { lineTitle, versionPath } from "./model.js";
import { column, numeric, table } from "./tables.js";

const MOST_PAGES = 4;
const BASELINES = {
  mean: "Always the mean",
  majority: "Always the commonest label",
  pls: "Plain PLS",
  last_assay: "The last assay known",
};

/** Going forward in time, the first assays are only learned from. */
const scoredOf = ({ validation }) => validation.scored ?? validation.rows;

/** Whether a straight scale would squeeze most of these values into its lowest fifth. */
function isSkewed(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[0] >= 0 && sorted.at(-1) > 5 * sorted[sorted.length >> 1];
}

export function scoresPanel(version) {
  const { validation, labels, unit } = version;
  const { interval, folds } = validation;
  const baselines = Object.entries(validation.baselines).map(([name, scores]) => ({
    ...scores,
    name: BASELINES[name] ?? name,
  }));
  const rows = [{ ...validation, name: "This version" }, ...baselines];
  const decimals = decimalsOf(version) + 1;
  const scores = labels
    ? [
        numeric("Accuracy", (row) => percent(row.accuracy, 1)),
        numeric("Balanced", (row) => percent(row.balanced_accuracy, 1)),
      ]
    : [
        numeric("RMSE", (row) => fixed(row.rmse, decimals)),
        numeric("MAE", (row) => fixed(row.mae, decimals)),
        numeric("R²", (row) => fixed(row.r2, 3)),
      ];
  const headline = labels
    ? figures(
        ["Accuracy", percent(validation.accuracy, 1), `over ${count(labels.length, "label")}`],
        ["Balanced accuracy", percent(validation.balanced_accuracy, 1), "each label counts the same"],
      )
    : figures(
        ["Typical error (RMSE)", number(validation.rmse), unit],
        validation.relative_error != null && ["Relative error", percent(validation.relative_error), "median"],
        ["R²", fixed(validation.r2, 3)],
        interval.coverage != null && [
          "Inside the interval",
          percent(interval.coverage),
          `aim ${exact(100 * interval.level)}%`,
        ],
      );
  return panel(
    "Held-out scores",
    {
      note: `${count(scoredOf(version), "assay")}, each estimated by a model that never saw it. ${folds?.description ?? ""}`,
    },
    columns(
      headline,
      table("Scores beside the baselines", [column("Model", (row) => row.name), ...scores], rows, {
        marked: (row) => row === rows[0],
      }),
    ),
    interval?.reason && h("p.muted", prose(interval.reason)),
  );
}

/** Each line beside its own constant guess, since the pooled score can hide a line on which the model loses. */
export function linesPanel({ validation, labels, preparation, unit }) {
  if (!validation.lines) return null;
  const score = (scores) => (labels ? percent(scores?.accuracy, 1) : number(scores?.rmse));
  const shown = [
    column("Line", (row) => lineTitle(row.name), "name"),
    numeric("Assays", (row) => fixed(preparation.lines[row.name], 0)),
    numeric("Scored", (row) => fixed(row.scored, 0)),
    numeric(labels ? "Accuracy" : titled("RMSE", unit), score),
    numeric(labels ? "Its commonest label" : "Its own mean", (row) => score(Object.values(row.baselines)[0])),
    !labels && numeric("Inside the interval", (row) => percent(row.interval?.coverage)),
    column("", (row) => (row.skill ? badge("normal", "Proven") : badge("warning", "Not proven")), "tight"),
  ];
  const rows = Object.entries(validation.lines).map(([name, scores]) => ({ ...scores, name }));
  const note = "A line that is not proven stays uncertain until its own assays bear the model out.";
  return panel("Line by line", { note }, table("Line by line", shown, rows));
}

export function confusionPanel({ labels, validation }) {
  const cell = (given) => (actual) =>
    h(actual === given ? "strong" : "span", fixed(validation.confusion[actual][given], 0));
  return panel(
    "Measured against estimated",
    { note: "Held-out rows, counted by label. Those in bold are right." },
    table(
      "Confusion matrix",
      [
        column("Measured", (at) => tagName(labels[at])),
        ...labels.map((label, at) => numeric(["Estimated ", tagName(label)], cell(at))),
      ],
      labels.map((_, at) => at),
    ),
  );
}

/** Every row or, of very many, some stretches spread evenly. */
async function loadRows(version) {
  const total = scoredOf(version);
  const pages = Math.min(Math.ceil(total / PAGE_LIMIT), MOST_PAGES);
  const stride = total > pages * PAGE_LIMIT ? Math.floor((total - PAGE_LIMIT) / (pages - 1)) : PAGE_LIMIT;
  const load = async (_, at) => {
    const page = await get(`${versionPath(version.name, version.version)}/held-out`, {
      offset: at * stride,
      limit: PAGE_LIMIT,
    });
    return page.items.map((row, place) => ({ ...row, place: page.offset + place + 1 }));
  };
  return (await Promise.all(Array.from({ length: pages }, load))).flat();
}

export function heldOutPanels(version) {
  return later(async () => {
    const rows = await loadRows(version);
    const { unit, limit } = version;
    const zone = displayZone();
    const hasTimes = rows[0].time != null;
    const decimals = decimalsOf(version);
    const isOutside = (row) => row.lower != null && (row.measured < row.lower || row.measured > row.upper);
    const hover = (row) => [
      hasTimes ? dateTime(row.time, zone) : `Row ${row.place}`,
      `Measured ${exact(row.measured, 6)}`,
      `Estimate ${quantity(version, row.estimate)}`,
      row.lower != null && `Interval ${span(row.lower, row.upper, decimals)}`,
      `Residual ${signed(row.measured - row.estimate, decimals)}`,
    ];
    const size = rows.length > 500 ? 4 : 7;
    const scatter = (x, y) =>
      [false, true].map((outside) => {
        const some = rows.filter((row) => isOutside(row) === outside);
        const style = outside
          ? dots("ink", { size, symbol: "circle-open", line: { width: 1.4 } })
          : dots("trace", { size, opacity: 0.7 });
        return { x: some.map(x), y: some.map(y), hover: some.map(hover), ...style };
      });
    const measured = rows.map((row) => row.measured);
    const isLog = isSkewed(measured);
    const floor = isLog ? Math.min(...measured.filter((value) => value > 0)) / 2 : -Infinity;
    const drawn = (value) => Math.max(value, floor);
    const values = [...measured, ...rows.map((row) => row.estimate), limit ?? measured[0]];
    const ends = [drawn(Math.min(...values)), Math.max(...values)];
    const scales =
      (isLog ? " Both scales are logarithmic." : "") +
      (ends[0] === floor ? ` What lies under ${number(floor, 2)} is drawn there.` : "");
    const axis = (name) => ({ title: titled(name, unit), ...(isLog && logScale(...ends)) });
    const key = (last, ...more) =>
      legend(
        rows.some(isOutside) && ["dot", "Inside its interval"],
        rows.some(isOutside) && ["ring", "Outside"],
        ["dashed", last],
        ...more,
      );
    const part =
      rows.length < scoredOf(version)
        ? ` ${fixed(rows.length, 0)} of the ${count(scoredOf(version), "row")} are shown.`
        : "";
    return columns(
      panel(
        "Estimated against measured",
        {
          note: `Held-out rows. The nearer to the line, the better.${scales}${part}`,
        },
        plot("Held-out estimates against measured values").draw(
          [
            { x: ends, y: ends, ...line("muted", { dash: "dash", width: 1.2 }) },
            ...scatter(
              (row) => drawn(row.measured),
              (row) => drawn(row.estimate),
            ),
          ],
          {
            x: axis("Measured"),
            y: axis("Estimated"),
            shapes: limit == null ? [] : [level(limit, "dot"), upright(limit, "dot")],
          },
        ),
        key("Perfect agreement", limit != null && ["dotted", `Limit ${exact(limit)}`]),
      ),
      panel(
        hasTimes ? "Residuals over time" : "Residuals by row",
        { note: `Measured minus estimated. A run on one side suggests drift.${part}` },
        plot("Held-out residuals").draw(
          scatter(
            (row) => (hasTimes ? wallClock(row.time, zone) : row.place),
            (row) => row.measured - row.estimate,
          ),
          {
            x: hasTimes ? { type: "date" } : { title: "Row" },
            y: { title: titled("Residual", unit) },
            shapes: [level(0)],
          },
        ),
        key("No error"),
      ),
    );
  });
}
