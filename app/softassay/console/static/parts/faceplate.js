// A sensor's live value, with its interval, its limit and its quality in words.
import { h, patch, tagName } from "../lib/dom.js";
import {
  NONE,
  decimalsOf,
  exact,
  fixed,
  percent,
  quantity,
  sentence,
  span,
  withUnit,
} from "../lib/format.js";
import { ageOf, clock, lengthOfTime } from "../lib/time.js";
import { badge } from "./layout.js";
import { bar } from "./tables.js";

const LEVELS = { good: "normal", uncertain: "warning", bad: "alarm" };
const SIDES = {
  below: ["normal", "Below the limit"],
  above: ["alarm", "Above the limit"],
  cannot_tell: ["warning", "May be above the limit"],
};
const MOST_TAGS = 4;
const MOST_LABELS = 4;
// Less than this is the jitter of the network and of the page's own polling.
const LEAST_LATE = 20_000;
const [LATE_TIMES, RECENT_WAITS] = [3, 7];

/** An element with `show(estimate, version)` and `lose(message, lastAnswered)`. */
export function faceplate() {
  const value = h("div.readout");
  const states = h("div.states", { role: "status" });
  const detail = h("div.detail");
  const reasons = h("ul.reasons");
  const element = h("div.faceplate", h("div", value, states), detail, reasons);

  const ageText = readingAge();

  element.show = (estimate, version) => {
    const hasValue = estimate.value != null;
    const codes = estimate.reasons.map(({ code }) => code);
    element.dataset.state = estimate.quality;
    patch(
      value,
      h("b", hasValue ? quantity(version, estimate.value) : "No value"),
      hasValue && !version.labels && h("span", estimate.unit),
    );
    patch(
      states,
      badge(LEVELS[estimate.quality], `${sentence(estimate.quality)} quality`),
      hasValue && estimate.limit_status && badge(...SIDES[estimate.limit_status]),
    );
    patch(
      detail,
      hasValue && (version.labels ? chances(estimate.probabilities) : gauge(estimate)),
      h(
        "dl",
        hasValue &&
          !version.labels &&
          pair(
            `${exact(100 * version.recipe.level)}% interval`,
            span(estimate.lower, estimate.upper, decimalsOf(version)),
          ),
        version.limit != null && pair("Limit", withUnit(exact(version.limit), version.unit)),
        !codes.includes("no_readings") && pair("Latest reading", ageText(estimate.time, codes)),
      ),
    );
    patch(reasons, estimate.reasons.map(reason));
  };

  // The last value is taken off the screen, not dimmed: a number that is still there gets read.
  element.lose = (message, lastAnswered) => {
    element.dataset.state = "lost";
    patch(value, h("b", "No value"));
    patch(states, badge("alarm", "No answer"));
    patch(detail, h("dl", pair("Last answer", lastAnswered ? clock(lastAnswered) : NONE)));
    patch(reasons, h("li", message));
  };

  patch(value, h("b.muted", NONE));
  return element;
}

/**
 * Returns a function that writes a reading's age. It is late if the service says so or, sooner, once it is
 * several times as old as readings have lately become before the next one came.
 */
export function readingAge() {
  let latest, age;
  let waits = [];
  return (time, codes) => {
    if (latest && time !== latest) waits = [...waits, age].slice(-RECENT_WAITS);
    [latest, age] = [time, ageOf(time)];
    const usual = waits.toSorted((a, b) => a - b)[waits.length >> 1] ?? Infinity;
    const isLate = codes.includes("stale") || age > Math.max(LATE_TIMES * usual, LEAST_LATE);
    const text = `${lengthOfTime(age)} ago`;
    return h("span", { title: clock(time) }, isLate ? badge("warning", `${text}, late`) : text);
  };
}

const pair = (term, text) => h("div", h("dt", term), h("dd", text));

export function reason({ message, tags }) {
  const rest = tags.length - MOST_TAGS;
  const named = tags.slice(0, MOST_TAGS).map((tag) => h("li", tagName(tag)));
  return h(
    "li",
    message,
    tags.length > 0 && h("ul.chips", named, rest > 0 && h("li", `and ${fixed(rest, 0)} more`)),
  );
}

/** Where the value and its interval stand against the limit. */
function gauge({ value, lower, upper, limit }) {
  if (limit == null) return null;
  const [from, to] = [lower ?? value, upper ?? value];
  const [least, most] = [Math.min(0, from, limit), Math.max(to, limit)];
  const at = (position) => `${(100 * (position - least)) / (1.15 * (most - least) || 1)}%`;
  return h(
    "div.gauge",
    { "aria-hidden": "true" },
    h("i.beyond", { style: { left: at(limit) } }),
    h("i.interval", { style: { left: at(from), width: at(least + to - from) } }),
    h("i.pointer", { style: { left: at(value) } }),
  );
}

function chances(probabilities) {
  const likeliest = Object.entries(probabilities)
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_LABELS);
  return h(
    "div.chances",
    likeliest.map(([label, share]) => [tagName(label), bar(share), h("span", percent(share))]),
  );
}
