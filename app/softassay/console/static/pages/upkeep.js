// How a sensor follows the lab, and the backtests that show which way suits it.
import { get, post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, count } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { POLICIES, biasRow, driftNotice } from "../parts/drift.js";
import { audited, field, fields, form, input } from "../parts/forms.js";
import { empty, later, panel } from "../parts/layout.js";
import {
  backtestAddress,
  loadModel,
  modelHeading,
  outOfService,
  saveSettings,
  statusBadge,
} from "../parts/model.js";
import { column, paged, table } from "../parts/tables.js";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { model, active } = loaded;
  if (!active) return [modelHeading(loaded, "/upkeep"), outOfService(name)];

  const policy = later(async () => {
    const feedback = await get(url`/models/${name}/feedback`, { line: active.line });
    return [
      driftNotice(feedback),
      panel("Following the lab", {}, autoRow(model, active.line), biasRow(active, feedback.bias)),
    ];
  });
  const note = "The log and assays of this version, replayed forward in time under each policy.";
  const backtests = active.dataset
    ? [
        isAdmin() && startForm(active),
        paged((paging) => get("/backtests", { ...paging, dataset: active.dataset }), listing, 10),
      ]
    : empty("This version was imported without its log.");
  return [modelHeading(loaded, "/upkeep"), policy, panel("Backtests", { note }, backtests)];
}

function autoRow({ name, settings }, line) {
  const isOn = settings.upkeep === "auto";
  const state = isOn
    ? "On: each accepted assay leads to a new version, which goes into service by itself."
    : "Off: the version in service stays until you promote another.";
  const button = audited(isOn ? "Switch off" : "Switch on", {
    title: `Switch automatic upkeep ${isOn ? "off" : "on"}?`,
    consequence: isOn
      ? "The version in service stays."
      : "New versions go into service without anyone's approval, if they pass the guards of a promotion. A rollback ends this.",
    run: (reason) => saveSettings(name, { upkeep: isOn ? "fixed" : "auto" }, reason),
  });
  const title = line ? "Automatic upkeep, of all lines" : "Automatic upkeep";
  return h("div.setting", h("p", h("strong", title), h("span.muted", state)), button);
}

function startForm({ name, dataset, recipe }) {
  const onSubmit = async (values) =>
    go(backtestAddress((await post("/backtests", { ...recipe, name, dataset, ...values })).id));
  return form(
    { submit: "Start a backtest", onSubmit },
    fields(
      field(
        "The lab's delay",
        input("lab_delay", { required: true }),
        "From the end of sampling to the result, such as 14d or 8h.",
      ),
      field(
        "Assays before scoring",
        input("first", { inputmode: "numeric", placeholder: "40" }),
        "For the first fit. By default 40, and at most half.",
      ),
    ),
  );
}

function listing({ items }) {
  if (!items.length) return empty("There is none yet.");
  const columns = [
    column("Started", (each) => h("a", { href: backtestAddress(each.id) }, dateTime(each.created)), "tight"),
    column("State", (each) => statusBadge(each.status), "tight"),
    column("The lab's delay", (each) => each.lab_delay, "tight"),
    column("Scored", (each) => (each.scored ? count(each.scored, "assay") : NONE), "tight"),
    column("Recommended", (each) => POLICIES[each.recommended] ?? NONE),
  ];
  return table("Backtests", columns, items);
}
