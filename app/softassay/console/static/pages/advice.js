// What a change of tags would bring, the least move under the limit, and the assays to buy next.
import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { every } from "../lib/visit.js";
import { assayPlan } from "../parts/assay-plan.js";
import { field, fields, form, select } from "../parts/forms.js";
import { loading, panel } from "../parts/layout.js";
import { loadModel, modelHeading, outOfService } from "../parts/model.js";
import { movePanel, whatIfPanel } from "../parts/what-if.js";

const REFRESH_SECONDS = 60;
const NOTE = "The conditions in which an assay would teach this sensor most, the best first.";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  if (!loaded.active) return [modelHeading(loaded, "/advice"), outOfService(name)];
  return [
    modelHeading(loaded, "/advice"),
    whatIfPanel(loaded),
    !loaded.active.labels && movePanel(loaded),
    await planPanel(loaded),
  ];
}

async function planPanel({ model, line }) {
  const { items } = await get("/datasets");
  const sources = [
    ["", "The model's own log"],
    ["readings", "The stored readings"],
    ...items.map((each) => [`id:${each.id}`, each.name]),
  ];
  const shown = assayPlan();
  const place = h("div.stack", loading("Going through the plant's running…"));
  let query = { count: 5 };
  const load = async () =>
    shown.show(await get(url`/models/${model.name}/next-assays`, { ...query, line, scatter: true }));
  async function onSubmit({ count, dataset = "" }) {
    query = {
      count,
      dataset: dataset.startsWith("id:") ? dataset.slice(3) : null,
      readings: dataset === "readings" || null,
    };
    try {
      await load();
      place.replaceChildren(shown);
    } catch (error) {
      place.replaceChildren();
      throw error;
    }
  }
  const choices = form(
    { submit: "Plan again", kind: "plain", onSubmit },
    fields(field("Assays", select("count", [3, 5, 10, 20], 5)), field("From", select("dataset", sources))),
  );
  queueMicrotask(() => choices.dispatchEvent(new Event("submit")));
  // An old "now" would send someone to the stack for nothing.
  every(REFRESH_SECONDS, () => (shown.isConnected ? load().catch(shown.forgetNow) : null), { now: false });
  return panel("Which assay next", { note: NOTE }, place, choices);
}
