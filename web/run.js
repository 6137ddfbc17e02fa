// One run: its figures, phases or steps, devices and circumstances.
import { address, get } from "./api.js";
import { drawChart } from "./chart.js";
import { aside, below, el, group, named } from "./dom.js";
import { count, counted, coverage, energyAndMargin, figure, moment, NONE, spread, whole } from "./format.js";
import {
  card,
  download,
  familyOf,
  flags,
  head,
  isEstimate,
  note,
  table,
  tiles,
  warnings,
  withMargin,
} from "./parts.js";

/** @typedef {import("./api.js").Run} Run */

const ATTRIBUTIONS = new Map([
  ["whole_gpu", "All that the GPUs and other devices used while it ran, whoever caused it"],
  ["whole_device", "All that the devices used while it ran, whoever caused it"],
  ["sm_time", "A share of the GPU, by how long its kernels ran"],
  ["busy_time", "A share of the GPU, by how long it kept it busy"],
  ["memory_share", "A rough share of the GPU, by the memory that it held"],
  ["cpu_guess", "A guess: it had most of the CPU work while the GPU was in use"],
  ["cpu_time", "By its share of CPU time"],
]);

/** @param {Run} run */
function overview(run) {
  const rough = { estimated: isEstimate(run) };
  const absence = run.summary && !run.meters ? "counted in the runs of the jobs" : "not measured";
  const wattHours = run.energy_j == null ? absence : figure("wattHours", run.energy_j / 3600, rough);
  const [energy, margin] = energyAndMargin(run.energy_j, run.energy_err_j, rough.estimated);
  const needs = (/** @type {string} */ flag) => run.energy_j != null && `needs ${flag}`;
  return tiles([
    ["Energy", energy, [margin, wattHours].filter(Boolean).join(" · ")],
    ["Time", figure("time", run.duration_s)],
    [
      "Average power",
      figure("power", run.avg_w, rough),
      run.peak_w != null && `peak ${figure("power", run.peak_w, rough)}`,
    ],
    ["CO₂", figure("mass", run.co2_g, rough), run.co2_g == null && needs("--country")],
    ["Cost", figure("plain", run.cost, rough), run.cost == null && needs("--price-per-kwh")],
  ]);
}

/** @param {Run} run */
function phases(run) {
  const rows = Object.entries(run.summary ?? {}).map(([name, phase]) => ({
    ...phase,
    name,
    estimated: isEstimate(phase.source ? phase : run),
  }));
  if (rows.length === 0) return null;
  /** @typedef {(typeof rows)[number]} Row */
  const share = (/** @type {Row} */ row) => {
    const value = (row.total_energy_j ?? NaN) / (run.energy_j ?? NaN);
    return isFinite(value) ? group(el("meter", { value, "aria-hidden": "true" }), spread(value)) : NONE;
  };
  /** @type {(kind: "energy" | "time", of: import("./api.js").Spread | null, estimated?: boolean) => Node} */
  const median = (kind, of, estimated) =>
    group(
      figure(kind, of?.median, { estimated }),
      " ",
      of?.spread != null && aside(`(${spread(of.spread)})`),
    );
  const remarks = rows.flatMap((row) =>
    [row.warnings ?? []].flat().map((text) => note(named(row.name), `: ${text}`)),
  );
  return card(
    "Phases",
    download("Export CSV", `runs/${run.id}/phases.csv`),
    table(
      "Phases",
      [
        { title: "Phase", cell: (row) => group(named(row.name), flags(row)) },
        { title: "Count", cell: (row) => count(row.count) },
        {
          title: "Total energy",
          cell: (row) => withMargin(row.total_energy_j, row.total_energy_err_j, row.estimated),
        },
        { title: "Share of the run", look: "words", cell: share },
        { title: "Total time", cell: (row) => figure("time", row.total_duration_s) },
        { title: "Median energy", cell: (row) => median("energy", row.energy_j, row.estimated) },
        { title: "Median time", cell: (row) => median("time", row.duration_s) },
        rows.some((row) => row.energy_per_unit_j != null) && {
          title: "Energy per unit",
          cell: (row) => figure("energy", row.energy_per_unit_j, row),
        },
      ],
      rows,
    ),
    note(
      "In brackets, the spread: interquartile range over median. Phases that nest or overlap each hold the full energy of their time.",
    ),
    ...remarks,
  );
}

