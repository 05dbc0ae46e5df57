// What the pages of one model share: its heading and tabs, and the buttons that change what serves.
import { get, put, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, percent, sentence, withUnit } from "../lib/format.js";
import { SENSOR_TABS } from "../lib/pages.js";
import { go } from "../lib/visit.js";
import { audited } from "./forms.js";
import { badge, empty, heading, link, toast } from "./layout.js";

export const modelAddress = (name, tab = "") => `#${url`/models/${name}`}${tab}`;
export const versionPath = (name, number) => url`/models/${name}/versions/${number}`;
export const versionAddress = (name, number) => `#${versionPath(name, number)}`;
export const datasetAddress = (id) => `#${url`/data/${id}`}`;
export const backtestAddress = (id) => `#${url`/backtests/${id}`}`;
export const jobAddress = (id) => `#${url`/jobs/${id}`}`;

/** A model, and its version in service or null. */
export async function loadModel(name) {
  const model = await get(url`/models/${name}`);
  return { model, active: model.active_version && (await get(versionPath(name, model.active_version))) };
}

/** What a version estimates, and where it comes from. */
export function provenance({ name, version, target, dataset }) {
  const own = h("a", { href: versionAddress(name, version) }, `version ${version}`);
  return [`${target} · `, own, dataset && [" · fitted on ", datasetLink(dataset)]];
}

export function modelHeading({ model, active }, tab, actions) {
  const detail = active ? provenance(active) : "Out of service";
  const tabs = SENSOR_TABS.map(([path, text]) =>
    h("a", { href: modelAddress(model.name, path), "aria-current": path === tab && "page" }, text),
  );
  return [
    heading(model.name, { back: ["#/", "Sensors"], detail, actions }),
    h("nav.tabs", { "aria-label": "Sensor" }, tabs),
  ];
}

export const outOfService = (name) =>
  empty(
    "No version of this model is in service.",
    link(modelAddress(name, "/versions"), "Choose a version", "primary"),
  );

/** A link to the dataset that a version was fitted on. It gets its name when that has loaded. */
export function datasetLink(id) {
  const element = h("a", { href: datasetAddress(id) }, id);
  get(url`/datasets/${id}`).then(
    (dataset) => (element.textContent = dataset.name),
    () => {},
  );
  return element;
}

/** An aligned dataset's last column is its target. */
export const alignedTarget = ({ window, columns }) => window && columns.at(-1).name;

export function scoreOf({ validation, labels, unit }) {
  return labels
    ? `${percent(validation.accuracy, 1)} right`
    : `RMSE ${withUnit(number(validation.rmse), unit)}`;
}

export function promoteButton(version, activeNumber, kind) {
  const { name, version: number } = version;
  const verb = activeNumber > number ? "Roll back" : "Promote";
  const instead = activeNumber ? `, in place of version ${activeNumber}` : "";
  return audited(verb, {
    kind,
    title: `${verb} ${verb === "Promote" ? "" : "to "}version ${number}?`,
    consequence: [
      `Everything that polls ${name} gets its estimates from version ${number} at once${instead}.`,
      !version.validation.skill && h("strong", " This version did not clearly beat a constant guess."),
    ],
    async run(reason) {
      const { notes } = await put(url`/models/${name}/active`, { version: number, reason });
      toast([`Version ${number} of ${name} is in service.`, ...notes].join(" "));
      go(modelAddress(name));
    },
  });
}

export const statusBadge = (status) => badge(status === "failed" ? "alarm" : "quiet", sentence(status));
