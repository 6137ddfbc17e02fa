// A project's totals, and its runs as a chart over time and as a list.
import { address, apiAddress, get, runAddress } from "./api.js";
import { COLOURS, drawChart } from "./chart.js";
import { el, group, named, present } from "./dom.js";
import { counted, energyAndMargin, figure, moment, NONE } from "./format.js";
import {
  button,
  card,
  complaint,
  doubts,
  download,
  familyOf,
  flags,
  isEstimate,
  note,
  projectFlags,
  projectHead,
  table,
  withMargin,
} from "./parts.js";
import { dailyEnergy, totalTiles } from "./totals.js";

/** @typedef {import("./api.js").Run} Run */
/** @typedef {{title: string, key: "energy_j" | "duration_s" | "avg_w" | "co2_g" | "cost", kind: import("./format.js").Kind}} Metric */

const RUNS_AT_ONCE = 200;
const ROWS_AT_ONCE = 25;
const TYPING_PAUSE_MS = 200;

/** @type {Metric[]} */
const METRICS = [
  { title: "Energy", key: "energy_j", kind: "energy" },
  { title: "Time", key: "duration_s", kind: "time" },
  { title: "Power", key: "avg_w", kind: "power" },
  { title: "CO₂", key: "co2_g", kind: "mass" },
  { title: "Cost", key: "cost", kind: "plain" },
];

/**
 * @param {Run} run
 * @param {Metric} metric
 */
const shown = (run, { key, kind }) =>
  figure(kind, run[key], { estimated: key !== "duration_s" && isEstimate(run) });

/**
 * @param {Run[]} runs
 * @param {Metric} metric
 */
function chartOf(runs, metric) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const family of runs.map((run) => familyOf(run.name)))
    counts.set(family, (counts.get(family) ?? 0) + 1);
  const families = [...counts].sort((a, b) => b[1] - a[1]).map(([family]) => family);
  const legend = families.slice(0, COLOURS);
  const points = runs.flatMap((run) => {
    const [y, series] = [run[metric.key], legend.indexOf(familyOf(run.name))];
    if (typeof y !== "number") return [];
    const error = metric.key === "energy_j" ? run.energy_err_j : null;
    /** @type {import("./chart.js").Point} */
    const point = {
      x: run.started_at,
      y,
      error,
      series: series < 0 ? COLOURS : series,
      isFlagged: doubts(run).length > 0,
      href: runAddress(run),
      lines: () => [
        run.name,
        error ? energyAndMargin(y, error, isEstimate(run)).join(" ") : shown(run, metric),
        moment(run.started_at),
        ...doubts(run),
      ],
    };
    return [point];
  });
  return drawChart({
    description: `${metric.title} of each run over time`,
    x: { title: "Started", kind: "date" },
    y: { title: metric.title, kind: metric.kind, fromZero: true },
    points,
    legend: families.length > COLOURS ? [...legend, "Other names"] : legend,
    height: 280,
  });
}

/** @param {Run[]} runs */
const runTable = (runs) =>
  table(
    "Runs",
    [
      { title: "Run", cell: (run) => group(el("a", { href: runAddress(run) }, named(run.name)), flags(run)) },
      { title: "Started", look: "words", cell: (run) => moment(run.started_at) },
      {
        title: "Host",
        look: "words minor",
        cell: (run) => el("bdi", { class: "clipped" }, run.host || NONE),
      },
      {
        title: "Energy",
        cell: (run) => withMargin(run.energy_j, run.energy_err_j, isEstimate(run)),
      },
      ...METRICS.slice(1)
        .filter(({ key }) => runs.some((run) => run[key] != null))
        .map((metric) => ({
          title: metric.title,
          look: metric.key === "co2_g" || metric.key === "cost" ? "minor" : undefined,
          cell: (/** @type {Run} */ run) => shown(run, metric),
        })),
    ],
    runs,
  );

