// The lab's verdict on a sensor: enter assays, keep the ledger, see the drift, retrain.
import { get, post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import { entryPanel } from "../parts/assay-entry.js";
import { driftNotice, driftPanel, inputDriftPanel } from "../parts/drift.js";
import { audited } from "../parts/forms.js";
import { columns, later } from "../parts/layout.js";
import { ledgerPanels } from "../parts/ledger.js";
import { jobAddress, loadModel, modelHeading, outOfService } from "../parts/model.js";

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { active } = loaded;
  if (!active) return [modelHeading(loaded, "/lab"), outOfService(name)];

  const path = url`/models/${name}`;
  const warning = h("div");
  const drift = later(async () => {
    const feedback = await get(`${path}/feedback`, { line: active.line });
    // A held assay has a notice of its own.
    fill(warning, (feedback.drift || feedback.refit || feedback.contradicted) && driftNotice(feedback));
    return columns(driftPanel(active, feedback), inputDriftPanel(feedback));
  });
  const retrain = audited("Retrain with these assays", {
    submit: "Retrain",
    title: `Retrain ${name}?`,
    consequence: `A new version is fitted like version ${active.version}, on the accepted assays${active.line ? " of all lines" : ""}. It serves only once you promote it.`,
    run: async (reason) => go(jobAddress((await post(`${path}/retrain`, undefined, { reason })).job)),
  });
  const refresh = () => [...ledger.parts, drift].forEach((part) => part.refresh());
  const ledger = ledgerPanels(active, path, retrain, refresh);
  return [
    modelHeading(loaded, "/lab"),
    ledger.held,
    warning,
    isAdmin() && (await entryPanel(active, path, refresh)),
    ledger.panels,
    drift,
  ];
}
