// The published estimates with their band, the limit and the lab's assays.
import { get, url } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { decimalsOf, exact, quantity, sentence, span, withUnit } from "../lib/format.js";
import { colour, dots, legend, level, line, plot } from "../lib/plot.js";
import { DAY, HOUR, dateTime, displayZone, instantOf, iso, wallClock } from "../lib/time.js";
import { every } from "../lib/visit.js";
import { action, segments } from "./forms.js";
import { cornersOf, outlineOf, runsOf, spellsOf, timed } from "./history.js";
import { empty, notice, panel } from "./layout.js";

const PERIODS = [
  [HOUR, "1 h"],
  [8 * HOUR, "8 h"],
  [DAY, "24 h"],
  [7 * DAY, "7 d"],
  [30 * DAY, "30 d"],
  [365 * DAY, "1 y"],
];
const PERIOD = "softassay.period";
const POINTS = 600;

/** A panel with `showAssays(assays)`. */
export function trendPanel(version) {
  let assays = [];
  let length = Number(sessionStorage.getItem(PERIOD)) || DAY;
  let zoom = null;
  let turn = 0;
  let drawnAt = 0;
  const [message, key] = [h("div"), h("div")];
  const chart = plot(`The trend of ${version.name}`, { height: 360, onRelayout });

  const unzoom = action("Back to now", () => choose(length));
  unzoom.hidden = true;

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
    unzoom.hidden = !zoom;
    const [start, end] = zoom ?? [drawnAt - length, drawnAt];
    try {
      const trend = await get(
        url`/models/${version.name}/trend`,
        { start: iso(start), end: iso(end), points: POINTS, line: version.line },
        30,
      );
      if (mine !== turn) return;
      const points = timed(trend, Math.min(end, Date.now()));
      const sampled = assays.filter((each) => Date.parse(each.end) >= start && Date.parse(each.start) <= end);
      chart.hidden = key.hidden = !zoom && !points.length && !sampled.length;
      patch(message, chart.hidden && empty("No estimate was published in this period."));
      chart.draw(...figure(version, points, sampled, start, end));
      patch(key, trendLegend(version, points, sampled));
    } catch (error) {
      drawnAt = 0;
      if (mine === turn) patch(message, notice("warning", `This trend is not up to date. ${error.message}`));
    }
  }

  // A long period changes slowly and costs the service more, so it is drawn again only when it has moved a step.
  // An empty one costs nothing, and a new sensor's first estimate should show at once.
  every(2, async () => {
    const pause = chart.hidden ? 0 : Math.max(10_000, length / POINTS / 8);
    if (!drawnAt || (!zoom && Date.now() - drawnAt > pause)) await refresh();
  });
  const choose = (chosen) => {
    [length, zoom] = [chosen, null];
    sessionStorage.setItem(PERIOD, chosen);
    refresh();
  };
  const element = panel(
    "Trend",
    {
      note: [`Times in ${displayZone()}.`, h("span.with-mouse", " Drag to zoom.")],
      actions: [unzoom, segments("Period", PERIODS, length, choose)],
    },
    message,
    chart,
    key,
  );
  element.showAssays = (latest) => {
    if (JSON.stringify(latest) === JSON.stringify(assays)) return;
    assays = latest;
    refresh();
  };
  return element;
}

function trendLegend({ labels, limit }, points, assays) {
  const has = (quality) => points.some((point) => point.quality === quality);
  return legend(
    ["line", "Estimate"],
    points.some((point) => point.recomputed_until) && ["dotted", "Recomputed from late readings"],
    points.some((point) => point.lower != null) && ["band", "Interval"],
    assays.length > 0 && ["assay", "Lab assay, over its sampling time"],
    !labels && limit != null && ["dashed", `Limit ${exact(limit)}`],
    has("uncertain") && ["uncertain", "Uncertain quality"],
    has("bad") && ["bad", "Bad quality, no value"],
  );
}

function figure(version, points, assays, start, end) {
  const { labels, limit, unit } = version;
  const zone = displayZone();
  const wall = (time) => wallClock(time, zone);
  const runs = runsOf(points);
  // An empty point after each run breaks the line.
  const corners = runs.flatMap((run) => [
    ...cornersOf(run, labels).map((each) => ({ ...each, x: wall(each.at) })),
    {},
  ]);
  const outline = runs.flatMap((run) => [...outlineOf(run).map(([at, y]) => [wall(at), y]), []]);
  const hover = (point) => [
    point.x,
    point.label ?? withUnit(quantity(version, point.y), unit),
    point.lower != null && `Interval ${span(point.lower, point.upper, decimalsOf(version))}`,
    point.quality && `${sentence(point.quality)} quality, version ${point.version}`,
  ];
  const latest = corners.at(-2);
  const hasLimit = !labels && limit != null;
  const traces = [
    {
      x: outline.map(([x]) => x ?? null),
      y: outline.map(([, y]) => y ?? null),
      mode: "none",
      fill: "toself",
      fillcolor: colour("band"),
    },
    ...[false, true].map((isLate) => {
      // Each stretch of line is drawn as the point at its start was made.
      const starts = (each) => each?.x && Boolean(each.recomputed_until) === isLate;
      const own = corners.map((each, at) => (starts(each) || starts(corners[at - 1]) ? each : {}));
      return (
        corners.some(starts) && {
          x: own.map((each) => each.x ?? null),
          y: own.map((each) => each.y ?? null),
          hover: own.map(hover),
          ...line("trace", { shape: labels ? "hv" : "linear", dash: isLate ? "dot" : "solid" }),
        }
      );
    }),
    // A dot shows the latest value even when its run is too short to see.
    latest && { x: [latest.x], y: [latest.y], cliponaxis: false, ...dots("trace", { size: 6 }) },
    strip(spellsOf(points), "uncertain", wall),
    strip(spellsOf(points), "bad", wall),
    ...assayTraces(version, assays, wall),
  ];
  const layout = {
    x: { type: "date", range: [wall(start), wall(end)] },
    y: labels
      ? { labels, fixedrange: true }
      : { title: unit, fixedrange: true, autorangeoptions: { include: limit } },
    shapes: hasLimit ? [level(limit)] : [],
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
  return [traces, layout];
}

/** The spells of one quality, along the foot of the plot. The two differ in height as well as in colour. */
function strip(spells, quality, wall) {
  const [top, shade] = quality === "bad" ? [0.05, "alarm-mark"] : [0.02, "warning-mark"];
  const own = spells.filter((spell) => spell.quality === quality);
  return {
    x: own.flatMap(({ at, until }) => [...[at, at, until, until].map(wall), null]),
    y: own.flatMap(() => [0, top, top, 0, null]),
    yaxis: "y2",
    fill: "toself",
    fillcolor: colour(shade),
    ...line(shade, { width: 1 }),
  };
}

/** A mark where sampling ended, which is when the estimate covers the same hours, and a line back to its start. */
function assayTraces(version, assays, wall) {
  const { labels } = version;
  const height = (assay) => {
    if (!labels) return assay.value;
    // An assay given as a number has a label only by way of the estimate that it confirmed or, of two, refuted.
    const label = labels.includes(assay.value)
      ? assay.value
      : labels.find((each) => assay.estimate && (each === assay.estimate.value) === assay.covered);
    return label === undefined ? null : labels.indexOf(label);
  };
  const hover = (assay) => [
    `Lab ${withUnit(exact(assay.value), version.unit)}`,
    `${dateTime(assay.start)} to ${dateTime(assay.end)}`,
  ];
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
