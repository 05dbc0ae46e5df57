// Builds elements. Strings become text nodes, and nothing in the console parses HTML.

const SVG_TAGS = new Set(["svg", "path", "rect", "line"]);

/** `h("p.muted", {title: "…", onclick}, "text", child)`. The attributes are optional; empty children are dropped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Fill only if it changes something, so that polling keeps the selection and screen readers quiet. */
export function patch(element, ...children) {
  const next = fill(element.cloneNode(), children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

/** A tag's name, which may break after the separators that historians use. */
export function tagName(name) {
  return h(
    "span.tag",
    String(name)
      .split(/(?<=[/\\])/)
      .map((part, at) => [at > 0 && h("wbr"), part]),
  );
}
