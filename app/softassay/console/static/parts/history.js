// Turns the service's thinned history into the runs that a line may join.

// The service logs a standing value once a minute. A longer silence is a gap, and is never drawn across.
const HEARTBEAT = 60_000;

const hasValue = (point) => (point.most ?? point.label) != null;

/** Give each point its time `at` and the time `until` which it stands, in milliseconds. */
export function timed({ step, points }, end) {
  const reach = step * 1000 + 1.5 * HEARTBEAT;
  const times = points.map((point) => Date.parse(point.time));
  return points.map((point, place) => {
    const [at, next] = [times[place], times[place + 1] ?? end];
    // A recomputed estimate says how long it stands, which can be a quarter of an hour.
    const stands = point.recomputed_until && Date.parse(point.recomputed_until);
    const breaks = stands ? next - stands > step * 1000 : next - at > reach;
    const until = breaks ? stands || at + Math.max(step * 1000, HEARTBEAT) : next;
    return { ...point, at, next, breaks, until };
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
  for (const point of points.filter(({ quality }) => quality !== "good")) {
    const { quality, at } = point;
    // A feed's silence is logged only when it begins.
    const until = quality === "bad" && !point.recomputed_until ? point.next : point.until;
    const last = spells.at(-1);
    if (last?.quality === quality && last.until >= at) last.until = until;
    else spells.push({ quality, at, until });
  }
  return spells;
}

/** The corners of a run's line, as points with a height `y`. It reaches every peak; a label's height is its position. */
export function cornersOf(run, labels) {
  const corners = run.flatMap((point, place) => {
    if (labels) return { ...point, y: labels.includes(point.label) ? labels.indexOf(point.label) : null };
    const [before, after] = [run[place - 1] ?? point, run[place + 1] ?? point];
    const [first, second] = after.most < before.most ? [point.most, point.least] : [point.least, point.most];
    if (first === second) return { ...point, y: first };
    return [
      { ...point, y: first },
      { ...point, at: (point.at + point.until) / 2, y: second },
    ];
  });
  return [...corners, { ...corners.at(-1), at: run.at(-1).until }].filter((corner) => corner.y != null);
}

/** The outline of a run's intervals, as pairs of a time and a height. */
export function outlineOf(run) {
  const bounded = run.filter((point) => point.lower != null);
  const edge = (side) =>
    bounded.flatMap((point) => [
      [point.at, point[side]],
      ...(point === run.at(-1) ? [[point.until, point[side]]] : []),
    ]);
  return [...edge("upper"), ...edge("lower").reverse()];
}
