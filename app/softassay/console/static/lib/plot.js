// Draws with plotly, which is fetched when the first plot is needed.
import { fill, h } from "./dom.js";
import { exact } from "./format.js";
import { RETRY_SECONDS, visitSignal } from "./visit.js";

const CONFIG = {
  displayModeBar: false,
  doubleClick: "autosize",
  showSendToCloud: false,
  showTips: false,
  typesetMath: false,
};
let library;

function plotly() {
  library ??= new Promise((resolve, reject) => {
    const onerror = () => {
      library = undefined;
      reject(new Error("The plotting script did not load. It is tried again shortly."));
    };
    document.head.append(
      h("script", { src: "/console/plotly.js", onload: () => resolve(window.Plotly), onerror }),
    );
  });
  return library;
}

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// plotly reads its labels as HTML. All text reaches it through `asTrace` and `asAxis`, which escape it.
const asText = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const asLines = (lines) =>
  lines
    .filter(Boolean)
    .map((line) => asText(shortened(String(line), 70)))
    .join("<br>");

/** `hover` holds each point's lines of text; for a heat map, row by row. */
function asTrace({ hover, ...trace }) {
  const hovertext = trace.type === "heatmap" ? hover.map((row) => row.map(asLines)) : hover?.map(asLines);
  return { type: "scatter", ...trace, hovertext, hoverinfo: hover ? "text" : "skip" };
}

/** `labels` name the positions 0, 1, 2… */
function asAxis({ title, labels, ...axis }) {
  const ticks = labels && {
    tickvals: labels.map((_, at) => at),
    ticktext: labels.map((label) => asText(shortened(String(label), 28))),
    range: [-0.5, labels.length - 0.5],
  };
  const dates = axis.type === "date" && {
    tickformatstops: [
      { dtickrange: [null, 59_999], value: "%H:%M:%S\n%-d %b" },
      { dtickrange: [60_000, 86_399_999], value: "%H:%M\n%-d %b" },
      { dtickrange: [86_400_000, 2_000_000_000], value: "%-d %b\n%Y" },
      { dtickrange: [2_000_000_001, null], value: "%b\n%Y" },
    ],
  };
  return {
    title: title && { text: asText(shortened(title, 44)), standoff: 10, font: { size: 12 } },
    automargin: true,
    ticklabelstandoff: 4,
    gridcolor: colour("grid"),
    linecolor: colour("line"),
    zeroline: false,
    exponentformat: "power",
    minexponent: 6,
    ...ticks,
    ...dates,
    ...axis,
  };
}

function asLayout({ x = {}, y = {}, ...layout }) {
  const font = { family: colour("font"), size: 12, color: colour("muted") };
  return {
    font,
    separators: ".\u202f",
    margin: { l: 8, r: 12, t: 8, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("panel"),
      bordercolor: colour("line"),
      align: "left",
      font: { ...font, color: colour("ink") },
    },
    // On a touch screen a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: asAxis({ showline: true, ...x }),
    yaxis: asAxis(y),
    ...layout,
  };
}

/** An element with `draw(traces, layout)`. It draws once it is on the page, and again when its width changes. */
export function plot(description, { height = 320, onRelayout } = {}) {
  const signal = visitSignal();
  const element = h("div.plot", { role: "img", "aria-label": description, style: { height: `${height}px` } });
  let figure;
  let isDrawn = false;

  async function render() {
    if (!figure || !element.clientWidth) return;
    try {
      const Plotly = await plotly();
      if (signal.aborted || !element.clientWidth) return;
      const layout = { ...asLayout(figure.layout), width: element.clientWidth, height };
      const isFirst = !isDrawn;
      if (isFirst) element.replaceChildren();
      isDrawn = true;
      await Plotly.react(element, figure.traces.map(asTrace), layout, CONFIG);
      if (isFirst && onRelayout) element.on("plotly_relayout", onRelayout);
    } catch (error) {
      fill(element, h("p.muted", error.message));
      if (!library && !signal.aborted) setTimeout(render, RETRY_SECONDS * 1000);
    }
  }

  const observer = new ResizeObserver(render);
  observer.observe(element);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    if (isDrawn) window.Plotly.purge(element);
  });
  element.draw = (traces, layout = {}) => {
    figure = { traces: traces.filter(Boolean), layout };
    render();
    return element;
  };
  return element;
}

export const line = (name = "trace", more = {}) => ({
  mode: "lines",
  line: { color: colour(name), width: 1.6, ...more },
});

export const dots = (name = "trace", more = {}) => ({
  mode: "markers",
  marker: { color: colour(name), size: 7, ...more },
});

/** A horizontal line across a plot. */
export function level(y, dash = "dash") {
  return {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: y,
    y1: y,
    line: { color: colour("muted"), width: 1.2, dash },
  };
}

/** A logarithmic axis with its ticks written out: at 1, 2 and 5 or, over many decades, at 1 alone. */
export function logScale(least, most) {
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const steps = most / least > 1000 ? [1] : [1, 2, 5];
  const decades = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const tickvals = decades.flatMap((decade) => steps.map((step) => Number(`${step}e${decade}`)));
  return { type: "log", tickvals, ticktext: tickvals.map((value) => exact(value)) };
}

/** A vertical line across a plot. */
export const upright = (x, dash) => ({
  ...level(0, dash),
  xref: "x",
  yref: "paper",
  x0: x,
  x1: x,
  y0: 0,
  y1: 1,
});

/** A key in HTML, which wraps on a narrow screen. Each entry is a swatch's class and its text. */
export function legend(...entries) {
  return h(
    "ul.legend",
    entries.filter(Boolean).map(([kind, text]) => h("li", h(`i.swatch.${kind}`), text)),
  );
}
