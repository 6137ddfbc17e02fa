// A chart of points with error bars and curves, as SVG. The pointer and the arrow keys both read its points.
import { DAY_S, makeAxis } from "./axis.js";
import { el, named, svg } from "./dom.js";

/**
 * @typedef {object} Point
 * @property {number} x
 * @property {number} y
 * @property {number} series picks the colour and the shape
 * @property {() => string[]} lines what its tip says
 * @property {number | null} [error]
 * @property {"faint" | "large" | "small" | "bar"} [look] a bar stands for a day
 * @property {boolean} [isFlagged]
 * @property {string} [label]
 * @property {string} [href]
 */

/**
 * @typedef {object} Chart
 * @property {string} description
 * @property {import("./axis.js").AxisSpec} x
 * @property {import("./axis.js").AxisSpec} y
 * @property {Point[]} points
 * @property {Point[][]} [curves]
 * @property {string[]} [legend] the name of each series
 * @property {number} height
 */

/** @typedef {{point: Point, x: number, y: number}} Placed */

export const COLOURS = 6;
const MARGIN = { top: 28, right: 14, bottom: 42, left: 50 };
const REACH = 36;
const RADIUS = new Map(Object.entries({ faint: 3, large: 6, small: 1.5 }));
const USUAL_RADIUS = 3.5;
const WIDEST_BAR = 28;

/**
 * Shapes differ too, for those who cannot tell the colours apart.
 * @param {Pick<Point, "series" | "look">} point
 * @param {number} x
 * @param {number} y
 */
