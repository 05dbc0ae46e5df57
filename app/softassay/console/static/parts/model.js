// What the pages of one model share: its heading and tabs, and the buttons that change what serves.
import { get, peek, put, remove, url, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, percent, sentence, withUnit } from "../lib/format.js";
import { SENSOR_TABS } from "../lib/pages.js";
import { isAdmin } from "../lib/role.js";
import { RETRY_SECONDS, every, go, reload } from "../lib/visit.js";
import { action, askWhy, audited, segments } from "./forms.js";
import { badge, empty, heading, link, toast } from "./layout.js";

export const ORIGINS = {
  fit: "Fitted",
  upkeep: "Updated automatically",
  lambda: "Saved from another λ",
  import: "Imported",
};

export const modelAddress = (name, tab = "", query) => withQuery(`#${url`/models/${name}`}${tab}`, query);
export const versionPath = (name, number) => url`/models/${name}/versions/${number}`;
export const versionAddress = (name, number) => `#${versionPath(name, number)}`;
export const datasetAddress = (id) => `#${url`/data/${id}`}`;
export const backtestAddress = (id) => `#${url`/backtests/${id}`}`;
export const jobAddress = (id) => `#${url`/jobs/${id}`}`;

export const lineTitle = (line) => (/^line/i.test(line) ? line : `Line ${line}`);

export const sensorTitle = (name, line) => (line ? `${name} · ${lineTitle(line)}` : name);

/** A version as it serves on one line: with that `line`, and the line's own limit and validation. */
export const onLine = (version, line, limit) =>
  line
    ? { ...version, line, limit: limit ?? version.limit, validation: lineValidation(version, line) }
    : version;

function lineValidation({ validation }, line) {
  const own = validation.lines?.[line];
  return (own?.rmse ?? own?.accuracy) == null ? validation : own;
}

const sameLine = (one) => (other) => one?.toLowerCase() === other.toLowerCase();

/** The line that the address names, or else the one that this tab last showed, or else the first. */
function chosenLine(name, lines) {
  if (!lines.length) return undefined;
  const asked = new URLSearchParams(location.hash.split("?")[1]).get("line");
  if (asked && !lines.some(sameLine(asked)))
    throw new Error(`${name} has no line ${asked}. It has ${lines.join(", ")}.`);
  const line = lines.find(sameLine(asked ?? sessionStorage.getItem(`softassay.line.${name}`))) ?? lines[0];
  sessionStorage.setItem(`softassay.line.${name}`, line);
  return line;
}

/**
 * A model with its `lines`, of which the page shows `line`. `active` is the version in service on that line,
 * and `shared` the same for all lines; both are null if none serves.
 */
export async function loadModel(name) {
  const model = await get(url`/models/${name}`);
  const last = model.active_version ?? model.latest_version;
  const version = last && (await get(versionPath(name, last)));
  const [fitted, added] = [version?.lines ?? [], Object.keys(model.settings.lines)];
  const lines = fitted.length ? [...fitted, ...added.filter((each) => !fitted.some(sameLine(each)))] : [];
  const line = chosenLine(name, lines);
  const limit = model.settings.lines[added.find(sameLine(line))]?.limit;
  const shared = model.active_version && version;
  return { model, lines, line, shared, active: shared && onLine(shared, line, limit) };
}

/** Change some of a model's settings, and show the page afresh. */
export async function saveSettings(name, settings, reason) {
  await put(withQuery(url`/models/${name}/settings`, { reason }), settings);
  toast(`The settings of ${name} are in force.`);
  reload();
}

/** Each tag that the plant must send. One that is an input has its unit and its range in training too. */
export function plantTags({ plant_tags: names, statistics, tags, window }) {
  const inputs = new Map(statistics.map((each, at) => [each.name, { ...each, unit: tags[at].unit }]));
  const statesOf = (name) => window?.tags[name]?.states ?? undefined;
  const described = (name) => ({ name, states: statesOf(name), ...inputs.get(name) });
  return names.map(described).map((tag) => (tag.shares ? { ...tag, states: Object.keys(tag.shares) } : tag));
}

/** What a version estimates, and where it comes from. */
export function provenance({ name, version, target, dataset }) {
  const own = h("a", { href: versionAddress(name, version) }, `version ${version}`);
  return [`${target} · `, own, dataset && [" · fitted on ", datasetLink(dataset)]];
}

// These tabs show the whole model.
const FOR_ALL_LINES = ["/versions", "/limits", "/audit"];

export function lineChooser({ model, lines, line }, tab) {
  const choices = lines.map((each) => [each, lineTitle(each)]);
  return (
    line && segments("Line", choices, line, (chosen) => go(modelAddress(model.name, tab, { line: chosen })))
  );
}

export function modelHeading(loaded, tab) {
  const { model, active, line } = loaded;
  const detail = active ? provenance(active) : "Out of service";
  const lineOf = (path) => (FOR_ALL_LINES.includes(path) ? undefined : line);
  const tabs = SENSOR_TABS.map(([path, text]) =>
    h(
      "a",
      {
        href: modelAddress(model.name, path, { line: lineOf(path) }),
        "aria-current": path === tab && "page",
      },
      text,
    ),
  );
  return [
    heading(sensorTitle(model.name, lineOf(tab)), {
      back: ["#/", "Sensors"],
      detail,
      actions: lineOf(tab) && lineChooser(loaded, tab),
    }),
    h("nav.tabs", { "aria-label": "Sensor" }, tabs),
  ];
}

/** Show the page afresh once one of these facts of a model no longer holds. */
export function followChanges({ latest_version: _, ...shown }, seconds = RETRY_SECONDS) {
  const check = async () => {
    const latest = await peek(url`/models/${shown.name}`);
    if (Object.keys(shown).some((key) => JSON.stringify(latest[key]) !== JSON.stringify(shown[key])))
      reload();
  };
  every(seconds, check, { now: false });
}

export function outOfService(name) {
  followChanges({ name, active_version: null });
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
