// Who changed what, when and why: for one model, or for the whole service.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { displayZone, wallClock } from "../lib/time.js";
import { detailsOf } from "../parts/audit-details.js";
import { empty, heading, panel } from "../parts/layout.js";
import { loadModel, modelHeading } from "../parts/model.js";
import { column, paged, table } from "../parts/tables.js";

export async function render(_query, model) {
  return [
    model ? modelHeading(await loadModel(model), "/audit") : heading("Audit trail"),
    panel(
      "Changes",
      { note: `Newest first, with times in ${displayZone()}. Entries are only ever added.` },
      paged(
        (paging) => get("/audit", { ...paging, model }),
        ({ items }) => listing(items, !model),
      ),
    ),
  ];
}

function listing(entries, withModel) {
  if (!entries.length) return empty("Nothing has been changed yet.");
  const columns = [
    column("Time", (entry) => wallClock(entry.time), "tight"),
    column("What", (entry) => h("strong", sentence(entry.action)), "tight"),
    withModel && column("Model", (entry) => entry.model),
    column("Version", (entry) => entry.version),
    column("Who", (entry) => entry.actor),
    column("Why", (entry) => entry.reason, "name"),
    column("Details", detailsOf, "name.muted"),
  ];
  return table("Audit trail", columns, entries);
}
