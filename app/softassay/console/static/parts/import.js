// Bring in a version that another softassay exported.
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isAdmin } from "../lib/role.js";
import { go } from "../lib/visit.js";
import { action, checkbox, dialog, field, input, reasonField } from "./forms.js";
import { toast } from "./layout.js";
import { versionAddress } from "./model.js";
import { feedField } from "./tag-map.js";

function ask(model) {
  const name = input("name", { required: true, value: model });
  const onchange = () =>
    (name.value ||= file.files[0]?.name.replace(/(-v\d+( ?\(\d+\))?)?\.softassay$/, "") ?? "");
  const file = h("input", { type: "file", required: true, onchange });
  async function onSubmit({ name, ...whose }) {
    const version = await post(url`/models/${name}/import`, file.files[0], whose);
    toast(version.notes.join(" "));
    go(versionAddress(version.name, version.version));
  }
  dialog(
    "Import a version",
    { submit: "Import", onSubmit },
    field("Exported file", file, "It ends in .softassay."),
    field("Model", name, "A new name goes into service at once. A name in use gets another version."),
    h(
      "p",
      h("strong", "Whose tags will it read? "),
      "If they are another model's and you say nothing here, it stays uncertain until you map them.",
    ),
    feedField(),
    checkbox("same_tags", "It is meant to read the same tags as another model"),
    reasonField(),
  );
}

export const importButton = (model) => isAdmin() && action("Import a version…", () => ask(model));
