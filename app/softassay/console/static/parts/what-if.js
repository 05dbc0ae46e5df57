// A change of tags, by hand or as the least move of the levers, with the estimate along each tag.
import { post, put, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { NONE, decimalsOf, decimalsOfTag, exact, fixed, quantity, signed, span } from "../lib/format.js";
import { titled, typedNumber, withUnit } from "../lib/format.js";
import { colour, dots, legend, level, line, plot } from "../lib/plot.js";
import { isAdmin } from "../lib/role.js";
import { reason } from "./faceplate.js";
import { action, checkbox, field, fields, form, input, select } from "./forms.js";
import { figures, notes, notice, panel, prose, toast } from "./layout.js";

const MOST_TAGS = 4;
const WHAT_IF = "The estimate, had some tags been held at other values for a whole window. Nothing is moved.";
const MOVE = "Name the tags that an operator can move. Advice is given only where the assays bear them out.";
const DIRECTIONS = [
  ["lowers", "Lowers it"],
  ["raises", "Raises it"],
];

/** The inputs by importance, and then the plant tags that only the derived inputs' formulas name. */
function holdable({ importance, window }) {
  const inputs = importance.toSorted((a, b) => b.share - a.share).map((each) => each.tag);
  const formulas = new Map(Object.entries(window?.derived ?? {}));
  const reads = (name, tag) =>
    formulas.get(name)?.includes(tag) ||
    [...formulas.keys()]
      .slice(0, [...formulas.keys()].indexOf(name))
      .some((each) => formulas.get(name)?.includes(each) && reads(each, tag));
  const behind = Object.keys(window?.tags ?? {}).filter(
    (tag) => !inputs.includes(tag) && !formulas.has(tag) && inputs.some((name) => reads(name, tag)),
  );
  return [...inputs, ...behind];
}

const statisticsOf = (version, tag) => version.statistics.find((each) => each.name === tag);
const unitOf = (version, tag) => version.tags.find((each) => each.name === tag)?.unit;
const typed = (element) => typedNumber(element.value.trim());

/** Rows of controls that can be added to. `make(start)` gives a row with a `read()`, which is null if empty. */
function growing(make, starts) {
  const list = h("div.stack", starts.map(make));
  const more = action("Add a tag", () => {
    list.append(make());
    more.hidden = list.children.length >= MOST_TAGS;
  });
  more.hidden = starts.length >= MOST_TAGS;
  const read = () => Object.fromEntries([...list.children].map((row) => row.read()).filter(Boolean));
  return { list, more, read };
}

function assayedRange(version, tag) {
  const seen = statisticsOf(version, tag);
  if (!seen) return "";
  if (seen.shares) return `One of ${Object.keys(seen.shares).join(", ")}.`;
  return `Assayed from ${withUnit(span(seen.min, seen.max, decimalsOfTag(seen)), unitOf(version, tag))}.`;
}

/** A choice of tag, whose hint is its range in the assays. */
function tagField(version, tags, chosen) {
  const choice = select(null, [["", "Choose…"], ...tags], chosen);
  const element = field("Tag", choice, assayedRange(version, chosen) || " ");
  choice.onchange = () => fill(element.querySelector("small"), assayedRange(version, choice.value));
  return [element, choice];
}

/** An average assay's inputs, for a sensor without live readings. */
const averageInputs = ({ statistics }) =>
  Object.fromEntries(
    statistics.map(({ name, mean, shares }) => [
      name,
      shares ? Object.keys(shares).reduce((a, b) => (shares[b] > shares[a] ? b : a)) : mean,
    ]),
  );

export function whatIfPanel({ model, active, line: plantLine }) {
  const tags = holdable(active);
  const rows = growing(
    (tag) => {
      const [tagPart, choice] = tagField(active, tags, tag);
      const value = input("set");
      const read = () => choice.value && typed(value) && [choice.value, typed(value)];
      return Object.assign(fields(tagPart, field("Held at", value)), { read });
    },
    [Object.keys(model.settings.levers)[0] ?? tags[0]],
  );
  const result = h("div.stack", { role: "status" });
  async function onSubmit({ average }) {
    result.replaceChildren();
    const set = rows.read();
    if (!Object.keys(set).length) throw new Error("Choose a tag, and give the value to hold it at.");
    const asked = { set, line: plantLine, curves: true, inputs: average && averageInputs(active) };
    const answer = await post(url`/models/${model.name}/what-if`, asked);
    const kind = ["shown", "unknown"].includes(answer.effect) ? "quiet" : "warning";
    fill(result, notice(kind, h("p", prose(answer.message))), outcome(active, answer, set));
  }
  const start = checkbox("average", "Start from an average assay, and not from the live window");
  return panel(
    "What if",
    { note: WHAT_IF },
    form({ submit: "Estimate", onSubmit, beside: rows.more }, rows.list, start),
    result,
  );
}

export function movePanel({ model, active, line: plantLine }) {
  const { name, settings } = model;
  const numbers = holdable(active).filter((tag) => !statisticsOf(active, tag)?.shares);
  const rows = growing(
    ([tag, lever] = []) => {
      const [tagPart, choice] = tagField(active, [...new Set([...numbers, tag ?? numbers[0]])], tag);
      const [low, high] = ["low", "high"].map((side) => input(null, { value: lever?.[side] }));
      const direction = select(null, DIRECTIONS, lever?.direction);
      const read = () =>
        choice.value && [choice.value, { low: typed(low), high: typed(high), direction: direction.value }];
      const parts = [
        field("Lowest", low),
        field("Highest", high),
        field(`More of it, for ${active.target}`, direction),
      ];
      return Object.assign(fields(tagPart, parts), { read });
    },
    Object.keys(settings.levers).length ? Object.entries(settings.levers) : [[]],
  );
  const result = h("div.stack", { role: "status" });
  async function onSubmit({ aim, limit }) {
    result.replaceChildren();
    const levers = rows.read();
    if (!Object.keys(levers).length) throw new Error("Choose a tag that an operator can move.");
    const spare = aim && Object.keys(levers)[0];
    const asked = { levers, spare, limit: typedNumber(limit), line: plantLine, curves: true };
    const advice = await post(url`/models/${name}/advice`, asked);
    const unsaid = advice.levers.map((each) => each.message).filter((text) => !advice.message.includes(text));
    fill(
      result,
      notice(
        ["move", "stay"].includes(advice.status) ? "quiet" : "warning",
        h("p", h("strong", prose(advice.message))),
      ),
      notes(unsaid),
      advice.outcome && outcome(active, { ...advice.outcome, limit: advice.limit }, advice.set),
    );
  }
  const save = async () => {
    await put(url`/models/${name}/settings`, { levers: rows.read() });
    toast(`The levers of ${name} are kept.`);
  };
  const aims = [
    ["", "The least change"],
    ["spare", "The least of the first tag"],
  ];
  const limit = input("limit", { placeholder: active.limit == null ? null : exact(active.limit) });
  const content = form(
    { submit: "Advise", onSubmit, beside: [rows.more, isAdmin() && action("Keep these levers", save)] },
    rows.list,
    fields(field("Find", select("aim", aims)), field(titled("Limit", active.unit), limit)),
  );
  return panel("How to keep under the limit", { note: MOVE }, content, result);
}

function outcome(version, answer, set) {
  const decimals = decimalsOf(version);
  const estimate = (title, each) => [
    title,
    quantity(version, each.value),
    [each.lower != null && span(each.lower, each.upper, decimals), each.quality].filter(Boolean).join(" · "),
  ];
  if (answer.before.value == null && answer.value == null) return null;
  const change = answer.change == null ? NONE : withUnit(signed(answer.change, decimals), answer.unit);
  return [
    figures(
      estimate("Before", answer.before),
      estimate("After one window", answer),
      answer.settled && estimate("Once settled", answer.settled),
      !version.labels && ["Change", change, span(answer.change_lower, answer.change_upper, decimals)],
    ),
    answer.reasons.length > 0 && h("ul.reasons", answer.reasons.map(reason)),
    !version.labels &&
      answer.curves.map((curve) => curvePlot(version, answer, curve, Number(set[curve.tag]))),
    !version.labels &&
      answer.curves.length > 0 &&
      legend(
        ["line", "Estimate"],
        ["dotted", "Not good"],
        ["band", "Interval"],
        answer.limit != null && ["dashed", "Limit"],
      ),
  ];
}

function curvePlot(version, answer, { tag, present, at, value, lower, upper, quality }, held) {
  const decimals = decimalsOf(version);
  const bounded = at.map((_, index) => index).filter((index) => lower[index] != null);
  const outline = [
    ...bounded.map((i) => [at[i], upper[i]]),
    ...bounded.reverse().map((i) => [at[i], lower[i]]),
  ];
  const mark = (x, y, text, symbol) =>
    x != null && {
      x: [x],
      y: [y],
      ...dots("ink", { size: 10, symbol }),
      mode: "markers+text",
      text: [text],
      textposition: symbol === "circle" ? "top center" : "bottom center",
      textfont: { color: colour("ink") },
      cliponaxis: false,
    };
  const hover = at.map((x, i) => [
    `${tag}: ${exact(x, 4)}`,
    fixed(value[i], decimals),
    span(lower[i], upper[i], decimals),
  ]);
  const traces = [
    {
      x: outline.map(([x]) => x),
      y: outline.map(([, y]) => y),
      mode: "none",
      fill: "toself",
      fillcolor: colour("band"),
    },
    { x: at, y: value, ...line("trace", { dash: "dot" }), hover },
    { x: at, y: value.map((y, i) => (quality[i] === "good" ? y : null)), ...line() },
    mark(present, answer.before.value, "Before", "circle-open"),
    mark(held, answer.value, "After", "circle"),
  ];
  return plot(`The estimate along ${tag}`, { height: 260 }).draw(traces, {
    x: { title: titled(tag, unitOf(version, tag)) },
    y: { title: titled(version.target, version.unit) },
    shapes: answer.limit == null ? [] : [level(answer.limit)],
  });
}
