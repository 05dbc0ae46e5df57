// The dialogs that correct, extend and rename a dataset.
import { amend } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { reload } from "../lib/visit.js";
import { dialog, field, input } from "./forms.js";
import { dropZone, sender } from "./upload.js";

export function correct({ files, name }, path) {
  const needed = files.length ? files.filter((each) => !each.kept).map((each) => each.name) : [name];
  const zone = needed.length > 0 && dropZone(`Choose ${needed.join(", ")} again`);
  const given = Object.assign({}, ...files.map((each) => each.options));
  const sending = sender(`${path}/correct`, zone, given);
  const all = files.length > 1 ? `All ${files.length} files are read again. ` : "";
  dialog(
    "Correct how the file is read",
    { submit: "Read it again", onSubmit: sending.send },
    h("p.muted", `${all}The new reading replaces this one.`),
    sending,
  );
}

export function extend(path) {
  const sending = sender(`${path}/rows`, dropZone("Drop the later export here, or choose it"));
  const text =
    "It is read like the earlier files, and a row that comes again stays one row. " +
    "The result is a new dataset; this one, and the models fitted on it, do not change.";
  dialog("Add rows", { submit: "Add", onSubmit: sending.send }, h("p.muted", text), sending);
}

export function rename({ name }, path) {
  dialog(
    "Rename the dataset",
    { submit: "Rename", onSubmit: (values) => amend(path, values).then(reload) },
    field("Name", input("name", { value: name, required: true, maxlength: 200 })),
  );
}
