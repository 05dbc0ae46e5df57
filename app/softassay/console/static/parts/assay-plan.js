// A plan of assays: the states to wait for, and where they lie in the plant's running.
import { get, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { NONE, count, exact, percent, titled } from "../lib/format.js";
import { colour, dots, legend, plot } from "../lib/plot.js";
import { dateTime } from "../lib/time.js";
import { field, fields, form, input, select } from "./forms.js";
import { badge, disclosure, notes, notice } from "./layout.js";
import { column, numeric, table } from "./tables.js";

/** An element with `show(plan)`, which keeps the plot's axes where it can. */
export function assayPlan() {
  const [present, list, axes, key] = [h("div"), h("div.stack"), h("div"), h("div")];
  const chart = plot("The plant's running, its assays and the planned ones, by two tags");
  const element = h("div.stack", present, list, axes, chart, key);
  let [last, chosen] = [null, []];

  element.show = (plan) => {
    last = plan;
    const tags = plan.scatter.map((each) => each.tag);
    if (!chosen.length || !chosen.every((tag) => tags.includes(tag))) chosen = [tags[0], tags[1] ?? tags[0]];
    const chooser = (label, at) => {
      const onchange = ({ target }) => {
        chosen[at] = target.value;
        draw(chart, last, chosen);
      };
      return field(label, select(null, tags, chosen[at], { onchange }));
    };
    fill(present, plan.now && notice(plan.now.worth_it ? "warning" : "quiet", h("p", plan.now.message)));
    fill(list, listing(plan), notes([basis(plan), ...plan.notes]));
    if (!axes.contains(document.activeElement)) fill(axes, fields(chooser("Across", 0), chooser("Up", 1)));
    const entries = [["dot", "Running"], plan.assays > 0 && ["assay", "Assayed"], ["ring", "Planned"]];
    fill(key, legend(...entries));
    draw(chart, plan, chosen);
    return element;
  };
  element.forgetNow = () => {
    const [items, scatter] = [last.items, last.scatter].map((all) =>
      all.map((each) => ({ ...each, now: null })),
    );
    element.show({ ...last, items, scatter, now: null });
  };
  return element;
}

const basis = ({ windows, assays, dataset }) =>
  `Chosen from ${count(windows, "window")} of ${dataset ? "the dataset" : "the stored readings"}, allowing for ${count(assays, "assay")}.`;

function listing({ items }) {
  const ranked = items.map((each, at) => ({ ...each, rank: at + 1 }));
  const columns = [
    column("Wait for", (each) => `${each.rank}. ${each.description}`, "name"),
    items.some((each) => each.now != null) &&
      column("Now", (each) => (each.now ? badge("warning", "Yes") : each.now == null ? NONE : "No"), "tight"),
    column("As it was", (each) => (each.start ? dateTime(each.start) : `Row ${each.row}`), "tight"),
    numeric("Variance removed", (each) => percent(each.gain, 1)),
  ];
  return table("Planned assays", columns, ranked, { marked: (each) => each.now });
}

function draw(chart, { items, scatter }, chosen) {
  const [x, y] = chosen.map((tag) => scatter.find((each) => each.tag === tag));
  const labelled = (text) => ({ mode: "markers+text", text, textposition: "top center", cliponaxis: false });
  const planned = {
    x: items.map((each) => each.inputs[x.tag]),
    y: items.map((each) => each.inputs[y.tag]),
    ...dots("ink", { symbol: "circle-open", size: 13, line: { width: 2 } }),
    ...labelled(items.map((_, at) => String(at + 1))),
    textfont: { color: colour("ink") },
    hover: items.map((each) => each.description.split(/[,;] /)),
  };
  const now = x.now != null &&
    y.now != null && {
      x: [x.now],
      y: [y.now],
      ...dots("focus", { symbol: "x", size: 12 }),
      ...labelled(["Now"]),
      textfont: { color: colour("focus") },
      hover: [[x, y].map((each) => `${each.tag}: ${exact(each.now, 4)}`)],
    };
  // A text tag's values are the user's own, and plotly would read them as HTML: they go in as positions.
  const traces = [
    { x: x.running, y: y.running, ...dots("trace", { size: 4, opacity: 0.35 }) },
    { x: x.assayed, y: y.assayed, ...dots("ink", { symbol: "diamond" }) },
    planned,
    now,
  ].filter(Boolean);
  const axis = (side, { tag, unit }) => {
    const labels = [
      ...new Set(traces.flatMap((each) => each[side]).filter((v) => typeof v === "string")),
    ].sort();
    if (!labels.length) return { title: titled(tag, unit) };
    for (const each of traces) each[side] = each[side].map((v) => (v == null ? null : labels.indexOf(v)));
    return { title: tag, labels };
  };
  chart.draw(traces, { x: axis("x", x), y: axis("y", y) });
}

/** For a dataset's page: a plan before any assay exists. */
export function firstPlan({ id, columns }) {
  const clocks = columns.filter((each) => each.kind === "time").map((each) => each.name);
  const others = columns.map((each) => each.name).filter((name) => !clocks.includes(name));
  const isLog = clocks.length > 0;
  const [shown, place] = [assayPlan(), h("div")];
  const onSubmit = async (values) =>
    fill(place, shown.show(await get(url`/datasets/${id}/next-assays`, { ...values, scatter: true })));
  const controls = fields(
    field("Assays", select("count", [5, 10, 20, 40], 10)),
    isLog && [
      field(
        "Length of sampling",
        input("window", { value: "6h" }),
        "Such as 6h. Leave it empty to pick rows.",
      ),
      field("Running when", input("running"), "Optional, such as steam_flow > 20."),
      field("Column of lines", select("line", [["", "None"], ...others])),
      field("Line", input("on_line"), "For a log of several lines."),
      clocks.length > 1 && field("Time column", select("time", clocks)),
    ],
  );
  return disclosure("Plan the first assays", form({ submit: "Plan", onSubmit }, controls), place);
}
