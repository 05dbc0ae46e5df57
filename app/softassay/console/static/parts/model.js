// What the pages of one model share: its heading and tabs, and the buttons that change what serves.
import { get, peek, put, remove, url, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, percent, sentence, withUnit } from "../lib/format.js";
import { SENSOR_TABS } from "../lib/pages.js";
import { isAdmin } from "../lib/role.js";
import { RETRY_SECONDS, every, go, reload } from "../lib/visit.js";
import { action, askWhy, audited } from "./forms.js";
import { badge, empty, heading, link, toast } from "./layout.js";

export const ORIGINS = {
  fit: "Fitted",
  upkeep: "Updated automatically",
  lambda: "Saved from another λ",
  import: "Imported",
};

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

/** Show the page afresh once another version serves. `model` is as the page read it. */
export function followPromotions({ name, created, active_version: number }, seconds = RETRY_SECONDS) {
  const check = async () => {
    const latest = await peek(url`/models/${name}`);
    if (latest.active_version !== number || (created && latest.created !== created)) reload();
  };
  every(seconds, check, { now: false });
}

export function outOfService(name) {
  followPromotions({ name, active_version: null });
  return empty(
    "No version of this model is in service.",
    link(modelAddress(name, "/versions"), "Choose a version", "primary"),
  );
}

/** A link to the dataset that a version was fitted on. It gets its name when that has loaded. */
export function datasetLink(id) {
  const link = h("a", { href: datasetAddress(id) }, "a dataset");
  const element = h("span", link);
  get(url`/datasets/${id}`).then(
    (dataset) => (link.textContent = dataset.name),
    (error) => error.status === 404 && element.replaceChildren("one that was deleted"),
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

const verbFor = (number, activeNumber) => (activeNumber > number ? "Roll back" : "Promote");

/** The dialog names what serves as it opens, since the page behind it may be hours old. */
export function promoteButton(version, shownNumber, kind) {
  const { name, version: number } = version;
  async function ask() {
    const { active_version: activeNumber } = await get(url`/models/${name}`);
    if (activeNumber === number) {
      toast(`Version ${number} has been put in service meanwhile.`);
      return reload();
    }
    const verb = verbFor(number, activeNumber);
    const instead = activeNumber ? `, in place of version ${activeNumber}` : "";
    askWhy({
      submit: verb,
      title: `${verb} ${verb === "Promote" ? "" : "to "}version ${number}?`,
      consequence: [
        activeNumber !== (shownNumber ?? null) &&
          h("strong", "The version in service has changed since this page was loaded. "),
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
  return isAdmin() && action(verbFor(number, shownNumber), ask, kind);
}

export function deleteVersionButton({ name, version, status }) {
  return audited("Delete this version", {
    destroys: true,
    submit: "Delete",
    title: `Delete version ${version} of ${name}?`,
    consequence:
      status === "succeeded"
        ? "It is removed for good, so you cannot roll back to it."
        : "It holds no model.",
    run: (reason) =>
      remove(versionPath(name, version), { reason }).then(() => go(modelAddress(name, "/versions"))),
  });
}

/** The fit form, filled in as this version was fitted. */
export const refitAddress = ({ name, version }) => withQuery("#/fit", { name, like: version });

export const statusBadge = (status) => badge(status === "failed" ? "alarm" : "quiet", sentence(status));
