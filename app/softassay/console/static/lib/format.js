// Numbers as text. The decimal mark is always a point and thousands are set apart by a space,
// so that no reader, whatever their locale, takes one for the other.

export const NONE = "–";
const THIN_SPACE = "\u202f";

const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

/** The decimals that show `digits` significant digits of `scale`. */
export const decimalsFor = (scale, digits = 3) => (scale ? Math.max(0, digits - 1 - magnitude(scale)) : 0);

export function fixed(value, decimals) {
  if (value == null) return NONE;
  if (typeof value === "string") return value;
  if (value !== 0 && ((decimals > 8 && Math.abs(value) < 1e-6) || Math.abs(value) >= 1e12)) {
    const digits = Math.min(Math.max(decimals + magnitude(value), 1), 4);
    return value.toExponential(digits).replaceAll("-", "−");
  }
  const [whole, fraction] = Math.abs(value).toFixed(Math.min(decimals, 16)).split(".");
  const sign = value < 0 && /[1-9]/.test(whole + fraction) ? "−" : "";
  const grouped = whole.length > 4 ? whole.replace(/\B(?=(\d{3})+$)/g, THIN_SPACE) : whole;
  return sign + grouped + (fraction ? `.${fraction}` : "");
}

/** A measured quantity, to so many significant digits. */
export const number = (value, digits = 3) => fixed(value, decimalsFor(value, digits));

/** A number that someone typed or a file held, without padding zeros. */
export const exact = (value, digits = 8) =>
  typeof value === "number"
    ? number(value, digits)
        .replace(/(\.\d*?)0+(?=$|e)/, "$1")
        .replace(/\.(?=$|e)/, "")
    : fixed(value);

export function signed(value, decimals) {
  const text = fixed(value, decimals);
  return value > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

export const percent = (share, decimals = 0) => (share == null ? NONE : `${fixed(100 * share, decimals)}%`);

export const count = (total, noun) => `${fixed(total, 0)} ${noun}${total === 1 ? "" : "s"}`;

export const withUnit = (text, unit) => (unit && text !== NONE ? `${text}\u00a0${unit}` : text);

export const titled = (name, unit) => (unit ? `${name} (${unit})` : name);

export const sentence = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

/** A request's field in words, for a page that has no label of its own for it. */
export function asWords(field, value) {
  const name = `“${sentence(field.split(".").findLast((step) => !/^\d*$/.test(step)) ?? "entry")}”`;
  return value === undefined ? name : `${name} as “${value}”`;
}

export const span = (lower, upper, decimals) =>
  lower == null || upper == null ? NONE : `${fixed(lower, decimals)} to ${fixed(upper, decimals)}`;

/** The decimals for the values of a tag with this `min` and `max`. */
export const decimalsOfTag = ({ min, max }) => decimalsFor(Math.max(Math.abs(min), Math.abs(max)), 4);

/** One number of decimals for all of a version's estimates: two digits of its error. */
export const decimalsOf = (version) => decimalsFor(version.validation?.rmse || 0.001, 2);

/** An estimate or an assay of this version; a label stays as it is. */
export const quantity = (version, value) =>
  version.labels ? String(value ?? NONE) : fixed(value, decimalsOf(version));

export const methodName = (method) => method.toUpperCase();

/** What was typed, for the service to read. Spaces between thousands go, and a sure decimal comma becomes a point. */
export function typedNumber(text) {
  const tidy = text?.replace("−", "-");
  if (/^[<>\s-]*\d{1,3}(\s\d{3})+([.,]\d+)?$/.test(tidy)) return tidy.replace(/\s/g, "").replace(",", ".");
  return /^[<>\s-]*[1-9]\d{0,2},\d{3}$/.test(tidy) ? tidy : tidy?.replace(/^([<>\s-]*\d*),(\d+)$/, "$1.$2");
}