/** @param {Run} run */
function steps(run) {
  if (!Array.isArray(run.steps?.rows)) return null;
  const { rows, count: stepCount, energy_per_step_j, other_j } = run.steps;
  const rough = { estimated: isEstimate(run) };
  const points = rows.flatMap((row) => {
    const [x, y] = [row?.step, row?.energy_per_step_j];
    if (typeof x !== "number" || typeof y !== "number") return [];
    const error = typeof row.energy_err_j === "number" ? row.energy_err_j / row.steps : null;
    const lines = () => [
      row.steps > 1 ? `${counted(row.steps, "step")} up to ${count(x)}` : `Step ${count(x)}`,
      `${energyAndMargin(y, error, rough.estimated).join(" ")} a step`,
      `${figure("power", row.avg_w, rough)} on average`,
    ];
    return [
      { x, y, error, lines, series: 0, look: rows.length > 100 ? /** @type {const} */ ("small") : undefined },
    ];
  });
  return card(
    "Steps",
    download("Export CSV", `runs/${run.id}/steps.csv`),
    drawChart({
      description: "Energy of each step",
      x: { title: "Step", kind: "count" },
      y: {
        title: rough.estimated ? "Estimated energy per step" : "Energy per step",
        kind: "energy",
        fromZero: true,
      },
      points,
      curves: [points],
      height: 280,
    }),
    note(
      el(
        "strong",
        {},
        `${counted(stepCount, "step")}, ${figure("energy", energy_per_step_j, rough)} each on average. `,
      ),
      Boolean(other_j) && `Validation and checkpoints took another ${figure("energy", other_j, rough)}. `,
      "Bars are 95% intervals.",
    ),
  );
}

/** @param {Run} run */
function devices(run) {
  const bare = Object.entries(run.devices ?? {}).map(([name, energy_j]) => ({ name, energy_j }));
  /** @type {import("./api.js").Meter[]} */
  const meters = run.meters ?? bare;
  if (meters.length === 0) return null;
  const estimated = (/** @type {import("./api.js").Meter} */ it) =>
    it.method ? it.method === "estimate" : isEstimate(run);
  return card(
    "Devices",
    null,
    table(
      "Devices",
      [
        {
          title: "Device",
          cell: (it) =>
            group(
              named(it.name),
              flags({ source: estimated(it) ? "estimated" : "", partial: it.partial }),
              below(it.id),
            ),
        },
        { title: "Method", look: "words", cell: (it) => String(it.method ?? NONE).replaceAll("_", " ") },
        { title: "Energy", cell: (it) => withMargin(it.energy_j, it.energy_err_j, estimated(it)) },
        { title: "Peak power", cell: (it) => figure("power", it.peak_w, { estimated: estimated(it) }) },
      ],
      meters,
    ),
  );
}

/**
 * Facts that are unknown are left out.
 * @param {string} title
 * @param {Record<string, string | false | null | undefined>} known
 */
function facts(title, known) {
  const items = Object.entries(known).flatMap(([term, text]) =>
    text && text !== NONE ? [el("dt", {}, term), el("dd", {}, named(text))] : [],
  );
  return card(title, null, el("dl", { class: "facts" }, ...items));
}

/** @param {Run} run */
const circumstances = (run) =>
  facts("About this run", {
    Started: moment(run.started_at),
    Host: run.host,
    Processor: run.hardware?.cpu_model,
    Source: run.source,
    Attribution: ATTRIBUTIONS.get(run.attribution ?? "") ?? run.attribution?.replaceAll("_", " "),
    Coverage: coverage(run.coverage),
    "Units of work": count(run.units),
    "Energy per unit": figure("energy", run.energy_per_unit_j, { estimated: isEstimate(run) }),
    "CO₂ basis": run.co2_basis,
    PUE: run.pue !== 1 && figure("plain", run.pue),
    "Exit status": run.exit_code?.toString(),
    Id: run.id,
  });

/** @param {import("./api.js").Health} gpu */
const health = (gpu) =>
  facts("GPU health", {
    Clock:
      gpu.clock_mhz != null && `${whole(gpu.clock_mhz, " MHz")}, ${whole(gpu.clock_pct, "%")} of the maximum`,
    Busy: whole(gpu.busy_pct, "%"),
    Throttled: whole(gpu.throttled_pct, "% of the time"),
    "Throttled by": [gpu.throttle_reasons].flat().join(", ").replaceAll("_", " "),
    "At the start": whole(gpu.temp_start_c, " °C"),
    Hottest: whole(gpu.temp_max_c, " °C"),
    "Power limit": whole(gpu.power_limit_w, " W"),
  });

/** @param {string} id */
export async function runPage(id) {
  /** @type {Run} */
  const run = await get(`runs/${id}`);
  const { project } = run;
  const actions = [
    el(
      "a",
      { class: "button", href: address("/compare", { project, b: familyOf(run.name) }) },
      "Compare with…",
    ),
    download("PDF report", `runs/${id}/report.pdf`),
  ];
  return [
    head(run.name, { project, actions, beside: flags(run) }),
    overview(run),
    warnings(run.warnings ?? []),
    phases(run),
    steps(run),
    devices(run),
    el("div", { class: "pair" }, circumstances(run), run.gpu && health(run.gpu)),
    note(
      "± is the 95% interval that the meters' timing and resolution leave, without a sensor's own gain error. For an estimate, it is the model's known error.",
    ),
  ];
}
