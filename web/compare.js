// Compare runs. Every statistic and sentence comes from the server, which shares its code with `compare`.
import { address, get } from "./api.js";
import { swatch } from "./chart.js";
import { picture } from "./compare_chart.js";
import { figures, settingOf, versusOf } from "./compare_table.js";
import { aside, el, named, present } from "./dom.js";
import { count } from "./format.js";
import { button, card, complaint, familyOf, note, projectHead, warnings } from "./parts.js";

/** @typedef {import("./api.js").Block} Block */
/** @typedef {import("./api.js").Comparison} Comparison */

const COPIED_MS = 2000;

/** @param {Block} block */
const hasBoth = (block) => block.commands.every((side) => side.runs.length > 0);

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
