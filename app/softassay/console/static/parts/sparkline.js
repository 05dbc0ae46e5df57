// The last day of a sensor, drawn without plotly so that the overview opens at once.
import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { quantity } from "../lib/format.js";
import { DAY } from "../lib/time.js";
import { cornersOf, outlineOf, runsOf, spellsOf, timed } from "./history.js";

const [WIDTH, HEIGHT, STRIP] = [400, 80, 5];

export async function sparkline(version) {
  const { labels, limit } = version;
  const trend = await get(url`/models/${version.name}/trend`, { points: 145, line: version.line });
  const end = Math.max(Date.now(), Date.parse(trend.points.at(-1)?.time) || 0);
  const points = timed(trend, end);
  const runs = runsOf(points);
  const lines = runs.map((run) => cornersOf(run, labels).map(({ at, y }) => [at, y]));
  const values = lines.flat().map(([, value]) => value);
  if (!values.length) return h("p.blank", "No estimate in the last 24 hours");

  const bounds = runs.flat().flatMap((point) => [point.lower, point.upper]);
  const heights = labels
    ? [0, labels.length - 1]
    : [...values, ...bounds, limit].filter((value) => value != null);
  const [least, most] = [Math.min(...heights), Math.max(...heights)];
  const x = (time) => (WIDTH * (1 - (end - time) / DAY)).toFixed(1);
  const y = (value) =>
    (4 + (HEIGHT - STRIP - 10) * (most > least ? (most - value) / (most - least) : 0.5)).toFixed(1);
  const path = (corners) =>
    corners.map(([time, value], at) => `${at ? "L" : "M"}${x(time)} ${y(value)}`).join("");
  const spell = ({ quality, at, until }) =>
    h(`rect.${quality}`, {
      x: x(at),
      width: Math.max(x(until) - x(at), 1),
      y: HEIGHT - STRIP,
      height: STRIP,
    });
  const range = labels
    ? ""
    : [...new Set([Math.min(...values), Math.max(...values)].map((value) => quantity(version, value)))].join(
        " to ",
      );
  return [
    h(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": `The last 24 hours. ${range}`,
      },
      h("path.band", { d: runs.map(outlineOf).map(path).join("") }),
      !labels && limit != null && h("line.limit", { x1: 0, x2: WIDTH, y1: y(limit), y2: y(limit) }),
      h("path.trace", { d: lines.map(path).join("") }),
      h("path.latest", { d: `${path(lines.flat().slice(-1))}h0` }),
      spellsOf(points).map(spell),
    ),
    h("p", h("span", "Last 24 hours"), h("span", range)),
  ];
}
