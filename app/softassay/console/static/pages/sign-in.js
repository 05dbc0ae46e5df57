// Shown in place of any page when the service asks for a key.
import { key } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { reload } from "../lib/visit.js";
import { checkbox, field, form, input } from "../parts/forms.js";
import { notice, prose } from "../parts/layout.js";

export function render() {
  function onSubmit({ secret, remember }) {
    if (!/^[!-~]+$/.test(secret ?? ""))
      throw new Error("A key has only Latin letters, digits and signs, and no spaces. Paste it again.");
    key.set(secret, remember);
    reload();
  }
  return h(
    "section.panel.narrow",
    h("h1", "Sign in"),
    key.refusal() && notice("alarm", prose(key.refusal())),
    form(
      { submit: "Sign in", onSubmit },
      field(
        "Key",
        input("secret", {
          type: "password",
          required: true,
          autofocus: true,
          autocomplete: "current-password",
        }),
        prose("This service needs a key. Whoever runs it makes one with `softassay keys create`."),
      ),
      checkbox("remember", "Stay signed in on this computer"),
    ),
  );
}
