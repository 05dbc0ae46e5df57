// What raises a model's alarms, and the webhook that passes every model's on.
import { get, post, put, remove, withQuery } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { count, exact, titled, typedNumber, withUnit } from "../lib/format.js";
import { isAdmin } from "../lib/role.js";
import { dateTime } from "../lib/time.js";
import { every, reload } from "../lib/visit.js";
import { action, audited, checkbox, dialog, field, fields, form, input, reasonField } from "./forms.js";
import { facts, later, notice, panel, toast } from "./layout.js";
import { saveSettings } from "./model.js";

export const ALARM_NAMES = {
  limit: "Over the limit",
  warning: "Over the warning level",
  quality: "Lost quality",
  drift: "Drift from the lab",
  held_assay: "Held assay",
};

export const severity = ({ kind }) => (kind === "limit" ? "alarm" : "warning");

export function settingsPanel({ model, active, line }) {
  const stored = model.settings.alarms;
  const unit = active?.unit;
  const limit = active?.limit;
  const note = [
    limit == null
      ? "No limit is in force, so only a warning level can raise an alarm on the estimate."
      : `The limit is ${withUnit(exact(limit), unit)}.`,
    line && " These settings hold for every line.",
  ];
  if (!isAdmin()) {
    const listed = facts(
      ["Warning level", stored.warning == null ? "None" : withUnit(exact(stored.warning), unit)],
      ["Deadband", stored.deadband == null ? "5% of each level" : withUnit(exact(stored.deadband), unit)],
      ["Delay", stored.delay],
      ["Delay for lost quality", stored.quality_delay],
      ["Switched off", stored.off.map((kind) => ALARM_NAMES[kind]).join(", ") || "None"],
    );
    return panel("Alarm settings", { note }, listed);
  }

  async function onSubmit({ reason, warning, deadband, delay, quality_delay, ...isOn }) {
    const off = Object.keys(ALARM_NAMES).filter((kind) => !isOn[`raise_${kind}`]);
    const alarms = {
      warning: typedNumber(warning),
      deadband: typedNumber(deadband),
      delay,
      quality_delay,
      off,
    };
    await saveSettings(model.name, { alarms }, reason);
  }
  const box = (name, attributes) => input(name, { value: stored[name], ...attributes });
  const switches = Object.entries(ALARM_NAMES).map(([kind, text]) =>
    checkbox(`raise_${kind}`, text, { checked: !stored.off.includes(kind) }),
  );
  const content = form(
    { submit: "Save the settings", onSubmit },
    fields(
      !active?.labels && [
        field(titled("Warning level", unit), box("warning", { placeholder: "None" }), "For an early alarm."),
        field(
          titled("Deadband", unit),
          box("deadband", { placeholder: "5% of each level" }),
          "How far under its level an alarm ends.",
        ),
      ],
      field("Delay", box("delay"), "How long a level must be passed, such as 10m."),
      field("Delay for lost quality", box("quality_delay"), "How long it must be lost."),
    ),
    h("div.actions", { role: "group", "aria-label": "The alarms that are raised" }, switches),
    fields(reasonField()),
  );
  return panel("Alarm settings", { note }, content);
}

export function webhookPanel() {
  const state = h("div.stack");
  let secret;
  const content = later(async () => {
    const webhook = await get("/webhook");
    patch(state, described(webhook));
    const test = () => post("/webhook/test").then(() => toast("A test message is on its way."));
    const removal = audited("Remove", {
      title: "Remove the webhook?",
      consequence: "No model's alarms are sent any more, and the messages that wait are dropped.",
      destroys: true,
      run: (reason) => remove("/webhook", { reason }).then(reload),
    });
    return [
      state,
      secret &&
        notice("warning", "Give the receiver this secret now. It is shown only once: ", h("code", secret)),
      h(
        "div.actions",
        action(webhook.url ? "Change the address…" : "Set an address…", ask),
        webhook.url && [action("Send a test", test), removal],
      ),
    ];
  });
  function ask() {
    const onSubmit = async ({ reason, ...receiver }) => {
      ({ secret } = await put(withQuery("/webhook", { reason }), receiver));
      content.refresh();
    };
    const address = input("url", { required: true, placeholder: "https://" });
    const hint = "It gets a POST for each alarm, signed with a new secret.";
    dialog(
      "Send alarms to another program",
      { submit: "Set", onSubmit },
      field("Address", address, hint),
      reasonField(),
    );
  }
  // The list above says when the service is away.
  const follow = () =>
    get("/webhook").then(
      (webhook) => patch(state, described(webhook)),
      () => {},
    );
  every(3, follow, { now: false });
  return panel("Webhook", { note: "It passes the alarms of every sensor on to another program." }, content);
}

function described(webhook) {
  if (!webhook.url) return h("p.muted", "There is none.");
  return [
    facts(
      ["Address", webhook.url],
      ["Last delivered", dateTime(webhook.last_delivered)],
      ["Waiting", count(webhook.waiting, "message")],
      webhook.given_up > 0 && ["Given up after three days", count(webhook.given_up, "message")],
    ),
    webhook.last_error && notice("warning", `The latest attempt failed. ${webhook.last_error}`),
  ];
}
