// An audit entry's details, as sentences.
import { h } from "../lib/dom.js";
import { exact, sentence } from "../lib/format.js";
import { prose } from "./layout.js";
import { ORIGINS, datasetLink, lineTitle } from "./model.js";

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
  if (first === "lines" && rest.length > 1) return `${lineTitle(rest[0])}, ${nameOf(rest.slice(1))}`;
  const last = rest.pop();
  const words = (name) => (Object.hasOwn(NAMES, name) && NAMES[name]) || name.replaceAll("_", " ");
  if (first === "tag_limits" && rest.length) return `${rest.join(", ")}, ${last} limit`;
  return [sentence(words(first)), ...rest, last && words(last).toLowerCase()].filter(Boolean).join(", ");
}

/** Only what differs. Of a list, that is the entries which came or went. */
function changes(before, after) {
  const [old, now] = [before, after].map(
    (each) => new Map(leavesOf(each).map(([path, value]) => [nameOf(path), value])),
  );
  return [...new Set([...now.keys(), ...old.keys()])].flatMap((name) => {
    const pair = [old.get(name), now.get(name)];
    const [was, is] = pair.map((value) => [value ?? []].flat().map(valueText));
    const only = (some, others, verb) =>
      some.filter((each) => !others.includes(each)).map((each) => `${name}, ${verb}: ${each}.`);
    if (pair.some(Array.isArray)) return [...only(is, was, "added"), ...only(was, is, "removed")];
    return was[0] === is[0] ? [] : `${name}: from ${was[0] ?? "none"} to ${is[0] ?? "none"}.`;
  });
}

export function detailsOf({ details: { before, after, origin, dataset, notes, ...others } }) {
  const lines = [
    origin && origin !== "fit" && `${ORIGINS[origin] ?? sentence(origin)}.`,
    ...leavesOf(others)
      .filter(([[first], value]) => NAMES[first] !== null && value !== "")
      .map(([path, value]) => `${nameOf(path)}: ${valueText(value)}`.replace(/\.?$/, ".")),
    ...(isGroup(after)
      ? changes(before, after)
      : [after != null && `From ${valueText(before)} to ${valueText(after)}.`]),
    notes,
  ];
  const shown = lines.filter(Boolean).map((line) => prose(line));
  // A deleted dataset's entry has its name.
  if (dataset && !others.name) shown.push(["Dataset: ", datasetLink(dataset)]);
  return shown.map((line) => h("p", line));
}
