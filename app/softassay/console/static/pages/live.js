// A sensor in service: its value, its trend and the inputs behind it.
import { get, getAll, url, withQuery } from "../lib/api.js";
import { h, patch, tagName } from "../lib/dom.js";
import { decimalsOf, decimalsOfTag, fixed, percent, signed, span } from "../lib/format.js";
import { clock } from "../lib/time.js";
import { every, reload } from "../lib/visit.js";
import { watch } from "../lib/watch.js";
import { NEWS_SECONDS, newsNotice } from "../parts/news.js";
import { cartridgePanel } from "../parts/cartridge.js";
import { faceplate } from "../parts/faceplate.js";
import { action } from "../parts/forms.js";
import { disclosure, later, panel } from "../parts/layout.js";
import { followChanges, loadModel, modelHeading, outOfService, plantTags } from "../parts/model.js";
import { column, numeric, tagTable } from "../parts/tables.js";
import { unconfirmedNotice } from "../parts/tag-map.js";
import { trendPanel } from "../parts/trend.js";

export async function render(_query, name) {
  const path = url`/models/${name}`;
  const loaded = await loadModel(name);
  const { model, active, line } = loaded;
  if (!active) return [modelHeading(loaded, ""), outOfService(name)];

  const plate = faceplate();
  const inputs = h("div");
  let hasInputs;
  function onAnswer(estimate) {
    // Someone has promoted another version. This poll may also be the one that lags, so ask again first.
    if (estimate.version !== active.version) {
      plate.lose(`Version ${estimate.version} is answering. This page is catching up.`);
      return get(path).then(
        (latest) => latest.active_version !== active.version && reload(),
        () => {},
      );
    }
    plate.show(estimate, active);
    const hasReadings = !estimate.reasons.some(({ code }) => code === "no_readings");
    if (hasReadings !== hasInputs)
      inputs.replaceChildren(hasReadings ? inputsPanel(active, path) : feedPanel(active));
    hasInputs = hasReadings;
  }
  watch("/predict", { model: name, line }, onAnswer, plate.lose);

  const news = h("div");
  const trend = trendPanel(active);
  every(NEWS_SECONDS, async () => {
    const [latest, assays] = await Promise.all([
      newsNotice(active),
      getAll(`${path}/assays`, { posted: true, status: "accepted", line }),
    ]);
    patch(news, latest);
    trend.showAssays(assays);
  });
  followChanges(model, NEWS_SECONDS);
  return [
    modelHeading(loaded, ""),
    unconfirmedNotice(model),
    h("section.panel", { "aria-label": "Live estimate" }, plate),
    news,
    trend,
    cartridgePanel(loaded),
    inputs,
  ];
}

/** A snapshot that says when it was taken: a table of 300 tags must not move under the reader. */
function inputsPanel(version, path) {
  const content = later(async () => {
    const [window, estimate] = await Promise.all([
      get(`${path}/window`, { line: version.line }),
      get("/predict", { model: version.name, line: version.line, contributions: true }),
    ]);
    const effects = estimate.contributions?.tags;
    const rows = version.statistics.map((each, at) => ({
      ...each,
      unit: version.tags[at].unit,
      effect: effects?.[each.name],
    }));
    rows.sort((a, b) => Math.abs(b.effect ?? 0) - Math.abs(a.effect ?? 0));
    const columns = [
      column("Tag", (row) => tagName(row.name), "name"),
      numeric(version.window ? "Mean" : "Value", (row) => fixed(window.values[row.name], decimalsOfTag(row))),
      rows.some((row) => row.unit) && column("Unit", (row) => row.unit, "tight"),
      numeric("Range in training", (row) => span(row.min, row.max, decimalsOfTag(row))),
      version.window && numeric("Coverage", (row) => percent(window.coverage[row.name])),
      effects &&
        numeric(version.labels ? "Effect on the probability" : "Effect on the estimate", (row) =>
          signed(row.effect, version.labels ? 2 : decimalsOf(version) + 1),
        ),
    ];
    const taken = version.window ? `Means over the ${version.window.length} up to` : "As they stood at";
    return [
      h("p.muted", `${taken} ${clock(window.end)}. This table does not update by itself.`),
      tagTable("Inputs", columns, rows, (row) => row.name),
    ];
  });
  return panel("Inputs", { actions: action("Refresh", content.refresh) }, content);
}

function feedPanel(version) {
  const { name, line } = version;
  const values = plantTags(version).map((tag) => [
    tag.name,
    tag.states?.[0] ?? Number(tag.mean?.toPrecision(4)),
  ]);
  const body = JSON.stringify({ line, readings: [{ values: Object.fromEntries(values) }] }, null, 2);
  return panel(
    "Feed this sensor",
    {
      note: "It has no recent readings. Have the DCS or the historian send its tags, and poll for the estimate.",
    },
    disclosure(
      "The two calls, with example values",
      h(
        "pre",
        { tabindex: 0 },
        `GET ${location.origin}${withQuery("/predict", { model: name, line })}\n\nPOST ${location.origin}/readings\n${body}`,
      ),
    ),
  );
}
