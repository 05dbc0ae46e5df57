// Choosing files, saying how to read them, and sending them.
import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { go } from "../lib/visit.js";
import { datasetAddress } from "./model.js";
import { readingFields, readingQuery, remedies } from "./reading.js";

/** A file input that also takes a drop. `files` holds the choice. */
export function dropZone(text, onChoose = () => {}) {
  const names = h("strong", text);
  const choose = (files) => {
    if (!files.length) return;
    element.files = [...files];
    fill(names, element.files.map((file) => file.name).join(", "));
    onChoose();
  };
  const onchange = ({ target }) => {
    choose(target.files);
    target.value = "";
  };
  const element = h(
    "label.drop",
    {
      ondragover: () => element.classList.add("over"),
      ondragleave: () => element.classList.remove("over"),
      ondrop: (event) => {
        element.classList.remove("over");
        choose(event.dataTransfer.files);
      },
    },
    h("input", { type: "file", multiple: true, onchange }),
    names,
    h(
      "span.muted",
      "CSV, text, Excel, Parquet or JSON, just as it was exported. Several files become one log.",
    ),
  );
  element.files = [];
  return element;
}

/** A form's content for reading files. `send` uploads those in the drop zone, if any, and shows the dataset. */
export function sender(path, zone, given = {}) {
  const status = h("p.muted", { role: "status" });
  const offers = h("div.actions");
  const element = h("div.stack", zone, readingFields(given), status, offers);
  const onProgress = (share) => fill(status, share < 1 ? `Sending… ${percent(share)}` : "Reading…");
  element.send = async (values) => {
    if (zone && !zone.files.length) throw new Error("Choose a file first.");
    fill(offers);
    try {
      const dataset = await upload(path, zone ? zone.files : [], readingQuery(values, given), onProgress);
      go(datasetAddress(dataset.id));
    } catch (error) {
      fill(offers, remedies(error, element.closest("form")));
      throw error;
    } finally {
      fill(status);
    }
  };
  return element;
}
