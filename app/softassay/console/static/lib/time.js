// Times as text. The service speaks UTC; the console shows the zone that the top bar names.
import { NONE } from "./format.js";

const ZONE = "softassay.zone";
const OFFSET = /^(?:UTC)?([-+])(\d\d?)(?::?(\d\d))?$/;
const ZONED_TIME = /\b(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z| UTC|[-+]\d\d:\d\d)\b/g;
const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

export const displayZone = () => (localStorage.getItem(ZONE) === "UTC" ? "UTC" : LOCAL_ZONE);
export const setDisplayZone = (zone) => localStorage.setItem(ZONE, zone);
export const iso = (time) => new Date(time).toISOString();

let serviceAhead = 0;

/** Note the service's clock from an answer's header, which gives whole seconds and may lag by one. */
export function setServiceTime(header) {
  const ahead = Date.parse(header) + 1000 - Date.now();
  serviceAhead = Math.abs(ahead) > 3000 ? ahead : 0;
}

/** The milliseconds since a time, by the service's clock: that of a wall display is often wrong. */
export const ageOf = (time) => Math.max(0, Date.now() + serviceAhead - Date.parse(time));

/** "40 s", "12 min", "6 h" or "3 d". */
export function lengthOfTime(milliseconds) {
  const units = [
    [DAY, "d"],
    [HOUR, "h"],
    [MINUTE, "min"],
  ];
  const [size, name] = units.find(([each]) => milliseconds >= 2 * each) ?? [1000, "s"];
  return `${Math.floor(milliseconds / size)}\u00a0${name}`;
}

const formats = new Map();

/** "2025-03-01 14:00:00" on the clocks of a named zone or of an offset such as "+01:00". */
export function wallClock(time, zone = displayZone()) {
  const [, sign, hours, minutes = 0] = OFFSET.exec(zone) ?? [];
  if (sign) {
    const shift = Number(`${sign}1`) * (hours * HOUR + minutes * MINUTE);
    return wallClock(new Date(time).getTime() + shift, "UTC");
  }
  if (!formats.has(zone)) {
    // Swedish dates are written in the ISO order, which is also what plotly reads.
    formats.set(
      zone,
      new Intl.DateTimeFormat("sv-SE", { timeZone: zone, dateStyle: "short", timeStyle: "medium" }),
    );
  }
  return formats.get(zone).format(new Date(time));
}

export const dateTime = (time, zone) => (time == null ? NONE : wallClock(time, zone).slice(0, 16));

/** To the second, with the date unless it is today's. */
export function clock(time) {
  const text = wallClock(time);
  return text.slice(0, 10) === wallClock(Date.now()).slice(0, 10) ? text.slice(11) : text;
}

/** A text of the service's, with each time that states its zone shown in the display zone, or in `shown`. */
export const withLocalTimes = (text, shown) =>
  text.replace(ZONED_TIME, (_, day, time, zone) =>
    dateTime(`${day}T${time}${zone === " UTC" ? "Z" : zone}`, shown),
  );

/** The milliseconds of a wall-clock time in the display zone. */
export function instantOf(text) {
  const full = text.length > 10 ? text.replace(" ", "T") : `${text}T00:00`;
  return Date.parse(displayZone() === "UTC" ? `${full}Z` : full);
}

/** A typed time in UTC. One that the clocks skipped, or showed twice, is refused. */
export function typedInstant(text) {
  const instant = instantOf(text);
  const matches = (time) => dateTime(time) === text.slice(0, 16).replace("T", " ");
  if (!matches(instant) || matches(instant + HOUR) || matches(instant + HOUR / 2)) {
    throw new Error(
      `The clocks of ${displayZone()} changed around ${text.replace("T", " ")}. ` +
        "Switch the time zone in the top bar to UTC, and enter the time in UTC.",
    );
  }
  return iso(instant);
}
