// Whether the sensor has drifted from the lab, or the plant from the training rows.
import { put, url } from "../lib/api.js";
import { h, tagName } from "../lib/dom.js";
import {
  count,
  decimalsFor,
  decimalsOf,
  exact,
  fixed,
  number,
  percent,
  signed,
  withUnit,
} from "../lib/format.js";
import { dots, legend, level, line, plot } from "../lib/plot.js";
import { reload } from "../lib/visit.js";
import { audited } from "./forms.js";
import { badge, empty, figures, notice, panel, prose } from "./layout.js";
import { lineTitle } from "./model.js";
import { column, numeric, tagTable } from "./tables.js";

export const POLICIES = { fixed: "Fixed", bias: "Bias update", auto: "Automatic" };

export function driftNotice({ advice }) {
  return (
    advice.length > 0 &&
    notice(
      "warning",
      advice.map((text) => h("p", prose(text))),
    )
  );
}

export function driftPanel(version, feedback) {
  const { assays, cusum, coverage, expected_coverage: expected } = feedback;
  const title = "Drift from the lab";
  if (!assays)
    return panel(
      title,
      {},
      empty(`No assay has been held against version ${version.version} yet.`),
      biasRow(version, feedback.bias),
    );
  return panel(
    title,
    {
      note: `Version ${version.version}, on ${count(assays, "assay")}.`,
      actions: feedback.drift ? badge("warning", "Drift") : badge("normal", "No drift"),
    },
    version.labels
      ? figures(["Right label", percent(coverage), `validation ${percent(expected)}`])
      : figures(
          ["Mean residual", signed(feedback.mean_residual, decimalsOf(version)), version.unit],
          ["RMSE", number(feedback.rmse), `validation ${number(feedback.expected_rmse)}`],
          ["Inside the interval", percent(coverage), `aim ${percent(expected)}`],
          ["Interval widened", `× ${fixed(feedback.widening, 1)}`, "by recent misses"],
        ),
    cusumPlot(cusum, version.labels),
    biasRow(version, feedback.bias),
  );
}

function cusumPlot({ points, threshold }, labels) {
  const sums = (side, dash) => ({
    x: points.map((_, at) => at + 1),
    y: points.map((point) => point[side]),
    hover: points.map((point) => [
      `Sum ${fixed(point[side], 1)}`,
      `This assay: ${signed(point.score, 1)} standard deviations`,
    ]),
    ...line("trace", { dash }),
    ...dots("trace", { size: 5 }),
    mode: "lines+markers",
  });
  return [
    plot("Cumulative sums of the residuals", { height: 280 }).draw(
      [sums("high", "solid"), !labels && sums("low", "dot")],
      {
        x: {
          title: "Assays, in the order of sampling",
          dtick: Math.ceil(points.length / 10),
          fixedrange: true,
        },
        y: { title: "CUSUM", range: [-0.4, 2.1 * threshold], fixedrange: true },
        shapes: [level(threshold)],
      },
    ),
    legend(["line", labels ? "Wrong labels" : "Lab above the sensor"], !labels && ["dotted", "Lab below"], [
      "dashed",
      "Drift threshold",
    ]),
  ];
}

export function biasRow(version, bias) {
  if (version.labels) return null;
  const path = url`/models/${version.name}/bias`;
  const amount = (text) => withUnit(text, version.unit);
  const state = bias.enabled
    ? `On: ${amount(signed(bias.value, decimalsOf(version)))} is added. Gain ${exact(bias.gain)}, at most ${number(bias.bound)}.`
    : "Off: the estimates are the model's own.";
  const button = audited(bias.enabled ? "Switch off" : "Switch on", {
    title: `Switch the bias update ${bias.enabled ? "off" : "on"}?`,
    consequence: bias.enabled
      ? "The published estimates lose their offset at once."
      : "The published estimates get an offset that follows the lab's results and never exceeds the validation RMSE.",
    run: (reason) => put(path, { enabled: !bias.enabled, line: version.line, reason }).then(reload),
  });
  return h(
    "div.setting",
    h(
      "p",
      h("strong", version.line ? `Bias update, of ${lineTitle(version.line)}` : "Bias update"),
      h("span.muted", state),
    ),
    button,
  );
}

export function inputDriftPanel({ input_drift: tags }) {
  const mean = (name) => (tag) => fixed(tag[name], decimalsFor(tag.training_mean || tag.mean, 4));
  const columns = [
    column("Tag", (tag) => tagName(tag.tag), "name"),
    numeric("Last week", mean("mean")),
    numeric("Training", mean("training_mean")),
    numeric("Shift", (tag) => signed(tag.shift, 1)),
    column("", (tag) => tag.drifted && badge("warning", "Shifted"), "tight"),
  ];
  return panel(
    "Drift of the inputs",
    { note: "Each tag's mean, by spot checks. The shift is in standard deviations of the training rows." },
    tags.length
      ? tagTable("Input drift", columns, tags, (tag) => tag.tag)
      : empty("No readings were stored in the last week."),
  );
}
