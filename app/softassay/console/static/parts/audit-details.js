// An audit entry's details, as sentences.
import { h } from "../lib/dom.js";
import { exact, sentence } from "../lib/format.js";
import { prose } from "./layout.js";
import { ORIGINS, datasetLink } from "./model.js";

// The details that read badly under their own names. Null hides an internal id.
const NAMES = {
  previous: "In place of version",
  enabled: "Switched on",
  bound: "At most",
  start: "From",
  end: "To",
  job: null,
  backtest: null,
  period: null,
  low: "low limit",
  high: "high limit",
};
const isGroup = (value) => value?.constructor === Object;

function valueText(value) {
  if (Array.isArray(value)) return value.map(valueText).join(", ") || "none";
  if (isGroup(value))
    return leavesOf(value)
      .map(([path, each]) => `${nameOf(path)} ${valueText(each)}`)
      .join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return value == null ? "none" : exact(value, 6);
}

/** Each plain value in a nest of groups, with the names that lead to it. */
const leavesOf = (value, path = []) =>
  isGroup(value)
    ? Object.entries(value).flatMap(([name, each]) => leavesOf(each, [...path, name]))
    : value == null
      ? []
      : [[path, value]];

/** The steps between the first and the last are the plant's own names, and stay as they are. */
function nameOf([first, ...rest]) {
  const last = rest.pop();
  const words = (name) => (Object.hasOwn(NAMES, name) && NAMES[name]) || name.replaceAll("_", " ");
  if (rest.length && ["low", "high"].includes(last)) return [...rest, NAMES[last]].join(", ");
  return [sentence(words(first)), ...rest, last && words(last).toLowerCase()].filter(Boolean).join(", ");
}

/** Only what differs. */
function changes(before, after) {
  const [old, now] = [before, after].map(
    (each) => new Map(leavesOf(each).map(([path, value]) => [nameOf(path), valueText(value)])),
  );
  return [...new Set([...now.keys(), ...old.keys()])]
    .filter((name) => old.get(name) !== now.get(name))
    .map((name) => `${name}: from ${old.get(name) ?? "none"} to ${now.get(name) ?? "none"}.`);
}

export function detailsOf({ details: { before, after, origin, dataset, notes, ...others } }) {
  const lines = [
    origin && `${ORIGINS[origin] ?? sentence(origin)}.`,
    ...leavesOf(others)
      .filter(([[first]]) => NAMES[first] !== null)
      .map(([path, value]) => `${nameOf(path)}: ${valueText(value)}`.replace(/\.?$/, ".")),
    ...(isGroup(after)
      ? changes(before, after)
      : [after != null && `From ${valueText(before)} to ${valueText(after)}.`]),
    notes,
  ];
  const shown = lines.filter(Boolean).map(prose);
  // A deleted dataset's entry has its name.
  if (dataset && !others.name) shown.push(["Dataset: ", datasetLink(dataset)]);
  return shown.map((line) => h("p", line));
}
