// A comparison's medians and changes, with a row for each setting.
import { swatch } from "./chart.js";
import { aside, below, el, group } from "./dom.js";
import { change, count, figure, NONE, spread, unitFor, whole } from "./format.js";
import { doubts, flag, table } from "./parts.js";

/** @typedef {import("./api.js").Block} Block */
/** @typedef {import("./api.js").Side} Side */

export const KEYS = /** @type {const} */ ({
  energy: ["energy_j", "energy_per_unit_j"],
  time: ["duration_s", "duration_per_unit_s"],
  edp: ["edp_js", "edp_per_unit_js"],
});

/** @param {Block} block */
export const settingOf = (block) => block.setting || "Default";

/** @param {Block} block */
export const versusOf = (block) => /** @type {import("./api.js").Versus} */ (block.commands[1].vs_baseline);

/**
 * A cell with a line for each side.
 * @param {Block} block
 * @param {(side: Side) => import("./dom.js").Child[]} line
 */
const bothSides = (block, line) =>
  group(
    ...block.commands.map((side, i) =>
      el(
        "span",
        { class: "side", title: side.name },
        swatch(i),
        el("span", { class: "unseen" }, side.name),
        ...line(side),
      ),
    ),
  );

/**
 * @param {string} title
 * @param {keyof typeof KEYS} kind
 * @param {Block[]} blocks
 */
function medianColumn(title, kind, blocks) {
  const perUnit = blocks.filter((block) => block.per_unit).length;
  const keyOf = (/** @type {Block} */ block) => KEYS[kind][block.per_unit ? 1 : 0];
  const medians = blocks.flatMap((block) =>
    block.commands.map((side) => side[keyOf(block)]?.median || Infinity),
  );
  const unit = unitFor(kind, Math.min(...medians) < Infinity ? Math.min(...medians) : 1);
  const cell = (/** @type {Block} */ block) => {
    const key = keyOf(block);
    return bothSides(block, (side) => [
      figure(kind, side[key]?.median, {
        estimated: side.estimated && kind !== "time",
        digits: 4,
        unit,
      }),
      block.per_unit && perUnit < blocks.length && "per unit",
      kind !== "edp" && side.runs.length > 1 && aside(`(${spread(side[key]?.spread)})`),
    ]);
  };
  return { title: perUnit === blocks.length ? `${title} per unit` : title, cell };
}

/** @param {Block} block */
function energyChange(block) {
  const {
    energy_change_pct: pct,
    energy_change_ci_pct: interval,
    energy_p_text,
    verdict: word,
  } = versusOf(block);
  if (pct == null) return aside("no verdict");
  const look = word === "less" ? "good" : word === "more" && "bad";
  return group(
    el("span", { class: look }, change(pct)),
    " ",
    aside(energy_p_text),
    interval && below(interval.map(change).join(" to ")),
  );
}

/** @param {Block} block */
function timeChange(block) {
  const { time_change_pct: pct, time_p_text } = versusOf(block);
  return pct == null ? NONE : group(change(pct), below(time_p_text));
}

/** @param {Block} block */
function settingCell(block) {
  const found = block.commands.flatMap((side) => side.runs).flatMap(doubts);
  const kinds = new Set(
    found.map((doubt) =>
      doubt.replace(/^coverage .*/, "coverage under 95%").replace(/^rank .*/, "single ranks"),
    ),
  );
  const [a, b] = block.commands.map((side) => count(side.runs.length));
  return group(settingOf(block), ...[...kinds].map(flag), below(`${a} and ${b} runs`));
}

/** @param {Block[]} blocks */
export const figures = (blocks) =>
  table(
    "Medians and changes",
    [
      { title: "Setting", cell: settingCell },
      medianColumn("Energy", "energy", blocks),
      { title: "Energy change", cell: energyChange },
      medianColumn("Time", "time", blocks),
      { title: "Time change", cell: timeChange },
      medianColumn("Energy × time", "edp", blocks),
      {
        title: "Throttled",
        cell: (block) => bothSides(block, (side) => [whole(side.gpu?.throttled_pct, "%")]),
      },
    ],
    blocks,
  );
