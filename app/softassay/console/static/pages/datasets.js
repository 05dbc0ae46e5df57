// Upload a file, and list the datasets.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, fixed } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime, wallClock } from "../lib/time.js";
import { form } from "../parts/forms.js";
import { empty, heading, link, panel } from "../parts/layout.js";
import { datasetAddress } from "../parts/model.js";
import { column, numeric, paged, table } from "../parts/tables.js";
import { dropZone, sender } from "../parts/upload.js";

export function render() {
  const content = sender(
    "/datasets",
    dropZone("Drop a file here, or choose one", () => sending.requestSubmit()),
  );
  const onSubmit = (values) => {
    sending.classList.remove("untouched");
    return content.send(values);
  };
  const sending = form({ submit: "Read the file", onSubmit }, content);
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
  const extended = new Set(items.flatMap((each) => each.ancestors));
  const kind = ({ id, window }) =>
    window ? `Means over ${window.length}` : extended.has(id) ? "Upload, since extended" : "Upload";
  const columns = [
    column("Name", ({ id, name }) => h("a", { href: datasetAddress(id) }, name), "name"),
    column("Kind", kind, "tight"),
    numeric("Rows", (dataset) => fixed(dataset.rows, 0)),
    numeric("Columns", (dataset) => fixed(dataset.columns.length, 0)),
    column("Period", period, "tight"),
    column("Added", (dataset) => dateTime(dataset.created), "tight"),
  ];
  return table("Datasets", columns, items);
}
