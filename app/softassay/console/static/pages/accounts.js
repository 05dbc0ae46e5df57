// A sensor's emissions by hour, day, month or year, and the time that they leave out.
import { download, get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NONE, decimalsFor, exact, fixed, number, percent, span, withUnit } from "../lib/format.js";
import { colour, dots, legend, level, plot } from "../lib/plot.js";
import { isAdmin } from "../lib/role.js";
import { DAY, iso } from "../lib/time.js";
import { every } from "../lib/visit.js";
import { sourcesPanel } from "../parts/account-sources.js";
import { cartridgePanel } from "../parts/cartridge.js";
import { action, field, fields, input, select } from "../parts/forms.js";
import { badge, empty, figures, later, notice, panel } from "../parts/layout.js";
import { loadModel, modelHeading } from "../parts/model.js";
import { column, numeric, table } from "../parts/tables.js";

// Each period's name, and how much of a time names one.
const PERIODS = { hour: ["Hour", 16], day: ["Day", 10], month: ["Month", 7], year: ["Year", 4] };

export async function render(_query, name) {
  const loaded = await loadModel(name);
  const { active, line } = loaded;
  const path = url`/models/${name}`;
  const limit = active?.limit;
  const onchange = () => content.refresh();
  const kinds = Object.entries(PERIODS).map(([kind, [text]]) => [kind, text]);
  const period = select("period", kinds, "day", { onchange });
  const [from, to] = ["start", "end"].map((end) => input(end, { type: "date", onchange }));
  // The last day counts whole, and the service reads these dates in the plant's zone.
  const dates = () => ({
    line,
    start: from.value,
    end: to.value && iso(Date.parse(to.value) + DAY).slice(0, 10),
  });
  const charts = [
    plot("The mean of each period", { height: 280 }),
    plot("The hours of each period", { height: 150 }),
  ];

  let isPending = false;
  const content = later(async () => {
    isPending = false;
    const kind = period.value;
    const accounts = await get(`${path}/summary`, { ...dates(), period: kind, wait: 2 });
    isPending = accounts.overall?.pending;
    return [
      isPending &&
        notice("warning", "Readings that came late are being worked in. These figures will change."),
      accounts.overall?.running_hours || accounts.overall?.stopped_hours
        ? shown(accounts, kind, limit, charts)
        : empty("Nothing is known of this time. Choose other dates, or send its readings."),
    ];
  });
  every(2, async () => {
    if (isPending) await content.refresh();
  });

  const actions = [
    action("Download the accounts", () =>
      download(`${path}/summary/csv`, `${name}-accounts.csv`, { ...dates(), period: period.value }),
    ),
    action("Download the estimates", () =>
      download(`${path}/estimates/csv`, `${name}-estimates.csv`, dates()),
    ),
  ];
  const note = "Estimated, not measured. Time without an estimate is left out, and is never counted as zero.";
  const choice = fields(field("By", period), field("From", from), field("To", to));
  const onFed = ({ start, end }) => {
    [from.value, to.value] = [start.slice(0, 10), end.slice(0, 10)];
    content.refresh();
  };
  return [
    modelHeading(loaded, "/accounts"),
    active && !active.labels && cartridgePanel(loaded),
    panel("Accounts", { note, actions }, choice, content),
    isAdmin() && sourcesPanel(loaded, onFed),
  ];
}

const hours = (amount) => fixed(amount, 1);

