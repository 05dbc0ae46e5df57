// The published estimates with their band, the limit and the lab's assays.
import { get, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { decimalsOf, exact, quantity, sentence, span, withUnit } from "../lib/format.js";
import { colour, dots, legend, level, line, plot } from "../lib/plot.js";
import { DAY, HOUR, dateTime, displayZone, instantOf, iso, wallClock } from "../lib/time.js";
import { every } from "../lib/visit.js";
import { segments } from "./forms.js";
import { heightsOf, runsOf, spellsOf, timed } from "./history.js";
import { notice, panel } from "./layout.js";

const PERIODS = [[HOUR, "1 h"], [8 * HOUR, "8 h"], [DAY, "24 h"], [7 * DAY, "7 d"], [30 * DAY, "30 d"], [365 * DAY, "1 y"]];
const PERIOD = "softassay.period";
const POINTS = 600;

export function trendPanel(version, assays) {
  let length = Number(sessionStorage.getItem(PERIOD)) || DAY;
  let zoom = null;
  let turn = 0;
  let drawnAt = 0;
  const message = h("div");
  const chart = plot(`The trend of ${version.name}`, { height: 360, onRelayout });

  function onRelayout(change) {
    const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (ends[0] || change["xaxis.autorange"]) {
      zoom = ends[0] ? ends.map(instantOf) : null;
      refresh();
    }
  }

  async function refresh() {
    const mine = ++turn;
    drawnAt = Date.now();
    const [start, end] = zoom ?? [drawnAt - length, drawnAt];
    try {
      const trend = await get(url`/models/${version.name}/trend`, { start: iso(start), end: iso(end), points: POINTS }, 30);
      if (mine !== turn) return;
      fill(message, !trend.points.length && h("p.muted", "Nothing was published in this period."));
      chart.draw(...figure(version, timed(trend, Math.min(end, Date.now())), assays, start, end));
    } catch (error) {
      drawnAt = 0;
      if (mine === turn) fill(message, notice("warning", `This trend is not up to date. ${error.message}`));
    }
  }

  // A long period changes slowly and costs the service more, so it is drawn again only when it has moved a step.
  every(10, async () => {
    if (!drawnAt || (!zoom && Date.now() - drawnAt > length / POINTS / 8)) await refresh();
  });
  const choose = (chosen) => {
    [length, zoom] = [chosen, null];
    sessionStorage.setItem(PERIOD, chosen);
    refresh();
  };
  return panel(
    "Trend",
    { note: `Times in ${displayZone()}. Drag to zoom; double-click to go back.`, actions: segments("Period", PERIODS, length, choose) },
    message,
    chart,
    legend(
      ["line", "Estimate"],
      !version.labels && ["band", "Interval"],
      ["assay", "Lab assay"],
      !version.labels && version.limit != null && ["dashed", `Limit ${exact(version.limit)}`],
      ["uncertain", "Uncertain"],
      ["bad", "Bad: no value"],
    ),
  );
}

function figure(version, points, assays, start, end) {
  const { labels, limit, unit } = version;
  const zone = displayZone();
  const wall = (time) => wallClock(time, zone);
  const runs = runsOf(points).map((run) => [...run, { ...run.at(-1), at: run.at(-1).until }].map((point) => ({ ...point, x: wall(point.at) })));
  const corners = runs.flatMap((run) => [...run.flatMap((point) => heightsOf(point, labels).map((y) => ({ ...point, y }))), {}]);
  const outline = runs
    .map((run) => run.filter((point) => point.lower != null))
    .flatMap((run) => [...run.map((point) => [point.x, point.upper]), ...run.map((point) => [point.x, point.lower]).reverse(), []]);
  const hover = (point) => [
    point.x,
    point.label ?? withUnit(quantity(version, point.y), unit),
    point.lower != null && `Interval ${span(point.lower, point.upper, decimalsOf(version))}`,
    point.quality && `${sentence(point.quality)} quality, version ${point.version}`,
  ];
  const hasLimit = !labels && limit != null;
  const traces = [
    { x: outline.map(([x]) => x ?? null), y: outline.map(([, y]) => y ?? null), mode: "none", fill: "toself", fillcolor: colour("band") },
    { x: corners.map((each) => each.x ?? null), y: corners.map((each) => each.y ?? null), hover: corners.map(hover), ...line("trace", labels && { shape: "hv" }) },
    // An unseen point keeps the limit within the axis.
    hasLimit && { x: [wall(end)], y: [limit], ...dots("trace", { opacity: 0 }) },
    ...assayTraces(version, assays.filter((each) => Date.parse(each.end) >= start && Date.parse(each.start) <= end), wall),
  ];
  // The two qualities differ in height as well as in colour.
  const strip = ({ quality, at, until }) => ({
    type: "rect", x0: wall(at), x1: wall(until), yref: "paper", y0: 0, y1: quality === "bad" ? 0.05 : 0.02,
    fillcolor: colour(quality === "bad" ? "alarm-mark" : "warning-mark"), line: { width: 0 },
  });
  const layout = {
    x: { type: "date", range: [wall(start), wall(end)] },
    y: labels ? { labels, fixedrange: true } : { title: unit, fixedrange: true },
    shapes: [...spellsOf(points).map(strip), ...(hasLimit ? [level(limit)] : [])],
  };
  return [traces, layout];
}

/** A mark where sampling ended, which is when the estimate covers the same hours, and a line back to its start. */
function assayTraces(version, assays, wall) {
  const { labels } = version;
  const height = (assay) => {
    if (!labels) return assay.value;
    // An assay given as a number has a label only by way of the estimate that it confirmed or, of two, refuted.
    const label = labels.includes(assay.value) ? assay.value : labels.find((each) => assay.estimate && (each === assay.estimate.value) === assay.covered);
    return label === undefined ? null : labels.indexOf(label);
  };
  const hover = (assay) => [`Lab ${withUnit(exact(assay.value), version.unit)}`, `${dateTime(assay.start)} to ${dateTime(assay.end)}`];
  return [
    {
      x: assays.flatMap((assay) => [wall(assay.start), wall(assay.end), null]),
      y: assays.flatMap((assay) => [height(assay), height(assay), null]),
      ...line("ink", { width: 1 }),
    },
    {
      x: assays.map((assay) => wall(assay.end)),
      y: assays.map(height),
      hover: assays.map(hover),
      ...dots("ink", { symbol: "diamond", size: 10, line: { color: colour("panel"), width: 1 } }),
    },
  ];
}
