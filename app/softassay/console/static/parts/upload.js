// Choosing files, saying how to read them, and sending them.
import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { field, fields, input, select } from "./forms.js";

/** What each dataset of this tab was read from, by id, so that a correction needs no second pick. */
export const originals = new Map();

const AS_FOUND = ["", "As found"];

/** A file input that also takes a drop. `files` holds the choice. */
export function dropZone(text, onChoose = () => {}) {
  const names = h("strong", text);
  const choose = (files) => {
    if (!files.length) return;
    element.files = [...files];
    fill(names, element.files.map((file) => file.name).join(", "));
    onChoose();
  };
  const onchange = ({ target }) => {
    choose(target.files);
    target.value = "";
  };
  const element = h(
    "label.drop",
    {
      ondragover: () => element.classList.add("over"),
      ondragleave: () => element.classList.remove("over"),
      ondrop: (event) => {
        element.classList.remove("over");
        choose(event.dataTransfer.files);
      },
    },
    h("input", { type: "file", multiple: true, onchange }),
    names,
    h(
      "span.muted",
      "CSV, text, Excel, Parquet or JSON, just as it was exported. Several files become one log.",
    ),
  );
  element.files = [];
  return element;
}

export function readingFields(given = {}) {
  const text = (name, placeholder) => input(name, { placeholder, value: given[name] });
  const choice = (name, ...options) => select(name, options, given[name]);
  const zone = text("timezone", "The service's zone");
  zone.setAttribute("list", "zones");
  return fields(
    field("Time zone of the file", zone, "Such as Europe/Berlin or +01:00."),
    field(
      "Date order",
      choice(
        "date_order",
        AS_FOUND,
        ["dmy", "Day, month, year"],
        ["mdy", "Month, day, year"],
        ["ymd", "Year, month, day"],
      ),
    ),
    field("Decimal mark", choice("decimal", AS_FOUND, ["point", "Point: 1.5"], ["comma", "Comma: 1,5"])),
    field(
      "Separator",
      choice(
        "separator",
        AS_FOUND,
        ["comma", "Comma"],
        ["semicolon", "Semicolon"],
        ["tab", "Tab"],
        ["space", "Space"],
        ["|", "Bar"],
      ),
    ),
    field("Line with the names", text("header_row", "As found"), "0 if there is none."),
    field("Sheet", text("sheet", "As found"), "A name, or a number from 1."),
    field("Encoding", text("encoding", "As found"), "Such as cp1251 or gbk."),
    field(
      "Layout",
      choice("layout", AS_FOUND, ["wide", "A column per tag"], ["long", "A row per tag and time"]),
    ),
    field(
      "Good quality",
      text("good_quality", "As found"),
      "For a row per tag: the good codes, with commas.",
    ),
    field(
      "Read <0.002 as",
      choice("censored", ["", "Half the limit"], ["limit", "The limit"], ["zero", "Zero"]),
    ),
    field("Read -9999 as", choice("codes", ["", "A gap, if implausible"], ["keep", "A number"])),
    h(
      "datalist",
      { id: "zones" },
      Intl.supportedValuesOf("timeZone").map((value) => h("option", { value })),
    ),
  );
}

/** Upload, and say how far it has come in `status`. */
export async function sendFiles(path, files, options, status) {
  if (!files.length) throw new Error("Choose a file first.");
  const query = { ...options, good_quality: options.good_quality?.split(",").map((code) => code.trim()) };
  try {
    const dataset = await upload(path, files, query, (share) =>
      fill(status, share < 1 ? `Sending… ${percent(share)}` : "Reading…"),
    );
    originals.set(dataset.id, { path, files, options });
    return dataset;
  } finally {
    fill(status);
  }
}