function shown({ items, overall, total, timezone }, kind, limit, [means, times]) {
  const title = ({ start }) => start.slice(0, PERIODS[kind][1]).replace("T", " ");
  const decimals = decimalsFor(overall.mean);
  const interval = (each) => span(each.lower, each.upper, decimals);
  const [hasMean, hasMass, hasLimit] = [overall.mean, overall.mass, overall.hours_over_limit].map(
    (each) => each != null,
  );
  const columns = [
    column(PERIODS[kind][0], title, "tight"),
    hasMean && numeric("Mean", (each) => withUnit(fixed(each.mean, decimals), each.unit)),
    hasMean && numeric("Interval", interval),
    hasMass && numeric("Mass", (each) => [massOf(each), partOf(each) && h("div.muted", partOf(each))]),
    numeric("Covered, h", (each) => hours(each.covered_hours)),
    overall.stopped_hours > 0 && numeric("Stopped, h", (each) => hours(each.stopped_hours)),
    numeric("Not covered, h", (each) => hours(each.uncovered_hours)),
    numeric("Good", (each) => percent(each.good_share)),
    hasLimit && numeric("Over the limit, h", (each) => hours(each.hours_over_limit)),
    overall.recomputed &&
      column("Source", (each) => each.recomputed && badge("quiet", "Recomputed"), "tight"),
  ];
  const list = table("Accounts", columns, items.toReversed());
  list.classList.add("tall");
  const x = { labels: items.map(title), ...ticks(items.map(title)), fixedrange: true, showgrid: false };
  return [
    h("p.muted", `${PERIODS[kind][0]}s on the plant's clocks, in ${timezone}.`),
    figures(
      hasMean && [
        "Mean",
        withUnit(number(overall.mean), overall.unit),
        overall.lower != null && interval(overall),
      ],
      hasMass && ["Mass", massOf(overall), `${massSpan(overall)}in ${hours(overall.mass_hours)} h`],
      ["Covered", percent(overall.coverage), `${hours(overall.uncovered_hours)} h are not`],
      ["Good", percent(overall.good_share), "of the time outside stops"],
      hasLimit && [
        "Over the limit",
        `${hours(overall.hours_over_limit)} h`,
        `and not ruled out in ${hours(overall.hours_maybe_over_limit - overall.hours_over_limit)} h more`,
      ],
    ),
    total > items.length &&
      notice("warning", `Only the first ${items.length} periods are shown. The download has all.`),
    hasMean && [
      means.draw(meanTraces(items, title, interval, overall.unit), {
        x,
        y: {
          title: overall.unit,
          fixedrange: true,
          rangemode: "tozero",
          autorangeoptions: { include: limit },
        },
        shapes: limit == null ? [] : [level(limit)],
        margin: MARGIN,
      }),
      legend(
        ["dot", "Mean"],
        overall.recomputed && ["ring", "Mean with recomputed time"],
        overall.lower != null && ["band", "Interval"],
        limit != null && ["dashed", `Limit ${exact(limit)}`],
      ),
    ],
    times.draw(hourTraces(items, title), {
      x,
      y: { title: "Hours", fixedrange: true },
      barmode: "stack",
      margin: MARGIN,
    }),
    legend(["band", "Covered"], ["uncertain", "Not covered"], ["faint.thick", "Stopped"]),
    list,
  ];
}

// Both plots get the same left edge, so that a period's hours stand under its mean.
const MARGIN = { l: 72, r: 12, t: 8, b: 8 };

// Its interval is far wider than a fourth digit.
const rounded = (mass) => (mass == null ? NONE : number(Number(mass.toPrecision(3))));
const massOf = ({ mass, mass_unit: unit }) => withUnit(rounded(mass), unit);
const massSpan = ({ mass_lower: lower, mass_upper: upper }) =>
  lower == null ? "" : `${rounded(lower)} to ${rounded(upper)}, `;
const partOf = (each) =>
  each.mass != null && each.mass_hours < 0.99 * each.covered_hours && `in ${hours(each.mass_hours)} h`;

function ticks(titles) {
  const step = Math.ceil(titles.length / Math.max(2, Math.floor(innerWidth / 180)));
  const tickvals = titles.map((_, at) => at).filter((at) => at % step === 0);
  return { tickvals, ticktext: tickvals.map((at) => titles[at]), tickangle: 0 };
}

function meanTraces(items, title, interval, unit) {
  // A period in another unit cannot share the axis.
  const known = items
    .map((each, at) => ({ ...each, at }))
    .filter((each) => each.mean != null && each.unit === unit);
  const bounded = known.filter((each) => each.lower != null);
  const points = (periods, style) => ({
    x: periods.map((each) => each.at),
    y: periods.map((each) => each.mean),
    hover: periods.map((each) => [
      title(each),
      withUnit(number(each.mean), unit),
      `Interval ${interval(each)}`,
    ]),
    ...style,
  });
  const size = items.length > 100 ? 4 : 7;
  return [
    {
      type: "bar",
      x: bounded.map((each) => each.at),
      base: bounded.map((each) => each.lower),
      y: bounded.map((each) => each.upper - each.lower),
      width: 0.8,
      marker: { color: colour("band") },
    },
    points(
      known.filter((each) => !each.recomputed),
      dots("trace", { size }),
    ),
    points(
      known.filter((each) => each.recomputed),
      dots("ink", { size, symbol: "circle-open" }),
    ),
  ];
}

function hourTraces(items, title) {
  const parts = [
    ["covered_hours", "band", "covered"],
    ["uncovered_hours", "warning-mark", "not covered"],
    ["stopped_hours", "line", "stopped"],
  ];
  return parts.map(([key, shade, text]) => ({
    type: "bar",
    x: items.map((_, at) => at),
    y: items.map((each) => each[key]),
    hover: items.map((each) => [title(each), `${hours(each[key])} h ${text}`]),
    marker: { color: colour(shade) },
  }));
}
