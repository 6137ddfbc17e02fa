// The pieces that the pages share.
import { address, apiAddress } from "./api.js";
import { aside, below, el, group, named } from "./dom.js";
import { count, counted, coverage, energyAndMargin, figure } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Quality} Quality */

const LEAST_COVERAGE = 0.95;

/** @param {Quality} run */
export const isEstimate = (run) => run.source === "estimated" || run.source === "mixed";

/**
 * A name without the setting that compare adds to it.
 * @param {string} name
 */
export const familyOf = (name) =>
  name.replace(/(?<=.) @ (\d+(\.\d+)?% power(, \d+ MHz locked)?|\d+ MHz locked)$/s, "");

/** @param {Quality} run */
export const doubts = (run) =>
  [
    run.source === "estimated" && "estimate",
    run.source === "mixed" && "part estimate",
    typeof run.coverage === "number" && run.coverage < LEAST_COVERAGE && `coverage ${coverage(run.coverage)}`,
    run.partial && "partial",
    String(run.warning_codes).includes("shared") && "shared",
    (run.cluster?.ranks ?? 1) > 1 && `rank ${run.cluster?.rank} of ${run.cluster?.ranks}`,
    run.exit_code && `exit ${run.exit_code}`,
  ].filter((doubt) => typeof doubt === "string");

/**
 * @param {import("./format.js").Figure} joules
 * @param {import("./format.js").Figure} error
 * @param {boolean} estimated
 */
export function withMargin(joules, error, estimated) {
  const [energy, margin] = energyAndMargin(joules, error, estimated);
  return group(energy, " ", aside(margin));
}

/** @param {string} text */
export const flag = (text) => el("span", { class: "flag" }, text);

/** @param {Quality} run */
export function flags(run) {
  const texts = doubts(run);
  if (texts.length === 0 && run.warnings?.length) texts.push(counted(run.warnings.length, "warning"));
  return group(...texts.flatMap((text) => [" ", flag(text)]));
}

/** @param {import("./api.js").Totals} totals */
export const doubtsOfTotals = ({ estimated_runs, low_coverage_runs, partial_runs, shared_runs }) =>
  [
    estimated_runs > 0 && counted(estimated_runs, "estimate"),
    low_coverage_runs > 0 && `${count(low_coverage_runs)} with coverage under 95%`,
    partial_runs > 0 && `${count(partial_runs)} partial`,
    shared_runs > 0 && `${count(shared_runs)} shared, perhaps counted twice`,
  ].filter((doubt) => doubt !== false);

/** @param {import("./api.js").Totals} totals */
export const projectFlags = (totals) => group(...doubtsOfTotals(totals).flatMap((text) => [" ", flag(text)]));

/**
 * A total that holds estimates is marked, and rounded like one if it holds nothing else.
 * @param {import("./api.js").Totals} totals
 * @param {import("./format.js").Kind} kind
 * @param {import("./format.js").Figure} value
 */
export function total({ runs, estimated_runs }, kind, value) {
  const estimated = estimated_runs === runs;
  return (estimated_runs > 0 && !estimated && value != null ? "≈ " : "") + figure(kind, value, { estimated });
}

/**
 * @param {string} title
 * @param {Child} beside the title
 * @param {Child[]} children
 */
export const card = (title, beside, ...children) =>
  el("section", { class: "card" }, el("div", { class: "row" }, el("h2", {}, title), beside), ...children);

/** @param {Child[]} children */
export const note = (...children) => el("p", { class: "note" }, ...children);

/** @param {string[]} texts */
export const warnings = (texts) =>
  texts.length > 0 &&
  el(
    "section",
    { class: "card warnings" },
    el("h2", {}, counted(texts.length, "warning")),
    el("ul", {}, ...texts.map((text) => el("li", {}, text))),
  );

/** @param {[string, Child, Child?][]} items title, figure and small print */
export const tiles = (items) =>
  el(
    "dl",
    { class: "card tiles" },
    ...items.map(([title, value, small]) =>
      el("div", {}, el("dt", {}, title), el("dd", {}, value, below(small))),
    ),
  );

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child, look?: string}} Column
 */

/**
 * The first column names the rows.
 * @template Row
 * @param {string} label
 * @param {(Column<Row> | false)[]} wanted
 * @param {Row[]} rows
 */
export function table(label, wanted, rows) {
  const columns = wanted.filter((column) => column !== false);
  const titles = columns.map(({ title, look }) => el("th", { scope: "col", class: look }, title));
  const cells = (/** @type {Row} */ row) =>
    columns.map(({ title, cell, look }, i) =>
      i === 0
        ? el("th", { scope: "row" }, cell(row))
        : el("td", { class: look, "data-title": title }, cell(row)),
    );
  const body = el("tbody", {}, ...rows.map((row) => el("tr", {}, ...cells(row))));
  return el(
    "div",
    { class: "scroll" },
    el("table", { "aria-label": label }, el("thead", {}, el("tr", {}, ...titles)), body),
  );
}

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {import("./dom.js").Attributes} attributes
 */
export function button(text, action, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * A link to a file. It has no download attribute, so that a refusal is shown and not saved.
 * @param {string} text
 * @param {string} route
 * @param {Record<string, string | undefined>} values
 */
export const download = (text, route, values = {}) =>
  el("a", { class: "button", href: apiAddress(route, values) }, text);

/** @param {unknown} error */
export const complaint = (error) =>
  el("p", { class: "card warnings", role: "alert" }, error instanceof Error ? error.message : String(error));

/**
 * @param {string} title
 * @param {{project?: string, beside?: Child, actions?: Child[], tabs?: Child}} parts
 */
export function head(title, { project, beside, actions = [], tabs }) {
  const parent = project && group(el("a", { href: address("/history", { project }) }, named(project)), " / ");
  document.title = `${title} · joulemark`;
  return el(
    "div",
    { class: "head" },
    el(
      "nav",
      { class: "trail", "aria-label": "Breadcrumb" },
      el("a", { href: "/" }, "Projects"),
      " / ",
      parent,
    ),
    el(
      "div",
      { class: "row" },
      el("h1", {}, named(title), beside),
      el("div", { class: "actions" }, ...actions),
    ),
    tabs,
  );
}

/**
 * @param {string} project
 * @param {Child[]} actions
 * @param {Child} [beside]
 */
export function projectHead(project, actions = [], beside) {
  const links = Object.entries({ "/history": "History", "/compare": "Compare runs" }).map(([path, text]) =>
    el("a", { href: address(path, { project }), "aria-current": path === location.pathname && "page" }, text),
  );
  return head(project, {
    actions,
    beside,
    tabs: el("nav", { class: "tabs", "aria-label": "Project" }, ...links),
  });
}
