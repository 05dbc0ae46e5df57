// Make a training set from a process log and the lab's assays.
import { getAll, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import { field, fields, form, input, select } from "../parts/forms.js";
import { disclosure, empty, heading, link, panel } from "../parts/layout.js";
import { datasetAddress } from "../parts/model.js";

const OPERATORS = [">", ">=", "<", "<=", "==", "!="];

const namesOf = (dataset, ...kinds) =>
  dataset.columns.filter((each) => kinds.includes(each.kind)).map((each) => [each.name]);

export async function render(query) {
  const datasets = (await getAll("/datasets")).filter((each) => !each.window && namesOf(each, "time").length);
  const title = heading("Align a log with assays", {
    back: ["#/data", "Data"],
    detail: "Each assay gets one row, with every tag's mean over the time in which it was sampled.",
  });
  if (!isAdmin()) return [title, empty("This needs an admin key.")];
  if (datasets.length < 2) {
    return [
      title,
      empty(
        "This needs two uploads with a time column: the process log and the lab's results.",
        link("#/data", "Upload data", "primary"),
      ),
    ];
  }
  // A first guess: the dataset we came from and the one uploaded nearest to it in time, of which the longer is the log.
  const first = datasets.find((each) => each.id === query.with) ?? datasets[0];
  const apart = (each) => Math.abs(Date.parse(each.created) - Date.parse(first.created));
  const [second] = datasets.filter((each) => each !== first).sort((a, b) => apart(a) - apart(b));
  const [log, lab] = [first, second].sort((a, b) => b.rows - a.rows);
  const delays = h("div.stack");

  function side(name, label, chosen, build) {
    const content = h("div.stack", build(chosen));
    const options = datasets.map((each) => [each.id, `${each.name} (${count(each.rows, "row")})`]);
    const onchange = ({ target }) => fill(content, build(datasets.find((each) => each.id === target.value)));
    return [field(label, select(name, options, chosen.id, { onchange })), content];
  }

  async function onSubmit({ tag, operator, value, coverage, ...values }) {
    // A text tag's state stays as it was typed: "01" is not 1.
    const { columns } = datasets.find((each) => each.id === values.process);
    const isNumber = columns.some((each) => each.name === tag && each.kind === "number");
    const number = Number(typedNumber(value));
    const running = tag && { tag, operator, value: isNumber && Number.isFinite(number) ? number : value };
    const pairs = [...delays.children].map((row) => [
      row.querySelector("select").value,
      row.querySelector("input").value.trim(),
    ]);
    const request = {
      ...values,
      running,
      min_coverage: Number(coverage),
      delays: Object.fromEntries(pairs.filter(([, delay]) => delay)),
    };
    go(datasetAddress((await post("/datasets/align", request)).id));
  }

  return [
    title,
    form(
      { submit: "Align", onSubmit },
      h(
        "div.columns",
        panel("Lab results", {}, side("assays", "Assays", lab, labFields)),
        panel(
          "Process log",
          {},
          side("process", "Log", log, (dataset) => logFields(dataset, delays)),
        ),
      ),
    ),
  ];
}

function labFields(dataset) {
  const times = namesOf(dataset, "time");
  const period = h("div");
  const show = (mode) =>
    fill(
      period,
      mode === "columns"
        ? fields(
            field("Start of sampling", select("start", times)),
            field("End of sampling", select("end", times, times[1][0])),
          )
        : field(
            "Length of sampling",
            input("window", { required: true }),
            "It ends at the assay's time. Write it with a unit: 6h, 30m.",
          ),
    );
  const modes = [
    ["columns", "Two columns give its start and end"],
    ["window", "A fixed length"],
  ];
  show(times.length > 1 ? "columns" : "window");
  return [
    field(
      "Result",
      select("target", [...namesOf(dataset, "number"), ...namesOf(dataset, "category")]),
      "The column that the sensor is to estimate.",
    ),
    times.length > 1 &&
      field(
        "Sampling period",
        select(null, modes, "columns", { onchange: ({ target }) => show(target.value) }),
      ),
    period,
  ];
}

function logFields(dataset, delays) {
  const times = namesOf(dataset, "time");
  const tags = namesOf(dataset, "number", "category");
  const operator = select("operator", OPERATORS, ">", { disabled: true, "aria-label": "Comparison" });
  const value = input("value", { disabled: true, required: true, "aria-label": "Value" });
  const onchange = ({ target }) => (operator.disabled = value.disabled = !target.value);
  const addDelay = () => {
    const row = h(
      "div.inline",
      select(null, tags, null, { "aria-label": "Delayed tag" }),
      input(null, { placeholder: "20m", "aria-label": "Delay" }),
      h("button", { type: "button", onclick: () => row.remove() }, "Remove"),
    );
    delays.append(row);
    row.firstChild.focus();
  };
  delays.replaceChildren();
  return [
    times.length > 1 && field("Time column", select("time", times)),
    h(
      "div.inline",
      field("The plant runs when", select("tag", [["", "Always"], ...tags], "", { onchange })),
      operator,
      value,
    ),
    disclosure(
      "Delays and gaps",
      delays,
      h("div.actions", h("button", { type: "button", onclick: addDelay }, "Add a known delay")),
      fields(
        field(
          "A reading holds for",
          input("max_hold", { placeholder: "From the log" }),
          "When no other follows.",
        ),
        field(
          "Least coverage",
          select(
            "coverage",
            [
              ["0.25", "25%"],
              ["0.5", "50%"],
              ["0.75", "75%"],
              ["0.9", "90%"],
            ],
            "0.5",
          ),
          "Of a window, for a tag's mean to count.",
        ),
      ),
    ),
  ];
}
