// What all the runs of a project add up to.
import { drawChart } from "./chart.js";
import { count, counted, figure } from "./format.js";
import { card, doubtsOfTotals, note, tiles, total } from "./parts.js";

/** @typedef {import("./api.js").Project} Project */

const FEWEST_DAYS = 3;

/** @param {Project} it */
export function totalTiles(it) {
  /** @type {(runs: number, flag: string) => string | false} */
  const basis = (runs, flag) =>
    runs === 0 ? `needs ${flag}` : runs < it.runs && `known for ${counted(runs, "run")}`;
  return tiles([
    ["Runs", count(it.runs)],
    [
      "Energy",
      total(it, "energy", it.energy_j),
      it.energy_j != null && total(it, "wattHours", it.energy_j / 3600),
    ],
    ["Time", figure("time", it.duration_s)],
    ["CO₂", total(it, "mass", it.co2_g), basis(it.co2_runs, "--country")],
    ["Cost", total(it, "plain", it.cost), basis(it.cost_runs, "--price-per-kwh")],
  ]);
}

/** @param {Project} project */
export function dailyEnergy({ days }) {
  const points = days.map((day) => ({
    x: Date.parse(`${day.date}T00:00`) / 1000,
    y: day.energy_j ?? 0,
    series: 0,
    look: /** @type {const} */ ("bar"),
    isFlagged: doubtsOfTotals(day).length > 0,
    lines: () => [
      day.date,
      `${total(day, "energy", day.energy_j)} in ${counted(day.runs, "run")}`,
      ...doubtsOfTotals(day),
    ],
  }));
  return (
    days.length >= FEWEST_DAYS &&
    card(
      "Energy per day",
      null,
      drawChart({
        description: "Total energy of each day",
        x: { title: "Day", kind: "date" },
        y: { title: "Energy", kind: "energy", fromZero: true },
        points,
        height: 190,
      }),
      note(
        `The latest ${counted(days.length, "day")} with runs, in UTC. A run counts on the day that it started. `,
        points.some((point) => point.isFlagged) && "Hollow bars hold flagged runs.",
      ),
    )
  );
}
