// A sensor's alarms: those that last, those that are over, and what raises them.
import { post, url } from "../lib/api.js";
import { fill, h, patch, tagName } from "../lib/dom.js";
import { NONE, exact, fixed, number, withUnit } from "../lib/format.js";
import { colour, plot } from "../lib/plot.js";
import { reasonName } from "../lib/reasons.js";
import { isAdmin } from "../lib/role.js";
import { DAY, ageOf, dateTime, displayZone, lengthOfTime, wallClock } from "../lib/time.js";
import { reload } from "../lib/visit.js";
import { watch } from "../lib/watch.js";
import { ALARM_NAMES, settingsPanel, severity, webhookPanel } from "../parts/alarm-settings.js";
import { action, dialog, field, input } from "../parts/forms.js";
import { badge, empty, loading, notice, panel } from "../parts/layout.js";
import { loadModel, modelHeading } from "../parts/model.js";
import { column, numeric, table } from "../parts/tables.js";

const SHOWN = 50;
const ENDS = { stop: "The plant stopped", switched_off: "Switched off", out_of_service: "Out of service" };

export async function render(query, name) {
  const loaded = await loadModel(name);
  const path = url`/models/${name}/events`;
  const [message, list] = [h("div"), h("div.stack", loading())];
  const chart = plot(`The alarms of ${name}`, { height: 200 });
  chart.hidden = true;
  const offset = Number(query.offset) || 0;
  let shown;

  function onAnswer(page) {
    patch(message, offset === 0 && standing(page.items));
    // The list is drawn again only when it has changed, so that a button stays under the hand.
    const state = JSON.stringify([page, Math.floor(Date.now() / 60_000)]);
    if (state === shown) return;
    shown = state;
    chart.hidden = !page.items.length;
    if (!chart.hidden) chart.draw(...figure(page.items));
    fill(
      list,
      page.items.length ? [listing(path, page.items), pager(page)] : empty("There has been no alarm."),
    );
  }
  const onLost = (cause) => patch(message, notice("warning", `This list is not up to date. ${cause}`));
  watch(path, { line: loaded.line, offset, limit: SHOWN }, onAnswer, onLost);

  const note = `Newest first, with times in ${displayZone()}.`;
  return [
    modelHeading(loaded, "/alarms"),
    message,
    panel("Alarms", { note }, chart, list),
    settingsPanel(loaded),
    isAdmin() && webhookPanel(),
  ];
}

const lengthOf = ({ start, end }) => lengthOfTime(end ? Date.parse(end) - Date.parse(start) : ageOf(start));
const peakOf = ({ peak, unit }) => (peak == null ? NONE : withUnit(number(peak), unit));

function standing(events) {
  const active = events.filter((event) => !event.end);
  const level = active.some((event) => severity(event) === "alarm") ? "alarm" : "warning";
  const names = active.map((event) => ALARM_NAMES[event.kind].toLowerCase());
  return active.length > 0 && notice(level, h("strong", `Active now: ${names.join(", ")}.`));
}

function listing(path, events) {
  const acknowledge = (event) =>
    dialog(
      `Acknowledge “${ALARM_NAMES[event.kind]}” of ${dateTime(event.start)}?`,
      {
        submit: "Acknowledge",
        onSubmit: (said) => post(`${path}/${event.id}/acknowledge`, said).then(reload),
      },
      h("p", "This says that it has been seen. It ends only when its cause does."),
      field(
        "Note",
        input("note", { maxlength: 2000, spellcheck: "true" }),
        "Optional, such as what was done.",
      ),
    );
  const seen = (event) =>
    event.acknowledged
      ? [`${event.acknowledged.by}, ${dateTime(event.acknowledged.time)}`, small(event.acknowledged.note)]
      : isAdmin()
        ? action("Acknowledge", () => acknowledge(event))
        : "Not yet";
  const columns = [
    column(
      "Alarm",
      (event) => badge(event.end ? "quiet" : severity(event), ALARM_NAMES[event.kind]),
      "tight",
    ),
    column("Start", (event) => dateTime(event.start), "tight"),
    column(
      "End",
      (event) => (event.end ? [dateTime(event.end), small(ENDS[event.ended_by])] : "Active"),
      "tight",
    ),
    column("Length", lengthOf, "tight"),
    numeric("Peak", (event) => [peakOf(event), small(event.level != null && `over ${exact(event.level)}`)]),
    column("Behind it", causes, "name"),
    column("Acknowledgement", seen),
  ];
  return table("Alarms", columns, events);
}

const small = (text) => (text ? h("div.muted", text) : null);

function causes({ tags, reasons }) {
  const more = tags.length > 5 && ` and ${tags.length - 5} more`;
  const names = tags.slice(0, 5).map((tag, at) => [at > 0 && ", ", tagName(tag)]);
  return [names, more, small(reasons.map(reasonName).join(". "))];
}

function pager({ offset, total }) {
  const [address, search] = location.hash.split("?");
  const step = (text, to) => {
    const query = new URLSearchParams(search);
    query.set("offset", to);
    return h("a.button.plain", { href: `${address}?${query}` }, text);
  };
  return (
    total > SHOWN &&
    h(
      "div.actions.pager",
      h("span.muted", `${fixed(offset + 1, 0)} to ${fixed(Math.min(offset + SHOWN, total), 0)} of ${total}`),
      offset > 0 && step("Newer", Math.max(offset - SHOWN, 0)),
      offset + SHOWN < total && step("Older", offset + SHOWN),
    )
  );
}

/** A bar for each listed alarm, in the row of its kind. Its ends are marked, so that a short one shows. */
function figure(events) {
  const kinds = Object.keys(ALARM_NAMES).filter((kind) => events.some((event) => event.kind === kind));
  kinds.reverse();
  const ends = (event) => [Date.parse(event.start), event.end ? Date.parse(event.end) : Date.now()];
  const traces = events.map((event) => {
    const shade = colour(`${severity(event)}-mark`);
    const hover = [ALARM_NAMES[event.kind], `${dateTime(event.start)}, for ${lengthOf(event)}`];
    return {
      x: ends(event).map((time) => wallClock(time)),
      y: [0, 1].map(() => kinds.indexOf(event.kind)),
      hover: [hover, hover],
      mode: "lines+markers",
      line: { color: shade, width: 12 },
      marker: { symbol: "line-ns", size: 9, line: { color: shade, width: 2 } },
      cliponaxis: false,
    };
  });
  const times = events.flatMap(ends);
  const last = Math.max(...times);
  const range = [Math.min(...times, last - DAY / 24), last].map((time) => wallClock(time));
  return [
    traces,
    { x: { type: "date", range }, y: { labels: kinds.map((kind) => ALARM_NAMES[kind]), fixedrange: true } },
  ];
}
