// Compare runs. Every statistic and sentence comes from the server, which shares its code with `compare`.
import { address, get, runAddress } from "./api.js";
import { drawChart, swatch } from "./chart.js";
import { aside, below, el, group, named, present } from "./dom.js";
import {
  change,
  count,
  counted,
  energyAndMargin,
  figure,
  moment,
  NONE,
  spread,
  unitFor,
  whole,
} from "./format.js";
import {
  button,
  card,
  complaint,
  doubts,
  familyOf,
  flag,
  isEstimate,
  note,
  projectHead,
  table,
  warnings,
} from "./parts.js";

/** @typedef {import("./api.js").Block} Block */
/** @typedef {import("./api.js").Side} Side */
/** @typedef {import("./api.js").Comparison} Comparison */
/** @typedef {import("./chart.js").Point} Point */

const COPIED_MS = 2000;
const KEYS = /** @type {const} */ ({
  energy: ["energy_j", "energy_per_unit_j"],
  time: ["duration_s", "duration_per_unit_s"],
  edp: ["edp_js", "edp_per_unit_js"],
});

/** @param {Block} block */
const settingOf = (block) => block.setting || "Default";

/** @param {Block} block */
const hasBoth = (block) => block.commands.every((side) => side.runs.length > 0);

/** @param {Block} block */
const versusOf = (block) => /** @type {import("./api.js").Versus} */ (block.commands[1].vs_baseline);

/** @param {Block[]} blocks */
function verdict(blocks) {
  const [first, ...others] = blocks.some(hasBoth) ? blocks.filter(hasBoth) : blocks.slice(0, 1);
  const { verdict: word, headline } = versusOf(first);
  const lines = others.map((it) =>
    el("li", {}, el("strong", {}, `${settingOf(it)}: `), versusOf(it).headline),
  );
  return el(
    "section",
    { class: `card verdict ${word === "more" ? "more-energy" : word}` },
    first.setting && aside(`At ${first.setting}`),
    el("p", { class: "headline" }, headline),
    lines.length > 0 && el("ul", {}, ...lines),
  );
}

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
const figures = (blocks) =>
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
function picture(blocks) {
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
  const isEstimated = blocks.some((block) => block.commands.some((side) => side.estimated));
  return drawChart({
    description: "Energy against time, for every run and for each setting's medians",
    x: { title: `Time${per}`, kind: "time" },
    y: { title: `${isEstimated ? "Estimated energy" : "Energy"}${per}`, kind: "energy" },
    points: [
      ...blocks.flatMap((it) => [0, 1].flatMap((series) => runPoints(it, series, perUnit))),
      ...curves.flat(),
    ],
    curves,
    height: 340,
  });
}

/** @param {Comparison} comparison */
function view({ blocks, warnings: texts, least_energy, devices }) {
  const legend = () =>
    el(
      "ul",
      { class: "legend" },
      ...blocks[0].commands.map(({ name }, i) => el("li", {}, swatch(i), named(name))),
    );
  return [
    verdict(blocks),
    warnings(texts),
    card(
      "Medians",
      legend(),
      el("div", { class: "medians" }, figures(blocks)),
      note(
        devices && `Devices: ${devices}. `,
        "In brackets, the spread: interquartile range over median. Under the energy change, its 95% interval. ",
        "p is the two-sided Mann-Whitney value.",
      ),
    ),
    card(
      "Energy against time",
      legend(),
      picture(blocks),
      el("ul", { class: "findings" }, ...least_energy.map(({ sentence }) => el("li", {}, `${sentence}.`))),
      note(
        "Small points are runs, with their 95% intervals; large ones are medians. The axes need not start at zero.",
      ),
    ),
  ];
}

/**
 * Browsers keep the clipboard from pages on plain HTTP, where the older way may still work.
 * @param {string} text
 * @param {HTMLElement} place for the text, if it has to be copied by hand
 */
async function copy(text, place) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const field = el("textarea", { readonly: true, rows: 10, "aria-label": "Markdown to copy" }, text);
    const focused = document.activeElement;
    place.replaceChildren(field);
    field.select();
    if (!document.execCommand("copy")) return false;
    field.remove();
    if (focused instanceof HTMLElement) focused.focus();
    return true;
  }
}

/**
 * @param {string[]} families
 * @param {string[]} names
 * @param {string} chosen
 */
function chooser(families, names, chosen) {
  const options = (/** @type {string[]} */ texts) =>
    texts
      .map((text) => el("option", { value: text, selected: text === chosen }, text))
      .sort((a, b) => a.value.localeCompare(b.value, undefined, { numeric: true }));
  const single = names.filter((name) => !families.includes(name));
  return el(
    "select",
    {},
    ...options(families.includes(chosen) || single.includes(chosen) ? families : [chosen, ...families]),
    single.length > 0 && el("optgroup", { label: "At one setting" }, ...options(single)),
  );
}

/** @param {URLSearchParams} query */
export async function comparePage(query) {
  const project = query.get("project") ?? "";
  /** @type {{names: string[], more: boolean}} */
  const { names, more } = await get("names", { project });
  const families = [...new Set(names.map(familyOf))];
  const latest = families.length > 1 ? families : names;
  if (latest.length < 2) {
    const advice = [
      "This needs runs under two names. Make some with ",
      el("code", {}, 'joulemark compare --track PROJECT "A" "B"'),
    ];
    return [projectHead(project), el("p", { class: "card empty" }, ...advice)];
  }
  const a = query.get("a") ?? latest.slice(0, 2).findLast((name) => name !== query.get("b")) ?? "";
  const sides = [a, query.get("b") ?? latest.find((name) => name !== a) ?? ""].map((it) =>
    chooser(families, names, it),
  );
  const [results, byHand] = [el("div"), el("div")];
  let [asked, markdown] = [0, ""];

  async function refresh() {
    const [ticket, values] = [++asked, { project, a: sides[0].value, b: sides[1].value }];
    history.replaceState(null, "", address("/compare", values));
    copier.disabled = true;
    results.setAttribute("aria-busy", "true");
    try {
      /** @type {Comparison} */
      const comparison = await get("compare", values);
      if (ticket !== asked) return;
      results.replaceChildren(...present(view(comparison)));
      markdown = comparison.markdown;
      copier.disabled = false;
    } catch (error) {
      if (ticket !== asked) return;
      results.replaceChildren(complaint(error));
    }
    byHand.replaceChildren();
    results.removeAttribute("aria-busy");
  }

  const copier = button(
    "Copy as Markdown",
    async () => {
      copier.textContent = (await copy(markdown, byHand)) ? "Copied" : "Copy it from below";
      setTimeout(() => (copier.textContent = "Copy as Markdown"), COPIED_MS);
    },
    { class: "primary", "aria-live": "polite" },
  );
  const swap = button("Swap", () => {
    [sides[0].value, sides[1].value] = [sides[1].value, sides[0].value];
    return refresh();
  });
  sides.forEach((side) => side.addEventListener("change", refresh));
  await refresh();
  const labels = ["Baseline", "Candidate"].map((text, i) => el("label", {}, swatch(i), text, sides[i]));
  return [
    projectHead(project, [copier]),
    el("div", { class: "sides" }, ...labels, swap),
    byHand,
    results,
    more &&
      note(
        `The lists hold the latest ${count(names.length)} names. For an older one, start from one of its runs.`,
      ),
  ];
}
