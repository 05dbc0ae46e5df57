// The overview: every sensor in service, then the models that are not.
import { get, getAll } from "../lib/api.js";
import { fill, h, patch } from "../lib/dom.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { every } from "../lib/visit.js";
import { watch } from "../lib/watch.js";
import { NEWS_SECONDS, newsNotice } from "../parts/news.js";
import { faceplate } from "../parts/faceplate.js";
import { importButton } from "../parts/import.js";
import { empty, heading, link, loading, notice, panel } from "../parts/layout.js";
import { modelAddress, onLine, provenance, sensorTitle, versionPath } from "../parts/model.js";
import { sparkline } from "../parts/sparkline.js";
import { column, table } from "../parts/tables.js";

export async function render() {
  let models = await getAll("/models");
  const list = h("div.stack", loading());
  const idle = h("div");
  let cards = new Map();
  let shownKeys;

  function onAnswer(estimates) {
    const keys = estimates.map(({ model, version, line, limit }) =>
      JSON.stringify([model, version, line, limit]),
    );
    if (keys.join() !== shownKeys) {
      shownKeys = keys.join();
      cards = new Map(keys.map((key, at) => [key, cards.get(key) ?? card(estimates[at])]));
      const resting = models.filter(({ name }) => !estimates.some(({ model }) => model === name));
      fill(list, cards.size ? [...cards.values()] : welcome(models));
      fill(idle, resting.length > 0 && idlePanel(resting));
    }
    keys.forEach((key, at) => cards.get(key).show(estimates[at]));
  }

  function onLost(message, lastAnswered) {
    cards.forEach((each) => each.lose(message, lastAnswered));
    if (!cards.size) {
      shownKeys = undefined;
      fill(list, notice("alarm", message));
    }
  }

  async function refresh() {
    const latest = await getAll("/models");
    if (JSON.stringify(latest) !== JSON.stringify(models)) [models, shownKeys] = [latest, undefined];
    for (const each of cards.values()) await each.refresh();
  }

  watch("/sensors", {}, onAnswer, onLost);
  every(NEWS_SECONDS, refresh, { now: false });
  return [
    heading("Sensors", {
      actions: isAdmin() && models.length > 0 && [importButton(), link("#/fit", "Fit a sensor")],
    }),
    list,
    idle,
  ];
}

function card({ model, version: number, line, limit }) {
  const name = sensorTitle(model, line);
  const plate = faceplate();
  const about = h("p.muted");
  const trend = h("div.sparkline");
  const news = h("div.news");
  const title = h("header", h("h2", h("a", { href: modelAddress(model, "", { line }) }, name)), about);
  const element = h("article.panel.sensor", { "aria-label": name }, title, plate, trend, news);
  let version, latest, asking;

  async function loadVersion() {
    version = onLine(await get(versionPath(model, number)), line, limit);
    fill(about, provenance(version));
    if (latest) plate.show(latest, version);
    await element.refresh().catch(() => {});
  }

  element.show = (estimate) => {
    latest = estimate;
    if (version) plate.show(estimate, version);
    else
      asking ??= loadVersion()
        .catch((error) => plate.lose(error.message))
        .finally(() => (asking = null));
  };
  element.lose = (...why) => {
    latest = null;
    plate.lose(...why);
  };
  element.refresh = async () => {
    if (!version) return;
    fill(trend, await sparkline(version).catch(() => h("p.blank", "The trend is not available")));
    patch(news, await newsNotice(version));
  };
  return element;
}

function welcome(models) {
  if (!isAdmin()) return empty("No sensor is in service.");
  if (models.length)
    return empty("No sensor is in service. Open a model below and promote one of its versions.");
  const step = (title, text) => h("li", h("strong", title), h("span.muted", text));
  return panel(
    "No sensors yet",
    { note: "A sensor estimates a lab result from the plant's tags. It takes three steps." },
    h(
      "ol.steps",
      step("Bring the data", "Drop the historian's export and the lab's sheet, just as they are."),
      step("Align them", "Each assay gets the tags' means over the hours in which it was sampled."),
      step("Fit", "See how it does on assays that it has not seen. Then point the DCS at it."),
    ),
    h("div.actions", link("#/data", "Upload data", "primary"), importButton()),
  );
}

function idlePanel(models) {
  const columns = [
    column("Model", ({ name }) => h("a", { href: modelAddress(name, "/versions") }, name), "name"),
    column("Latest version", (model) => model.latest_version ?? "None"),
    column("Created", (model) => dateTime(model.created), "tight"),
  ];
  return panel("Not in service", {}, table("Models not in service", columns, models));
}
