// The options that say how to read a file. Every one that a refusal can name has a control here.
import { h } from "../lib/dom.js";
import { field, fields, input, select } from "./forms.js";
import { disclosure } from "./layout.js";

const AS_FOUND = { "": "As found" };

// An option has `choices`, or is a text. A `list` takes one entry on each line, since names may hold commas.
const GROUPS = {
  "How to read it": {
    timezone: { label: "Time zone of the file", hint: "Such as Europe/Berlin or +01:00." },
    date_order: {
      label: "Date order",
      choices: { ...AS_FOUND, dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" },
    },
    decimal: { label: "Decimal mark", choices: { ...AS_FOUND, point: "Point: 1.5", comma: "Comma: 1,5" } },
    sheet: { label: "Sheet", hint: "A name, or a number from 1." },
    good_quality: { label: "Good statuses", list: true, hint: "One on each line; blank for an empty cell." },
    censored: {
      label: "Read <0.002 as",
      choices: { "": "As usual", half: "Half the limit", limit: "The limit", zero: "Zero" },
    },
  },
  "Dioxin reports": {
    teq: {
      label: "TEQ scheme",
      choices: {
        "": "Not given",
        "i-teq": "I-TEQ",
        "who-1998": "WHO 1998",
        "who-2005": "WHO 2005",
        "who-2022": "WHO 2022",
        none: "Keep the congeners",
      },
    },
    oxygen_reference: { label: "Correct to this O₂ (%)", hint: "Usually 11. Empty if the lab has done it." },
    oxygen: { label: "Column of measured O₂" },
    mass_unit: {
      label: "Convert results to",
      choices: { ...AS_FOUND, fg: "fg", pg: "pg", ng: "ng", µg: "µg" },
    },
  },
  "Rows and columns": {
    number: { label: "Columns of numbers", list: true, hint: "One name on each line." },
    category: { label: "Columns of text", list: true },
    time: { label: "Columns of times", list: true },
    where: { label: "Only the rows with", list: true, hint: "Such as Unit ID=B1." },
    layout: {
      label: "Layout",
      choices: {
        ...AS_FOUND,
        wide: "A column per tag",
        long: "A row per tag and time",
        columns: "A column per sample",
      },
    },
    header_row: { label: "Line with the names", hint: "0 if there is none." },
    units_row: { label: "Line with the units" },
    unnamed_column: {
      label: "Column without a name",
      choices: { ...AS_FOUND, first: "First", last: "Last" },
    },
    separator: {
      label: "Separator",
      choices: {
        ...AS_FOUND,
        comma: "Comma",
        semicolon: "Semicolon",
        tab: "Tab",
        space: "Space",
        "|": "Bar",
      },
    },
    encoding: { label: "Encoding", hint: "Such as cp1251 or gbk." },
    codes: { label: "Read -9999 as", choices: { "": "A gap, if implausible", keep: "A number" } },
    combine: { label: "Files that differ", choices: { "": "Ask", true: "Join them" } },
  },
  "Unusual clocks": {
    stamp: {
      label: "A value covers the time",
      choices: { ...AS_FOUND, start: "After its stamp", end: "Before its stamp" },
    },
    repeats: {
      label: "Of rows with one time",
      choices: { "": "Ask", mean: "The mean counts", last: "The last counts" },
    },
    backward_clock: {
      label: "A clock that goes back",
      choices: { "": "Ask", "12h": "Has twelve hours", as_written: "Is right" },
    },
    swapped_dates: { label: "Day and month", choices: { "": "Ask", true: "Swapped", false: "Right" } },
    am: { label: "Word for before noon" },
    pm: { label: "Word for after noon" },
  },
};
const OPTIONS = Object.assign({}, ...Object.values(GROUPS));
// The service stores these characters, and takes their names too.
const NAMES = {
  decimal: { ".": "point", ",": "comma" },
  separator: { ",": "comma", ";": "semicolon", "\t": "tab", " ": "space" },
};

const asTyped = (name, value) => NAMES[name]?.[value] ?? [value ?? []].flat().join("\n");
const linesOf = (text) => text.split("\n").filter((line) => line.trim());

function controlFor(name, { choices, list }, value) {
  if (list) return h("textarea", { name, rows: 2, spellcheck: "false" }, value);
  if (!choices) return input(name, { value });
  // A value that was given over HTTP may be none of the usual ones.
  return select(name, Object.entries({ ...choices, [value]: choices[value] ?? value }), value);
}

/** The controls, filled in with the options that were `given` before. A group with one of those starts open. */
export function readingFields(given = {}) {
  const groups = Object.entries(GROUPS).map(([title, options]) => {
    const controls = Object.entries(options).map(([name, option]) =>
      field(option.label, controlFor(name, option, asTyped(name, given[name])), option.hint),
    );
    const group = disclosure(title, fields(controls));
    group.open = Object.keys(options).some((name) => name in given);
    return group;
  });
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));
  groups[0].querySelector("[name=timezone]").setAttribute("list", "zones");
  return h("div.stack", groups, h("datalist", { id: "zones" }, zones));
}

/** The query for a form's values: the options that differ from those `given`, and the ones that were cleared. */
export function readingQuery(values, given = {}) {
  const changed = Object.entries(values).filter(([name, text]) => text !== asTyped(name, given[name]));
  return {
    ...Object.fromEntries(changed.map(([name, text]) => [name, OPTIONS[name].list ? linesOf(text) : text])),
    reset: Object.keys(given).filter((name) => !(name in values)),
  };
}

/** A button for each choice that a refusal offers, which enters it in its control. */
export function remedies(error, form) {
  const offer = (name, value) => {
    const { label, choices, list } = OPTIONS[name];
    const onclick = () => {
      const control = form.elements.namedItem(name);
      control.value = list ? [...new Set([...linesOf(control.value), value])].join("\n") : value;
      control.closest("details").open = true;
      control.focus();
    };
    return h("button", { type: "button", onclick }, `${label}: ${choices?.[value] ?? value}`);
  };
  const known = (error.fields ?? []).filter(({ field }) => field in OPTIONS);
  return known.flatMap(({ field, values }) => values.map((value) => offer(field, value)));
}

/** An option, and perhaps a value, as this form has them. Null for what is no option. */
export function optionInWords(name, value) {
  if (!(name in OPTIONS)) return null;
  const { label, choices } = OPTIONS[name];
  return value ? `“${label}” as “${choices?.[value] ?? value}”` : `“${label}”`;
}

/** A note of the service's, with the options that it names in words. */
export const withLabels = (note) =>
  note.replace(/`(\w+)(?:=([^`]+))?`/g, (written, name, value) => optionInWords(name, value) ?? written);
