// Where an axis starts and ends, and its ticks.
import { unitFor } from "./format.js";

/** @typedef {{title: string, kind: import("./format.js").Kind | "date" | "count", fromZero?: boolean}} AxisSpec */
/** @typedef {{low: number, high: number, title: string, ticks: {at: number, text: string}[]}} Axis */

const HOUR_S = 3600;
export const DAY_S = 24 * HOUR_S;
const DATE_STEPS_S = [
  ...[1, 2, 5, 15, 30].flatMap((n) => [n, n * 60]),
  ...[1, 3, 6, 12].map((n) => n * HOUR_S),
  ...[1, 2, 7, 14, 30, 61, 91, 182, 365].map((n) => n * DAY_S),
].sort((a, b) => a - b);

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((n) => n * power >= least) ?? 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step || 0);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
function dateTicks(low, high, most) {
  const least = (high - low) / most;
  const step = DATE_STEPS_S.find((s) => s >= least) ?? 365 * DAY_S * roundStep(least / (365 * DAY_S));
  const offset = (/** @type {number} */ at) => 60 * (new Date(1000 * at).getTimezoneOffset() || 0);
  return multiples(low - offset(low), high - offset(high), step).map((local) => {
    /** @type {Intl.DateTimeFormatOptions} */
    const style =
      local % DAY_S === 0
        ? { month: "short", ...(step > 91 * DAY_S ? { year: "numeric" } : { day: "numeric" }) }
        : {
            hour: "2-digit",
            minute: "2-digit",
            hourCycle: "h23",
            ...(step < 60 ? { second: "2-digit" } : {}),
          };
    const at = local + offset(local);
    return { at, text: new Date(1000 * at).toLocaleString(undefined, style) };
  });
}

/**
 * @param {AxisSpec} spec
 * @param {number[]} values
 * @param {number} most ticks
 * @returns {Axis}
 */
export function makeAxis({ title, kind, fromZero }, values, most) {
  const least = values.reduce((a, b) => Math.min(a, b), fromZero ? 0 : Infinity);
  const greatest = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const room = 0.06 * (greatest - least) || (kind === "date" ? 60 : Math.abs(greatest) / 20 || 1);
  const low = least >= 0 ? Math.max(0, least - room) : least - room;
  const high = greatest + room;
  if (kind === "date") return { low, high, title, ticks: dateTicks(low, high, most) };
  const { size, name } = unitFor(kind === "count" ? "plain" : kind, greatest);
  const step = Math.max(roundStep((0.75 * (high - low)) / size / most), kind === "count" ? 1 : 1e-12);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const ticks = multiples(low / size, high / size, step).map((at) => ({
    at: at * size,
    text: at.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }),
  }));
  return { low, high, title: name ? `${title} (${name})` : title, ticks };
}
