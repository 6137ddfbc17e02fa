// A comparison as energy against time.
import { runAddress } from "./api.js";
import { drawChart } from "./chart.js";
import { KEYS, settingOf } from "./compare_table.js";
import { counted, energyAndMargin, figure, moment } from "./format.js";
import { doubts, isEstimate } from "./parts.js";

/** @typedef {import("./api.js").Block} Block */
/** @typedef {import("./chart.js").Point} Point */

/**
 * @param {Block} block
 * @param {number} series
 * @param {boolean} perUnit
 * @returns {Point[]}
 */
const runPoints = (block, series, perUnit) =>
  block.commands[series].runs.flatMap((run) => {
    if (run.energy_j == null) return [];
    const [x, y, error] = [run.duration_s, run.energy_j, run.energy_err_j ?? 0].map(
      (all) => all / ((perUnit && run.units) || 1),
    );
    const energy = energyAndMargin(y, error, isEstimate(run)).join(" ");
    const lines = () => [
      run.name,
      `${energy} in ${figure("time", x)}`,
      moment(run.started_at),
      ...doubts(run),
    ];
    return [
      { x, y, error, series, lines, look: "faint", isFlagged: doubts(run).length > 0, href: runAddress(run) },
    ];
  });

/**
 * @param {Block} block
 * @param {number} series
 * @param {boolean} perUnit
 * @returns {Point[]}
 */
function medianPoints(block, series, perUnit) {
  const side = block.commands[series];
  const [x, y] = [KEYS.time, KEYS.energy].map((keys) => side[keys[perUnit ? 1 : 0]]?.median);
  if (x === undefined || y === undefined) return [];
  const lines = () => [
    `${side.name}, ${settingOf(block)}`,
    `${figure("energy", y, { estimated: side.estimated, digits: 4 })} in ${figure("time", x)}`,
    `Median of ${counted(side.runs.length, "run")}`,
  ];
  return [{ x, y, series, lines, look: "large", label: block.setting.replace(/ power| locked/g, "") }];
}

/** @param {Block[]} blocks */
export function picture(blocks) {
  const perUnit = blocks.every((block) => block.per_unit);
  const per = perUnit ? " per unit" : "";
  // A curve varies one thing: the limit under one lock, or else the lock alone.
  const curveOf = (/** @type {Block} */ block) =>
    blocks.some((other) => other.locked_mhz === block.locked_mhz && other.limit_pct != null)
      ? block.locked_mhz
      : "locks";
  const curves = [...new Set(blocks.map(curveOf))].flatMap((curve) =>
    [0, 1].map((series) =>
      blocks.filter((it) => curveOf(it) === curve).flatMap((it) => medianPoints(it, series, perUnit)),
    ),
  );
  const sides = blocks.flatMap((block) => block.commands);
  const estimates = sides.filter((side) => side.estimated).length;
  const energy = estimates === sides.length ? "Estimated energy" : "Energy";
  const caveat = estimates > 0 && estimates < sides.length ? ", partly estimated" : "";
  return drawChart({
    description: "Energy against time, for every run and for each setting's medians",
    x: { title: `Time${per}`, kind: "time" },
    y: { title: `${energy}${per}${caveat}`, kind: "energy" },
    points: [
      ...blocks.flatMap((it) => [0, 1].flatMap((series) => runPoints(it, series, perUnit))),
      ...curves.flat(),
    ],
    curves,
    height: 340,
  });
}
