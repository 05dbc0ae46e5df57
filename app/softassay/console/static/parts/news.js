// What a sensor asks of the people who watch it: its alarms, and what the lab's results show.
import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { iso } from "../lib/time.js";
import { ALARM_NAMES, severity } from "./alarm-settings.js";
import { notice, prose } from "./layout.js";
import { modelAddress } from "./model.js";

/** How often a page that stays open asks. */
export const NEWS_SECONDS = 20;

/** One notice, or false if all is well. */
export async function newsNotice({ name, line }) {
  const path = url`/models/${name}`;
  const now = Date.now();
  const [active, unseen, { advice }] = await Promise.all([
    get(`${path}/events`, { line, active: true }, NEWS_SECONDS),
    get(`${path}/events`, { line, acknowledged: false, limit: 1 }, NEWS_SECONDS),
    // The period is short, as the drift of the inputs is not wanted.
    get(`${path}/feedback`, { line, start: iso(now - 1000), end: iso(now) }, NEWS_SECONDS),
  ]);
  const alarms = [
    active.total > 0 &&
      `Alarm: ${active.items.map(({ kind }) => ALARM_NAMES[kind].toLowerCase()).join(", ")}. `,
    unseen.total > 0 && `${count(unseen.total, "alarm")} not acknowledged. `,
  ].filter(Boolean);
  if (!alarms.length && !advice.length) return false;
  const tab = (address, text) => h("a", { href: modelAddress(name, address, { line }) }, text);
  const levels = [...active.items.map(severity), advice.length > 0 && "warning"];
  return notice(
    ["alarm", "warning"].find((level) => levels.includes(level)) ?? "quiet",
    alarms.length > 0 && h("p", alarms, tab("/alarms", "See the alarms")),
    advice.length > 0 && h("p", prose(advice.join(" ")), " ", tab("/lab", "See the lab's results")),
  );
}
