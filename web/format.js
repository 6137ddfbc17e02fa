// Figures as people read them. An estimate keeps two significant digits and a "≈".

export const NONE = "–";
const MOST_DIGITS = 6;

/** @typedef {number | null | undefined} Figure */
/** @typedef {{size: number, name: string}} Unit */

/** @param {string} name */
const prefixed = (name) =>
  ["µ", "m", "", "k", "M", "G", "T"].map((p, i) => ({ size: 1e3 ** (i - 2), name: p + name }));

/** @satisfies {Record<string, Unit[]>} */
const UNITS = {
  energy: prefixed("J"),
  wattHours: prefixed("Wh"),
  power: prefixed("W"),
  edp: prefixed("J·s"),
  time: [...prefixed("s").slice(0, 3), { size: 60, name: "min" }, { size: 3600, name: "h" }],
  mass: [...prefixed("g").slice(0, 4), { size: 1e6, name: "t" }],
  plain: [{ size: 1, name: "" }],
};

/** @typedef {keyof typeof UNITS} Kind */

/**
 * @param {Kind} kind
 * @param {number} value
 * @returns {Unit}
 */
export function unitFor(kind, value) {
  const units = UNITS[kind];
  // 90 s reads better than 1.5 min.
  const fits = units.filter(
    ({ size }) => Math.abs(value || 1) >= size * (kind === "time" && size > 1 ? 2 : 1),
  );
  return fits.at(-1) ?? units[0];
}

/**
 * @param {number} value
 * @param {number} digits significant ones
 */
export function number(value, digits) {
  if (value === 0) return "0";
  const notation = Math.abs(value) < 1e-6 || Math.abs(value) >= 1e12 ? "scientific" : "standard";
  return value.toLocaleString("en-US", {
    minimumSignificantDigits: digits,
    maximumSignificantDigits: digits,
    notation,
    useGrouping: false,
  });
}

/**
 * @param {Kind} kind
 * @param {Figure} value
 * @param {{estimated?: boolean, digits?: number, unit?: Unit}} options
 */
export function figure(kind, value, { estimated = false, digits = 3, unit } = {}) {
  if (typeof value !== "number") return NONE;
  const { size, name } = unit ?? unitFor(kind, value);
  return `${estimated ? "≈ " : ""}${number(value / size, estimated ? 2 : digits)} ${name}`
    .trim()
    .replaceAll(" ", "\u00a0");
}

/**
 * An energy and its error bar. The figure goes on to the bar's first digit, so rounding adds no error of note.
 * @param {Figure} joules
 * @param {Figure} error
 * @param {boolean} estimated
 */
export function energyAndMargin(joules, error, estimated) {
  if (typeof joules !== "number" || typeof error !== "number" || !(error > 0)) {
    return [figure("energy", joules, { estimated })];
  }
  const place = (/** @type {number} */ value) => Math.floor(Math.log10(Math.abs(value)));
  const digits = Math.max(3, Math.min(MOST_DIGITS, place(joules) - place(error) + 1));
  const unit = unitFor("energy", joules);
  const margin = figure("energy", error, { digits: 2, unit: error < unit.size / 10 ? undefined : unit });
  return [
    figure("energy", joules, { estimated, digits }),
    `±\u00a0${margin.replace(/(\.\d*)0(?=\s)/, "$1").replace(/\.(?=\s)/, "")}`,
  ];
}

/** @param {Figure} value */
export const count = (value) => (typeof value === "number" ? value.toLocaleString("en-US") : NONE);

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * @param {Figure} value
 * @param {string} unit
 */
export const whole = (value, unit) => (typeof value === "number" ? `${value.toFixed(0)}${unit}` : NONE);

/** @param {Figure} share from 0 to 1 */
export const spread = (share) =>
  typeof share === "number" ? `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%` : NONE;

/**
 * Rounded down, so that 94.9% does not pass for 95%.
 * @param {Figure} share
 */
export const coverage = (share) => (typeof share === "number" ? `${Math.floor(100 * share + 1e-9)}%` : NONE);

/**
 * With the digits that compare prints.
 * @param {Figure} pct
 */
export function change(pct) {
  if (typeof pct !== "number") return NONE;
  const decimals = [1, 2, 3].find((d) => Math.abs(pct) * 10 ** d >= 0.5) ?? 1;
  return `${["−", "", "+"][Math.sign(pct) + 1]}${Math.abs(pct).toFixed(decimals)}%`;
}

/** @param {Figure} seconds Unix time */
export function moment(seconds) {
  const date = new Date(1000 * (seconds ?? NaN));
  return isNaN(date.getTime())
    ? NONE
    : date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
