// Choose the rows, the target and the tags, and start a fit.
import { get, getAll, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, exact, typedNumber } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { field, fields, form, input, select, setOptions } from "../parts/forms.js";
import { columns, disclosure, empty, heading, link, notice, panel } from "../parts/layout.js";
import { alignedTarget, backtestAddress, jobAddress, statusBadge, versionPath } from "../parts/model.js";
import { column, paged, table } from "../parts/tables.js";
import { inputsOf, tagPicker } from "../parts/tag-picker.js";

const LEVELS = [0.8, 0.9, 0.95, 0.99];
const TAGS_NOTE =
  "Untick a tag to keep it out. The fit also leaves out ids, constant tags and copies of the target, and says so.";

/** `query.like` is the number of a version of `query.name`, whose whole recipe the form starts from. */
export async function render(query) {
  if (!isAdmin()) return [heading("Fits", { detail: "Starting one needs an admin key." }), recentFits()];
  const [datasets, models, like] = await Promise.all([
    getAll("/datasets"),
    getAll("/models"),
    query.like && get(versionPath(query.name, query.like)),
  ]);
  const title = heading("Fit a sensor", {
    detail: like
      ? `Filled in as for version ${like.version} of ${like.name}.`
      : "The fit runs in the background, and is scored on assays that it has not seen.",
  });
  if (!datasets.length)
    return [title, empty("There is nothing to fit on yet.", link("#/data", "Upload data", "primary"))];

  // A dataset that was asked for and is gone is never replaced by another without a word.
  const first =
    like || query.dataset
      ? datasets.find((each) => each.id === (like ? like.dataset : query.dataset))
      : (datasets.find((each) => each.window) ?? datasets[0]);
  return [
    title,
    !first && notice("warning", "The dataset for this fit is not on this service. Choose one."),
    fitForm(datasets, first, models, query.name, like?.recipe ?? { level: 0.9, exclude: [], options: {} }),
    recentFits(),
  ];
}

