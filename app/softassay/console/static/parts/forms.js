// Fields, forms, buttons that call the service, and the dialog that asks before a change.
import { fill, h } from "../lib/dom.js";
import { isAdmin } from "../lib/role.js";
import { visitSignal } from "../lib/visit.js";
import { failure, toast } from "./layout.js";

let fieldCount = 0;

export function field(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

export const fields = (...content) => h("div.fields", content);

export const input = (name, attributes) =>
  h("input", { name, type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

export const select = (name, options, chosen, attributes) =>
  setOptions(h("select", { name, ...attributes }), options, chosen);

/** Each option is a text, or a value and its text. */
export function setOptions(element, options, chosen) {
  const option = ([value, text = value]) => new Option(text, value, false, String(value) === String(chosen));
  return fill(
    element,
    options.map((each) => option([each].flat())),
  );
}

export const checkbox = (name, label, attributes) =>
  h("label.check", h("input", { type: "checkbox", name, ...attributes }), label);

/** One choice of a few, side by side. */
export function segments(label, options, chosen, onChoose) {
  const name = `segments-${++fieldCount}`;
  const choice = ([value, text]) =>
    h(
      "label",
      h("input", { type: "radio", name, checked: value === chosen, onclick: () => onChoose(value) }),
      h("span", text),
    );
  return h("div.segments", { role: "radiogroup", "aria-label": label }, options.map(choice));
}

/** The named controls that are not empty. A select's value is kept as it is, since it may name a column. */
function valuesOf(element) {
  const values = {};
  for (const control of element.querySelectorAll("[name]:enabled")) {
    const typed = control.type === "select-one" ? control.value : control.value.trim();
    const value = control.type === "checkbox" ? control.checked : typed;
    if (value) values[control.name] = value;
  }
  return values;
}

/** Run a task once at a time. The button is not disabled meanwhile, as that would drop the keyboard's focus. */
async function busy(button, task, onError) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    await task();
  } catch (error) {
    if (error.name !== "AbortError") onError(error);
  } finally {
    button.ariaBusy = null;
  }
}

/** The control of a field. A refusal may name a part of one, such as `value.float`, a group, such as `limits.O2`, or
 * the field of a list's entry, such as `tag_map.3.scale`.
 */
function controlFor(element, name) {
  const named = [...element.elements].filter((control) => control.name);
  const isWithin = (part, whole) => part.startsWith(`${whole}.`);
  return (
    named.find((control) => control.name === name) ??
    named.find((control) => isWithin(name, control.name) || isWithin(control.name, name)) ??
    named.find((control) => /\.\d+\./.test(name) && name.endsWith(`.${control.name}`))
  );
}

/** Word a refusal's remedy with the labels of a form, and open and mark the controls that would settle it. */
function pointAtFields(element, error) {
  error.message = error.worded((name, value) => {
    const control = controlFor(element, name);
    const label = control?.labels?.[0]?.textContent ?? control?.ariaLabel;
    if (!label) return null;
    control.ariaInvalid = "true";
    control.closest("details")?.setAttribute("open", "");
    const option = [...(control.options ?? [])].find((each) => each.value === value);
    return value === undefined ? `“${label}”` : `“${label}” as “${option?.text ?? value}”`;
  });
}

/** A form whose refusal is shown above its button, with all that was typed left in place. */
export function form({ submit, kind = "primary", onSubmit, beside }, ...content) {
  const problem = h("div");
  const button = h(`button.${kind}`, { type: "submit" }, submit);
  const onError = (byUser) => (error) => {
    if (error.fields) pointAtFields(element, error);
    if (!element.isConnected) return toast(error.message);
    fill(problem, failure(error));
    // A form that a page submits by itself must not pull the page away from its top.
    if (byUser) problem.scrollIntoView({ block: "nearest" });
  };
  const onsubmit = (event) => {
    event.preventDefault();
    problem.replaceChildren();
    for (const control of element.elements) control.ariaInvalid = null;
    busy(button, () => onSubmit(valuesOf(element)), onError(event.isTrusted));
  };
  const element = h("form.stack", { onsubmit }, content, problem, h("div.actions", button, beside));
  return element;
}

export function action(text, task, kind = "plain") {
  const onclick = () => busy(button, task, (error) => toast(error.message));
  const button = h(`button.${kind}`, { type: "button", onclick }, text);
  return button;
}

export function dialog(title, options, ...content) {
  const close = () => element.close();
  const onSubmit = async (values) => {
    await options.onSubmit(values);
    close();
  };
  const beside = h("button", { type: "button", onclick: close }, "Close");
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    h("h2", title),
    form({ ...options, onSubmit, beside }, content),
  );
  visitSignal().addEventListener("abort", close);
  document.body.append(element);
  element.showModal();
}

export const reasonField = () =>
  field(
    "Reason",
    input("reason", { maxlength: 2000, spellcheck: "true" }),
    "Optional. It is kept in the audit trail.",
  );

/** Say what a change will do, and ask why. The answer goes into the audit trail. */
export function askWhy({ title, consequence, submit, destroys, run }) {
  dialog(
    title,
    { submit, kind: destroys ? "danger" : "primary", onSubmit: ({ reason }) => run(reason) },
    h("p", consequence),
    reasonField(),
  );
}

/** A button that opens `askWhy`. Only admins get one. */
export const audited = (text, { kind, ...question }) =>
  isAdmin() && action(text, () => askWhy({ submit: text, ...question }), kind);
