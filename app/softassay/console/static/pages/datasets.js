// Upload a file, and list the datasets.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, fixed } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, wallClock } from "../lib/time.js";
import { go } from "../lib/visit.js";
import { form } from "../parts/forms.js";
import { disclosure, empty, heading, link, panel } from "../parts/layout.js";
import { datasetAddress } from "../parts/model.js";
import { column, numeric, paged, table } from "../parts/tables.js";
import { dropZone, readingFields, sendFiles } from "../parts/upload.js";

export function render() {
  const status = h("span.muted", { role: "status" });
  const zone = dropZone("Drop a file here, or choose one", () => sending.requestSubmit());
  const options = disclosure("How to read it", readingFields());

  async function onSubmit(values) {
    sending.classList.remove("untouched");
    try {
      go(datasetAddress((await sendFiles("/datasets", zone.files, values, status)).id));
    } catch (error) {
      options.open ||= error.status === 422;
      throw error;
    }
  }

  const sending = form({ submit: "Read the file", onSubmit, beside: status }, zone, options);
  sending.classList.add("untouched");
  return [
    heading("Data", {
      detail: "Process logs, lab results, and the training sets made from them.",
      actions: isAdmin() && link("#/align", "Align a log with assays"),
    }),
    isAdmin() && h("section.panel", { "aria-label": "Upload" }, sending),
    panel(
      "Datasets",
      {},
      paged((paging) => get("/datasets", paging), listing),
    ),
  ];
}

function period({ columns, conventions }) {
  const time = columns.find((each) => each.kind === "time" && each.min);
  return time
    ? [time.min, time.max].map((end) => wallClock(end, conventions.timezone).slice(0, 10)).join(" to ")
    : NONE;
}

function listing({ items }) {
  if (!items.length) return empty("Nothing has been uploaded yet.");
  const columns = [
    column("Name", ({ id, name }) => h("a", { href: datasetAddress(id) }, name), "name"),
    column("Kind", ({ window }) => (window ? `Means over ${window.length}` : "Upload"), "tight"),
    numeric("Rows", (dataset) => fixed(dataset.rows, 0)),
    numeric("Columns", (dataset) => fixed(dataset.columns.length, 0)),
    column("Period", period, "tight"),
    column("Added", (dataset) => dateTime(dataset.created), "tight"),
  ];
  return table("Datasets", columns, items);
}