/** @param {URLSearchParams} query */
export async function historyPage(query) {
  const project = query.get("project") ?? "";
  const search = el("input", {
    type: "search",
    class: "search",
    placeholder: "Search run names",
    "aria-label": "Search run names",
    maxlength: 200,
  });
  const csv = download("Export CSV", "runs.csv", { project });
  const [picture, daily, rows, results] = [el("div"), el("div"), el("div"), el("div")];
  const status = el("span", { class: "aside", role: "status" });
  const older = button("Show older runs", () => showOlder().catch(fail), { class: "more" });
  const choices = METRICS.map((it) => button(it.title, () => choose(it)));
  const cards = [
    card(
      "Runs over time",
      el("div", { class: "choices", role: "group", "aria-label": "Figure to draw" }, ...choices),
      picture,
    ),
    daily,
    card("Runs", status, rows, older),
  ];
  /** @type {{runs: Run[], next: string | null}} */
  let found = { runs: [], next: null };
  let [metric, rowCount, asked, pause] = [METRICS[0], ROWS_AT_ONCE, 0, 0];

  /** @param {unknown} error */
  function fail(error) {
    results.replaceChildren(complaint(error));
  }

  /** @param {Metric} chosen */
  function choose(chosen) {
    metric = chosen;
    choices.forEach((choice, i) => {
      choice.setAttribute("aria-pressed", String(METRICS[i] === metric));
      choice.hidden = METRICS[i] !== metric && !found.runs.some((run) => run[METRICS[i].key] != null);
    });
    const remarks = [
      found.next &&
        `The latest ${counted(found.runs.length, "run")}; showing older ones below adds them here. `,
      metric.key === "energy_j" && "Bars are 95% intervals. ",
      found.runs.some((run) => doubts(run).length > 0) && "Hollow points are flagged runs.",
    ];
    picture.replaceChildren(chartOf(found.runs, metric), note(...present(remarks)));
  }

  function show() {
    const visible = found.runs.slice(0, rowCount);
    older.hidden = !found.next && visible.length === found.runs.length;
    status.textContent = `${older.hidden ? "" : "The latest "}${counted(visible.length, "run")}`;
    daily.hidden = search.value.trim() !== "";
    rows.replaceChildren(runTable(visible));
    choose(metric);
    if (visible.length === 0) {
      results.replaceChildren(
        el("p", { class: "card empty", role: "status" }, "No run's name holds “", named(search.value), "”."),
      );
    } else if (!cards[0].parentNode) {
      results.replaceChildren(...cards);
    }
  }

  /**
   * False if a later request has overtaken this one.
   * @param {string} [before]
   */
  async function load(before) {
    const ticket = ++asked;
    const filter = { project, search: search.value.trim() || undefined };
    /** @type {typeof found} */
    const reply = await get("runs", { ...filter, before, limit: String(RUNS_AT_ONCE) });
    if (ticket !== asked) return false;
    found = { runs: before ? [...found.runs, ...reply.runs] : reply.runs, next: reply.next };
    csv.href = apiAddress("runs.csv", filter);
    history.replaceState(null, "", address("/history", filter));
    return true;
  }

  async function showOlder() {
    const firstNew = rowCount;
    if (firstNew + ROWS_AT_ONCE > found.runs.length && found.next && !(await load(found.next))) return;
    rowCount = firstNew + ROWS_AT_ONCE;
    show();
    rows.querySelectorAll("a")[firstNew]?.focus({ preventScroll: true });
  }

  async function refresh() {
    if (!(await load())) return;
    rowCount = ROWS_AT_ONCE;
    show();
  }

  search.value = query.get("search") ?? "";
  search.addEventListener("input", () => {
    found.next = null; // it belongs to the search before
    clearTimeout(pause);
    pause = setTimeout(() => refresh().catch(fail), TYPING_PAUSE_MS);
  });
  const [summary] = await Promise.all([get("project", { project }), refresh()]);
  daily.append(...present([dailyEnergy(summary)]));
  const actions = [csv, download("PDF report", "report.pdf", { project })];
  return [projectHead(project, actions, projectFlags(summary)), totalTiles(summary), search, results];
}
