// Turns the service's thinned history into the runs that a line may join.

// The service logs a standing value once a minute. A longer silence is a gap, and is never drawn across.
const HEARTBEAT = 60_000;

export const hasValue = (point) => (point.most ?? point.label) != null;

/** Give each point its time `at` and the time `until` which it stands, in milliseconds. */
export function timed({ step, points }, end) {
  const reach = 2 * step * 1000 + 1.5 * HEARTBEAT;
  const times = points.map((point) => Date.parse(point.time));
  return points.map((point, place) => {
    const [at, next] = [times[place], times[place + 1] ?? end];
    // A bad estimate is logged only when it begins.
    const isJoined = next - at <= reach || point.quality === "bad";
    return { ...point, at, until: isJoined ? next : at + Math.max(step * 1000, HEARTBEAT), breaks: next - at > reach };
  });
}

/** The stretches of points with a value and no gap between them. */
export function runsOf(points) {
  const runs = [[]];
  for (const point of points) {
    if (hasValue(point)) runs.at(-1).push(point);
    if (point.breaks || !hasValue(point)) runs.push([]);
  }
  return runs.filter((run) => run.length);
}

/** The periods in which the quality was not good, with neighbours joined. */
export function spellsOf(points) {
  const spells = [];
  for (const { quality, at, until } of points.filter((point) => point.quality !== "good")) {
    const last = spells.at(-1);
    if (last?.quality === quality && last.until >= at) last.until = until;
    else spells.push({ quality, at, until });
  }
  return spells;
}

/** A point's extremes, so that the line reaches every peak. For a classifier, its label's position. */
export function heightsOf(point, labels) {
  if (labels) return [labels.includes(point.label) ? labels.indexOf(point.label) : null];
  return point.least === point.most ? [point.most] : [point.least, point.most];
}