function outline({ series, look }, x, y) {
  const r = RADIUS.get(look ?? "") ?? USUAL_RADIUS;
  const shapes = [
    `M${x - r},${y}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0z`,
    `M${x},${y - 1.25 * r}L${x + 1.25 * r},${y}L${x},${y + 1.25 * r}L${x - 1.25 * r},${y}z`,
    `M${x - 0.9 * r},${y - 0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
    `M${x},${y - 1.25 * r}L${x + 1.15 * r},${y + 0.85 * r}H${x - 1.15 * r}z`,
  ];
  return shapes[series % shapes.length];
}

/**
 * @param {Pick<Point, "series" | "look" | "isFlagged">} point
 * @param {string} d
 */
const mark = ({ series, look, isFlagged }, d) =>
  svg("path", { class: `mark s${series} ${look ?? ""} ${isFlagged ? "hollow" : ""}`, d });

/** @param {number} series */
export const swatch = (series) =>
  svg(
    "svg",
    { class: "swatch", viewBox: "-5 -5 10 10", "aria-hidden": "true" },
    mark({ series }, outline({ series }, 0, 0)),
  );

/** @typedef {{x: number, y: number, w: number, h: number}} Box */

/** @type {(at: Placed, r: number) => Box} */
const around = ({ x, y }, r) => ({ x: x - r, y: y - r, w: 2 * r, h: 2 * r });

/** @type {(a: Box, b: Box) => boolean} */
const areApart = (a, b) => a.x + a.w < b.x || b.x + b.w < a.x || a.y + a.h < b.y || b.y + b.h < a.y;

/**
 * Each label takes a free corner of its point, if it can one that hides no run, and is left out if none is free.
 * @param {Placed[]} placed
 * @param {number} width
 */
function labels(placed, width) {
  const labelled = placed.filter(({ point }) => point.label);
  const taken = labelled.map((at) => around(at, 6));
  return labelled.map(({ point, x, y }) => {
    const w = 8 * (point.label ?? "").length + 8;
    const corners = [
      [8, -22],
      [-8 - w, 8],
      [8, 8],
      [-8 - w, -22],
    ].map(([dx, dy]) => ({ x: x + dx, y: y + dy, w, h: 14 }));
    const free = corners.filter(
      (a) => a.x > MARGIN.left && a.x + w < width && taken.every((b) => areApart(a, b)),
    );
    const box = free.find((a) => placed.every((at) => areApart(a, around(at, 2)))) ?? free[0];
    if (!box) return null;
    taken.push(box);
    return svg("text", { class: `label s${point.series}`, x: box.x + w / 2, y: box.y + 11 }, point.label);
  });
}

/**
 * @param {Chart} chart
 * @param {number} width
 */
function draw({ points, curves = [], height, ...specs }, width) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const ends = points.flatMap(({ y, error }) => [
    Math.max(Math.min(y, 0), y - (error ?? 0)),
    y + (error ?? 0),
  ]);
  const across = makeAxis(
    specs.x,
    points.map(({ x }) => x),
    Math.max(3, (right - MARGIN.left) / 85),
  );
  const up = makeAxis(specs.y, ends, height / 50);
  const toX = (/** @type {number} */ x) =>
    MARGIN.left + ((x - across.low) / (across.high - across.low)) * (right - MARGIN.left);
  const toY = (/** @type {number} */ y) =>
    Math.min(bottom, bottom - ((y - up.low) / (up.high - up.low)) * (bottom - MARGIN.top));
  const placed = points.map((point) => ({ point, x: toX(point.x), y: toY(point.y) }));
  const bar = Math.max(1, Math.min(WIDEST_BAR, 0.7 * (toX(DAY_S) - toX(0))));
  const picture = svg(
    "svg",
    { width, height, "aria-hidden": "true" },
    ...up.ticks.flatMap(({ at, text }) => [
      svg("path", { class: "grid", d: `M${MARGIN.left},${toY(at)}H${right}` }),
      svg("text", { class: "end", x: MARGIN.left - 8, y: toY(at) + 4 }, text),
    ]),
    ...across.ticks.flatMap(({ at, text }) => [
      svg("path", { class: "axis", d: `M${toX(at)},${bottom}v5` }),
      svg("text", { x: Math.min(toX(at), width - 3.5 * text.length), y: bottom + 19 }, text),
    ]),
    svg("path", { class: "axis", d: `M${MARGIN.left},${bottom}H${right}` }),
    svg("text", { class: "title start", x: 0, y: 12 }, up.title),
    svg("text", { class: "title", x: (MARGIN.left + right) / 2, y: height - 4 }, across.title),
    ...curves
      .filter((curve) => curve.length > 1)
      .map((curve) =>
        svg("polyline", {
          class: `curve s${curve[0].series}`,
          points: curve.map(({ x, y }) => `${toX(x)},${toY(y)}`).join(" "),
        }),
      ),
    ...placed.map(({ point: { y, error, series }, x }) =>
      error
        ? svg("path", { class: `error s${series}`, d: `M${x},${toY(y - error)}V${toY(y + error)}` })
        : null,
    ),
    ...placed.map(({ point, x, y }) =>
      mark(
        point,
        point.look === "bar" ? `M${x - bar / 2},${bottom}V${y}h${bar}V${bottom}z` : outline(point, x, y),
      ),
    ),
    ...labels(placed, width),
  );
  return { picture, placed: placed.sort((a, b) => a.x - b.x) };
}

/**
 * @param {Placed[]} placed
 * @param {number} x
 * @param {number} y
 */
function nearest(placed, x, y) {
  // A median wins against the runs that lie under it.
  const distances = placed.map((at) => Math.hypot(at.x - x, at.y - y) - (at.point.look === "large" ? 4 : 0));
  const least = distances.reduce((a, b) => Math.min(a, b), REACH);
  return distances.indexOf(least);
}

/** @param {Chart} chart */
export function drawChart(chart) {
  if (chart.points.length === 0) return el("p", { class: "empty" }, "There are no figures to draw.");
  const tip = el("div", { class: "tip", role: "status" });
  const ring = el("div", { class: "ring", hidden: true });
  const area = el("div", {
    class: "chart",
    tabindex: 0,
    role: "group",
    "aria-label": `${chart.description}. The arrow keys read its points.`,
  });
  area.style.height = `${chart.height}px`;
  /** @type {Placed[]} */
  let placed = [];
  let current = -1;

  /** @param {number} index -1 for none */
  function point(index) {
    if (index === current) return;
    current = index;
    const at = placed[index];
    ring.hidden = !at;
    area.classList.toggle("linked", Boolean(at?.point.href));
    tip.replaceChildren(...(at?.point.lines() ?? []).map((line) => el("div", { dir: "auto" }, line)));
    if (!at) return;
    const left = Math.max(0, Math.min(at.x - tip.offsetWidth / 2, area.clientWidth - tip.offsetWidth));
    const top = at.y > tip.offsetHeight + 14 ? at.y - tip.offsetHeight - 14 : at.y + 14;
    tip.style.translate = `${left}px ${top}px`;
    ring.style.translate = `${at.x}px ${at.y}px`;
  }

  function follow() {
    const href = placed[current]?.point.href;
    if (href) location.assign(href);
  }

  new ResizeObserver(() => {
    if (area.clientWidth === 0) return;
    const drawn = draw(chart, area.clientWidth);
    placed = drawn.placed;
    point(-1);
    area.replaceChildren(drawn.picture, ring, tip);
  }).observe(area);
  area.addEventListener("pointermove", (event) => point(nearest(placed, event.offsetX, event.offsetY)));
  area.addEventListener("pointerleave", (event) => event.pointerType === "touch" || point(-1));
  area.addEventListener("blur", () => point(-1));
  area.addEventListener("click", (event) => {
    // A finger cannot hover: its first tap shows the tip.
    const index = nearest(placed, event.offsetX, event.offsetY);
    if (index === current) follow();
    point(index);
  });
  area.addEventListener("keydown", (event) => {
    const last = placed.length - 1;
    const moves = new Map([
      ["ArrowRight", Math.min(last, current + 1)],
      ["ArrowLeft", current < 0 ? last : Math.max(0, current - 1)],
      ["Home", 0],
      ["End", last],
      ["Escape", -1],
    ]);
    const index = moves.get(event.key);
    if (event.key === "Enter") follow();
    if (index === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(index);
  });
  const legend = chart.legend?.map((name, series) => el("li", {}, swatch(series), named(name)));
  return el("div", {}, legend && el("ul", { class: "legend" }, ...legend), area);
}
