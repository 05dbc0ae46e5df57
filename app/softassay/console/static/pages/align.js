// Make a training set from a process log and the lab's assays.
import { getAll, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import { field, fields, form, input, select } from "../parts/forms.js";
import { disclosure, empty, heading, link, panel } from "../parts/layout.js";
import { datasetAddress } from "../parts/model.js";
import { optionInWords } from "../parts/reading.js";

const RESULT = /^teq$|dioxin|dxn|pcdd|^(result|value)\b/i;
const NO_RESULT =
  /(^|[\W_])(id|no|nr|number|line|lo[dq]|limit|lower|upper)([\W_]|$)|^(sample|run|batch|o[2₂])\b/i;

const namesOf = (dataset, ...kinds) =>
  dataset.columns.filter((each) => kinds.includes(each.kind)).map((each) => [each.name]);

export async function render(query) {
  const datasets = (await getAll("/datasets")).filter((each) => !each.window && namesOf(each, "time").length);
  const title = heading("Align a log with assays", {
    back: ["#/data", "Data"],
    detail: "Each assay gets one row, with every tag's mean over the time in which it was sampled.",
  });
  if (!isAdmin()) return [title, empty("This needs an admin key.")];
  const guess = firstGuess(datasets, query.with);
  if (!guess) return [title, needsUploads()];
  const [log, lab] = guess;

  function side(name, label, chosen, build) {
    const content = h("div.stack", build(chosen));
    const options = datasets.map((each) => [each.id, `${each.name} (${count(each.rows, "row")})`]);
    const onchange = ({ target }) => fill(content, build(datasets.find((each) => each.id === target.value)));
    return [field(label, select(name, options, chosen.id, { onchange })), content];
  }

  async function onSubmit({ coverage, ...values }) {
    const request = {
      ...values,
      min_coverage: Number(coverage),
      delays: pairsIn(element, "delays"),
      derived: pairsIn(element, "derived"),
    };
    go(datasetAddress((await post("/datasets/align", request).catch(aboutUpload)).id));
  }

  const element = form(
    { submit: "Align", onSubmit },
    h(
      "div.columns",
      panel("Lab results", {}, side("assays", "Assays", lab, labFields)),
      panel("Process log", {}, side("process", "Log", log, logFields)),
    ),
  );
  return [title, element];
}

/** A remedy that this form lacks is an option of the upload, which is corrected on the log's own page. */
function aboutUpload(error) {
  if (error.code === "mixed_rows") {
    const spell = error.worded.bind(error);
    error.worded = (own) =>
      `${spell((name, value) => (name === "line" ? own(name, value) : optionInWords(name, value)))} ` +
      "To correct the upload, open the log under Data and press “Correct…”.";
  }
  throw error;
}

const needsUploads = () =>
  empty(
    "This needs two uploads with a time column: the process log and the lab's results.",
    link("#/data", "Upload data", "primary"),
  );

/** The dataset we came from and another file uploaded nearest to it in time, of which the longer is the log. */
function firstGuess(datasets, id) {
  const extended = new Set(datasets.flatMap((each) => each.ancestors));
  const first = datasets.find((each) => each.id === id) ?? datasets[0];
  const origin = (each) => each.ancestors[0] ?? each.id;
  const names = (each) => each.columns.map(({ name }) => name).join();
  const isOther = (each) => origin(each) !== origin(first) && names(each) !== names(first);
  const apart = (each) => Math.abs(Date.parse(each.created) - Date.parse(first.created));
  // A log has many times the rows of its lab sheet.
  const isAlike = (each) => Math.max(each.rows, first.rows) < 5 * Math.min(each.rows, first.rows);
  const [second] = datasets
    .filter((each) => !extended.has(each.id) && isOther(each))
    .sort((a, b) => isAlike(a) - isAlike(b) || apart(a) - apart(b));
  return second && [first, second].sort((a, b) => b.rows - a.rows);
}

/** The likeliest column of results: by its name, then by its unit, then the last that numbers nothing. */
function likelyResult({ columns }) {
  const numbers = columns.filter((each) => each.kind === "number" && !NO_RESULT.test(each.name));
  return (
    numbers.find((each) => RESULT.test(each.name)) ??
    numbers.find((each) => /^[fpnµμu]g/.test(each.unit)) ??
    numbers.at(-1)
  )?.name;
}

/** Rows of a name and a text, such as a tag and its delay. `build` gives a row's two controls. */
function pairs(name, add, build) {
  const rows = h("div.stack");
  const onclick = () => {
    const row = h(
      "div.inline",
      build(),
      h("button", { type: "button", onclick: () => row.remove() }, "Remove"),
    );
    rows.append(row);
    row.firstChild.focus();
  };
  return h(
    "div.stack",
    { "data-pairs": name },
    rows,
    h("div.actions", h("button", { type: "button", onclick }, add)),
  );
}

function pairsIn(element, name) {
  const found = new Map();
  for (const row of element.querySelectorAll(`[data-pairs=${name}] .inline`)) {
    const [first, second] = row.children;
    if (found.has(first.value)) throw new Error(`“${first.value}” stands in two rows. Remove one of them.`);
    found.set(first.value, second.value.trim());
  }
  return found.size ? Object.fromEntries(found) : undefined;
}

function labFields(dataset) {
  const times = namesOf(dataset, "time");
  const period = h("div");
  const EDGES = { start: "Start of sampling", end: "End of sampling" };
  const edge = (name) =>
    field(EDGES[name], select(name, times, times[name === "end" ? Math.min(1, times.length - 1) : 0][0]));
  const length = () =>
    field("Length of sampling", input("window", { required: true }), "With a unit: 6h, 30m.");
  const controls = {
    columns: () => [edge("start"), edge("end")],
    end: () => [length(), edge("end")],
    start: () => [length(), edge("start")],
  };
  const show = (mode) => fill(period, fields(controls[mode]()));
  const modes = [
    times.length > 1 && ["columns", "Two columns give its start and end"],
    ["end", "A fixed length, up to the assay's time"],
    ["start", "A fixed length, from the assay's time on"],
  ].filter(Boolean);
  // A date alone stands for its midnight, and sampling took place after that.
  const isDated = times.length === 1 && dataset.conventions.dates_only.includes(times[0][0]);
  const mode = isDated ? "start" : modes[0][0];
  show(mode);
  const targets = [...namesOf(dataset, "number"), ...namesOf(dataset, "category")];
  return [
    field(
      "Result",
      select("target", targets, likelyResult(dataset)),
      "The column that the sensor is to estimate.",
    ),
    field(
      "Sampling period",
      select(null, modes, mode, { onchange: ({ target }) => show(target.value) }),
      isDated && "The sheet gives only dates. A length of 1d takes the whole of each day.",
    ),
    period,
  ];
}

function logFields(dataset) {
  const times = namesOf(dataset, "time");
  const tags = namesOf(dataset, "number", "category");
  const delay = () => [
    select(null, tags, null, { "aria-label": "Delayed tag" }),
    input(null, { placeholder: "20m", required: true, "aria-label": "Delay" }),
  ];
  const formula = () => [
    input(null, { placeholder: "cold", required: true, "aria-label": "Name of the derived tag" }),
    input(null, { placeholder: "furnace_temp < 850", required: true, "aria-label": "Formula" }),
  ];
  return [
    times.length > 1 && field("Time column", select("time", times)),
    field(
      "The plant runs when",
      input("running", { placeholder: "Always" }),
      "Such as steam_flow > 20. Other times count as gaps.",
    ),
    disclosure(
      "Several lines, derived tags and long samplers",
      fields(
        field("Column of lines", select("line", [["", "One line"], ...tags]), "The lab sheet has it too."),
        field(
          "Flue gas flow",
          select("flow", [["", "Not known"], ...namesOf(dataset, "number")]),
          "It weighs the hours of a long assay.",
        ),
        field("Window of live estimates", input("live_window", { placeholder: "From the assays" })),
      ),
      pairs("derived", "Add a derived tag", formula),
    ),
    disclosure(
      "Delays and gaps",
      pairs("delays", "Add a known delay", delay),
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