function fitForm(datasets, first, models, name, recipe) {
  let dataset = first;
  const unticked = new Set(recipe.exclude);
  const target = select("target", [], "", { required: true, onchange: showTarget });
  const [task, group] = [select("task", []), select("group", [])];
  const line = select("line", [], "", { onchange: showTarget });
  const limit = input("limit", {
    inputmode: "decimal",
    value: recipe.limit,
    oninput: () => showTasks(task.value),
  });
  const unit = input("unit", { maxlength: 100 });
  const tagList = h("div");
  const targetColumn = () => dataset?.columns.find((each) => each.name === target.value);
  const inputs = () =>
    dataset ? inputsOf(dataset, target.value).filter((tag) => tag.name !== line.value) : [];

  function showTasks(chosen) {
    const labels = limit.value.trim()
      ? "A label: over or under the limit"
      : "A label: one of the target's values";
    const number = targetColumn()?.kind === "category" ? [] : [["regression", "A number, with its interval"]];
    setOptions(task, [...number, ["classification", labels]], chosen);
  }

  function showTarget() {
    unit.placeholder = targetColumn()?.unit ?? "";
    showTasks(task.options.length > 1 && task.value);
    fill(tagList, dataset && tagPicker(inputs(), dataset.rows, unticked));
  }

  function showDataset(wanted) {
    const names = (dataset?.columns ?? []).filter((each) => each.kind !== "time").map((each) => [each.name]);
    const has = ([each]) => each === wanted.target;
    setOptions(
      target,
      [["", "Choose a column"], ...names],
      names.some(has) ? wanted.target : dataset && alignedTarget(dataset),
    );
    setOptions(
      line,
      [["", dataset?.window?.line ? "As it was aligned" : "None: there is one line"], ...names],
      wanted.line,
    );
    setOptions(group, [["", "Nothing"], ...names], wanted.group);
    if (recipe.features)
      inputs().forEach((tag) => recipe.features.includes(tag.name) || unticked.add(tag.name));
    showTarget();
  }

  function onDataset(event) {
    dataset = datasets.find((each) => each.id === event.target.value);
    showDataset({
      target: target.value || recipe.target,
      group: group.value || null,
      line: line.value || null,
    });
  }

  async function onSubmit({ preset, ...values }) {
    const names = inputs().map((tag) => tag.name);
    // Options that the form does not show belong to the method and the preset that they were given for.
    const isSame = values.method === recipe.method && preset === presetOf(recipe);
    const version = await post("/models", {
      ...values,
      limit: typedNumber(values.limit),
      features: recipe.features && names.filter((each) => !unticked.has(each)),
      exclude: names.filter(
        (each) => unticked.has(each) && (!recipe.features || recipe.exclude.includes(each)),
      ),
      options: isSame ? recipe.options : { preset },
    });
    go(jobAddress(version.job));
  }

  showDataset(recipe);
  showTasks(recipe.task);
  if (recipe.unit !== targetColumn()?.unit) unit.value = recipe.unit ?? "";
  const choices = datasets.map((each) => [each.id, `${each.name} (${count(each.rows, "row")})`]);
  const method = disclosure("Method and validation", methodFields(recipe, group));
  method.open = Boolean(recipe.method);
  const settings = panel(
    "What to estimate",
    {},
    field(
      "Dataset",
      select("dataset", first ? choices : [["", "Choose a dataset"], ...choices], first?.id, {
        required: true,
        onchange: onDataset,
      }),
    ),
    field("Target", target, "The column to estimate."),
    field(
      "Name",
      input("name", { value: name, list: "models", placeholder: "From the target" }),
      "What the DCS asks for. A name in use gets a new version, which serves once you promote it.",
    ),
    h(
      "datalist",
      { id: "models" },
      models.map((model) => h("option", { value: model.name })),
    ),
    fields(field("Limit", limit, "Optional, in the target's unit."), field("Unit", unit)),
    fields(
      field("The sensor gives", task),
      field("Line column", line, "If the assays come from sister lines."),
    ),
    method,
  );
  return form(
    { submit: "Start the fit", onSubmit },
    columns(settings, panel("Tags", { note: TAGS_NOTE }, tagList)),
  );
}

const presetOf = ({ options }) => (options.preset === "paper" ? "paper" : undefined);

function methodFields(recipe, group) {
  const methods = [
    ["", "Best for the task"],
    ["amlsen-lssvm", "AMLSEN-LSSVM"],
    ["pls-ols", "PLS-OLS"],
  ];
  const levels = [...new Set([...LEVELS, recipe.level])]
    .sort()
    .map((each) => [each, `${exact(100 * each)}%`]);
  const others = Object.entries(recipe.options).filter(([option]) => option !== "preset");
  const kept = others.map(
    ([option, value]) =>
      `${option === "lambda" ? "λ" : option.replaceAll("_", " ")} ${[value].flat().join(", ")}`,
  );
  return [
    fields(
      field("Method", select("method", methods, recipe.method)),
      field(
        "Preset",
        select(
          "preset",
          [
            ["", "Default"],
            ["paper", "As published"],
          ],
          presetOf(recipe),
        ),
      ),
      field("Interval", select("level", levels, recipe.level), "The share of assays that it should cover."),
      field("Keep together by", group, "A run or batch, whose rows validation must not split."),
    ),
    kept.length > 0 &&
      h("p.muted", `Also kept, unless you change the method or the preset: ${kept.join("; ")}.`),
  ];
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
  const name = (job) =>
    job.model
      ? h("a", { href: jobAddress(job.id) }, `${job.model}, version ${job.version}`)
      : h("a", { href: backtestAddress(job.id) }, "A backtest");
  const started = column("Asked for", (job) => dateTime(job.created));
  return table(
    "Recent fits",
    [column("Fit", name, "name"), column("State", (job) => statusBadge(job.status), "tight"), started],
    items,
  );
}
