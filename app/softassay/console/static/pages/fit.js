// Choose the rows, the target and the tags, and start a fit.
import { get, getAll, post } from "../lib/api.js";
import { fill, h, tagName } from "../lib/dom.js";
import { NONE, count, percent, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { field, fields, form, input, select } from "../parts/forms.js";
import { columns, disclosure, empty, heading, link, panel } from "../parts/layout.js";
import { alignedTarget, jobAddress, statusBadge } from "../parts/model.js";
import { column, numeric, paged, table, tagTable } from "../parts/tables.js";

export async function render(query) {
  if (!isAdmin()) return [heading("Fits", { detail: "Starting one needs an admin key." }), recentFits()];
  const [datasets, models] = await Promise.all([getAll("/datasets"), getAll("/models")]);
  const title = heading("Fit a sensor", {
    detail: "The fit runs in the background, and is scored on rows that it has not seen.",
  });
  if (!datasets.length)
    return [title, empty("There is nothing to fit on yet.", link("#/data", "Upload data", "primary"))];

  let dataset =
    datasets.find((each) => each.id === query.dataset) ?? datasets.find((each) => each.window) ?? datasets[0];
  const unticked = new Set();
  const [targetField, groupField, tagList] = [h("div"), h("div"), h("div")];
  const unit = input("unit", { maxlength: 100 });

  function showTags(target) {
    unit.placeholder = dataset.columns.find((each) => each.name === target)?.unit ?? "";
    fill(tagList, tagPicker(dataset, target, unticked));
  }

  function showDataset() {
    const names = dataset.columns.filter((each) => each.kind !== "time").map((each) => each.name);
    const target = names.includes(query.target) ? query.target : alignedTarget(dataset);
    const options = names.map((name) => [name]);
    const onchange = (event) => showTags(event.target.value);
    fill(
      targetField,
      field(
        "Target",
        select("target", [["", "Choose a column"], ...options], target, { required: true, onchange }),
        "The column to estimate.",
      ),
    );
    fill(
      groupField,
      field(
        "Keep together by",
        select("group", [["", "Nothing"], ...options]),
        "A run or batch, whose rows validation must not split.",
      ),
    );
    showTags(target);
  }

  async function onSubmit({ preset, limit, ...values }) {
    const options = { preset };
    const version = await post("/models", {
      ...values,
      limit: typedNumber(limit),
      exclude: [...unticked].filter((name) => name !== values.target),
      options,
    });
    go(jobAddress(version.job));
  }

  const onDataset = ({ target }) => {
    dataset = datasets.find((each) => each.id === target.value);
    unticked.clear();
    showDataset();
  };
  showDataset();
  const settings = panel(
    "What to estimate",
    {},
    field(
      "Dataset",
      select(
        "dataset",
        datasets.map((each) => [each.id, `${each.name} (${count(each.rows, "row")})`]),
        dataset.id,
        { onchange: onDataset },
      ),
    ),
    targetField,
    field(
      "Name",
      input("name", { value: query.name, list: "models", placeholder: "From the target" }),
      "What the DCS asks for. A name in use gets a new version, which serves once you promote it.",
    ),
    h(
      "datalist",
      { id: "models" },
      models.map(({ name }) => h("option", { value: name })),
    ),
    fields(
      field(
        "Limit",
        input("limit", { inputmode: "decimal", value: query.limit }),
        "Optional, in the target's unit.",
      ),
      field("Unit", unit),
    ),
    disclosure("Method and validation", methodFields(groupField)),
  );
  const note =
    "Untick a tag to keep it out. The fit also leaves out ids, constant tags and copies of the target, and says so.";
  return [
    title,
    form({ submit: "Start the fit", onSubmit }, columns(settings, panel("Tags", { note }, tagList))),
    recentFits(),
  ];
}

function methodFields(groupField) {
  return fields(
    field(
      "Task",
      select("task", [
        ["", "From the target"],
        ["regression", "Estimate a number"],
        ["classification", "Choose a label"],
      ]),
      "With a limit, the labels are over and under.",
    ),
    field(
      "Method",
      select("method", [
        ["", "Best for the task"],
        ["amlsen-lssvm", "AMLSEN-LSSVM"],
        ["pls-ols", "PLS-OLS"],
      ]),
    ),
    field(
      "Preset",
      select("preset", [
        ["", "Default"],
        ["paper", "As published"],
      ]),
    ),
    field(
      "Interval",
      select(
        "level",
        [
          ["0.8", "80%"],
          ["0.9", "90%"],
          ["0.95", "95%"],
          ["0.99", "99%"],
        ],
        "0.9",
      ),
      "The share of assays that it should cover.",
    ),
    groupField,
  );
}

function tagPicker(dataset, target, unticked) {
  const isInput = ({ name, kind }) =>
    kind !== "time" && name !== target && (!dataset.window || Object.hasOwn(dataset.window.tags, name));
  const tags = dataset.columns.filter(isInput);
  const tally = h("span.muted", { role: "status" });
  const recount = () =>
    fill(tally, `${tags.filter(({ name }) => !unticked.has(name)).length} of ${tags.length} ticked`);
  const tick = (some, checked) => {
    for (const { name } of some) {
      boxes.get(name).checked = checked;
      unticked[checked ? "delete" : "add"](name);
    }
    recount();
  };
  const box = (tag) =>
    h("input", {
      type: "checkbox",
      checked: !unticked.has(tag.name),
      onchange: (event) => tick([tag], event.target.checked),
    });
  const boxes = new Map(tags.map((tag) => [tag.name, box(tag)]));
  const all = (text, checked) =>
    h("button", { type: "button", onclick: () => tick(element.shown(), checked) }, text);
  const element = tagTable(
    "Tags",
    [
      column("Tag", ({ name }) => h("label.check", boxes.get(name), tagName(name)), "name"),
      tags.some((tag) => tag.unit) && column("Unit", (tag) => tag.unit, "tight"),
      numeric("Gaps", ({ missing }) => (missing ? percent(missing / dataset.rows, 1) : NONE)),
    ],
    tags,
    (tag) => tag.name,
    { tools: [all("All", true), all("None", false), tally] },
  );
  recount();
  return element;
}

function recentFits() {
  return panel(
    "Recent fits",
    {},
    paged((paging) => get("/jobs", paging), jobsTable, 5),
  );
}

function jobsTable({ items }) {
  if (!items.length) return empty("Nothing has been fitted yet.");
  const name = (job) => h("a", { href: jobAddress(job.id) }, `${job.model}, version ${job.version}`);
  const started = column("Asked for", (job) => dateTime(job.created), "tight");
  return table(
    "Recent fits",
    [column("Fit", name, "name"), column("State", (job) => statusBadge(job.status), "tight"), started],
    items,
  );
}
