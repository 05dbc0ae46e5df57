// The pieces that every page is laid out with.
import { fill, h } from "../lib/dom.js";
import { asWords } from "../lib/format.js";
import { withLocalTimes } from "../lib/time.js";
import { RETRY_SECONDS, reload, visitSignal } from "../lib/visit.js";

export function heading(title, { back, detail, actions } = {}) {
  return h(
    "header.heading",
    h("div", back && h("a.back", { href: back[0] }, back[1]), h("h1", title), detail && h("p.muted", detail)),
    actions && h("div.actions", actions),
  );
}

export function panel(title, { note, actions }, ...content) {
  return h(
    "section.panel",
    { "aria-label": title },
    h("header", h("div", h("h2", title), note && h("p.muted", note)), actions && h("div.actions", actions)),
    content,
  );
}

export const columns = (...panels) => h("div.columns", panels);

export const link = (href, text, kind = "plain") => h(`a.button.${kind}`, { href }, text);

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

export const empty = (text, ...actions) =>
  h("div.empty", h("p", text), actions.length > 0 && h("div.actions", actions));

/** A state in words, with a shape. Only `warning` and `alarm` have a colour. */
export const badge = (level, text) => h(`span.badge.${level}`, text);

export const notice = (level, ...content) =>
  h(`div.notice.${level}`, { role: level === "alarm" ? "alert" : null }, h("div", content));

/** A text of the service's. It gives times in UTC, and marks fields and commands with backticks. */
export const prose = (text, zone) =>
  withLocalTimes(String(text), zone)
    .replace(/`([a-z_]+)(?:=([^`]+))?`/g, (_, field, value) => asWords(field, value))
    .split(/`([^`]+)`/)
    .map((part, at) => (at % 2 ? h("code", part) : part));

export const notes = (texts, zone) =>
  texts.length > 0 &&
  h(
    "ul.notes",
    texts.map((text) => h("li", prose(text, zone))),
  );

export function failure(error, retry) {
  if (error instanceof TypeError || error instanceof ReferenceError) console.error(error);
  return notice(
    "alarm",
    h("p", prose(error.message)),
    retry && h("button", { type: "button", onclick: retry }, "Try again"),
    error.code === "stale" && h("button", { type: "button", onclick: reload }, "Load the page again"),
  );
}

/** Pairs of a term and its value. A pair that is false is left out. */
export function facts(...pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
}

/** Headline figures: a term, its value and a remark. */
export function figures(...items) {
  const figure = ([term, value, remark]) =>
    h("div", h("dt", term), h("dd", value, remark && h("small", remark)));
  return h("dl.figures", items.filter(Boolean).map(figure));
}

export const disclosure = (summary, ...content) =>
  h("details", h("summary", summary), h("div.stack", content));

/** A part of a page that loads by itself, so that a slow or failed call does not hold up the rest. It outlasts an outage. */
export function later(build, text) {
  const element = h("div.stack", loading(text));
  const signal = visitSignal();
  let turn = 0;
  const failed = (mine) => (error) => {
    const retry = () => mine === turn && !signal.aborted && element.refresh();
    if (error.isOutage) setTimeout(retry, RETRY_SECONDS * 1000);
    return failure(error, element.refresh);
  };
  element.refresh = async () => {
    const mine = ++turn;
    element.ariaBusy = "true";
    const content = await build().catch(failed(mine));
    if (mine !== turn) return;
    element.ariaBusy = null;
    fill(element, content);
  };
  element.refresh();
  return element;
}

export function toast(text) {
  const message = h("p", prose(text));
  fill(document.querySelector("#toast"), message);
  setTimeout(() => message.remove(), 7000 + 40 * text.length);
}
