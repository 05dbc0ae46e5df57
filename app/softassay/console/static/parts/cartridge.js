// The running mean for the cartridge that a long-term sampler has in the stack.
import { get, put, url, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { decimalsFor, exact, number, percent, sentence, span, withUnit } from "../lib/format.js";
import { ageOf, dateTime, displayZone, lengthOfTime, typedInstant } from "../lib/time.js";
import { every, reload } from "../lib/visit.js";
import { audited, dialog, field, input, reasonField } from "./forms.js";
import { figures, later, notice, panel } from "./layout.js";

const note = (name, line, start, reason) =>
  put(withQuery(url`/models/${name}/cartridge`, { line, reason }), { start }).then(reload);

export function cartridgePanel({ model, line }) {
  const start = model.settings.cartridges[line ?? ""];
  if (!start) return null;
  const content = later(async () => {
    const found = await get(url`/models/${model.name}/cartridge`, { line, wait: 2 });
    const interval = span(found.lower, found.upper, decimalsFor(found.mean));
    return [
      found.pending && notice("warning", "Readings that came late are being worked in."),
      figures(
        [
          "Mean so far",
          withUnit(number(found.mean), found.unit),
          `${interval}, weighted by ${found.weighted_by}`,
        ],
        ["In the stack", lengthOfTime(ageOf(start)), `since ${dateTime(start)}`],
        ["Covered", percent(found.coverage), `${percent(found.good_share)} good`],
        found.limit_status && [
          "Against the limit",
          sentence(found.limit_status),
          `${exact(found.limit)}, for the time so far`,
        ],
      ),
    ];
  });
  every(60, content.refresh, { now: false });
  const actions = audited("Take out", {
    title: "Note that the cartridge is out?",
    consequence: "Its running mean is no longer shown. The accounts stay as they are.",
    run: (reason) => note(model.name, line, null, reason),
  });
  return panel("Cartridge in the stack", { actions }, content);
}

export function askForCartridge(name, line) {
  const now = dateTime(Date.now()).replace(" ", "T");
  const start = input("start", { type: "datetime-local", value: now, required: true });
  dialog(
    "When did the cartridge go in?",
    { submit: "Save", onSubmit: (typed) => note(name, line, typedInstant(typed.start), typed.reason) },
    h("p", "It takes the place of the one before."),
    field(`Start (${displayZone()})`, start),
    reasonField(),
  );
}
