// A model's versions side by side: compare, promote, roll back, import, retire.
import { get, remove, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, exact, fixed, methodName } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { go, reload } from "../lib/visit.js";
import { audited } from "../parts/forms.js";
import { importButton } from "../parts/import.js";
import { badge, empty, link, panel } from "../parts/layout.js";
import {
  loadModel,
  modelAddress,
  modelHeading,
  promoteButton,
  refitAddress,
  scoreOf,
  statusBadge,
  versionAddress,
} from "../parts/model.js";
import { column, numeric, paged, table } from "../parts/tables.js";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { model, shared: active } = loaded;
  const path = url`/models/${name}`;
  const last = model.active_version ?? model.latest_version;
  const another = refitAddress({ name, version: last });
  return [
    modelHeading(loaded, "/versions"),
    panel(
      "Versions",
      {
        note: "Scores are held-out. Only those from the same dataset can be set against each other.",
        actions: isAdmin() && [importButton(name), link(another, "Fit another")],
      },
      paged(
        (paging) => get(`${path}/versions`, paging),
        ({ items }) => listing(items, active?.version),
      ),
    ),
    h("div.actions", active ? retireButton(name, path) : deleteButton(name, path)),
  ];
}

function listing(versions, activeNumber) {
  if (!versions.length) return empty("This model has no versions left.");
  const ifFitted = (cell) => (version) => (version.validation ? cell(version) : NONE);
  const state = (version) => {
    if (version.status !== "succeeded") return statusBadge(version.status);
    return [
      version.active && badge("normal", "In service"),
      version.origin === "upkeep" && badge("quiet", "Automatic"),
      !version.validation.skill && badge("warning", "No proven skill"),
    ];
  };
  const actions = (version) =>
    version.status === "succeeded" &&
    !version.active &&
    h(
      "div.actions",
      activeNumber && link(modelAddress(version.name, `/compare/${version.version}`), "Compare"),
      promoteButton(version, activeNumber),
    );
  const columns = [
    column(
      "Version",
      ({ name, version }) => h("a", { href: versionAddress(name, version) }, `Version ${version}`),
      "tight",
    ),
    column("State", state, "tight"),
    column("Method", (version) => methodName(version.method), "tight"),
    numeric("Score", ifFitted(scoreOf)),
    numeric(
      "Rows",
      ifFitted((version) => fixed(version.validation.rows, 0)),
    ),
    numeric(
      "Tags",
      ifFitted((version) => fixed(version.features.length, 0)),
    ),
    numeric(
      "λ",
      ifFitted((version) => exact(version.lambda)),
    ),
    column("Created", (version) => dateTime(version.created), "tight"),
    column("", actions, "controls"),
  ];
  return table("Versions", columns, versions, { marked: (version) => version.active });
}

function retireButton(name, path) {
  return audited("Take out of service", {
    destroys: true,
    title: `Take ${name} out of service?`,
    consequence:
      "Everything that polls it gets an error until a version is promoted again. The versions stay.",
    run: (reason) => remove(`${path}/active`, { reason }).then(reload),
  });
}

function deleteButton(name, path) {
  return audited("Delete this model", {
    destroys: true,
    submit: "Delete",
    title: `Delete ${name}?`,
    consequence: "Its versions, published estimates and assays are removed for good.",
    run: (reason) => remove(path, { reason }).then(() => go("#/")),
  });
}
