import { address, get } from "./api.js";
import { aside, el, group, named } from "./dom.js";
import { count, figure, moment } from "./format.js";
import { note, projectFlags, table, total } from "./parts.js";

/** @typedef {import("./api.js").Project} Project */

/** @param {boolean} hasKey */
const advice = (hasKey) =>
  el(
    "div",
    { class: "empty" },
    el("h2", {}, "No runs yet"),
    hasKey &&
      el("p", {}, "Where you measure, sign in with ", el("code", {}, `joulemark login ${location.origin}`)),
    el("p", {}, "Track a run with ", el("code", {}, "joulemark run --track my-project -- python train.py")),
  );

/** @param {Project[]} projects */
const projectTable = (projects) =>
  table(
    "Projects",
    [
      {
        title: "Project",
        cell: (it) =>
          group(
            el("a", { href: address("/history", { project: it.name }) }, named(it.name)),
            projectFlags(it),
          ),
      },
      { title: "Runs", cell: (it) => count(it.runs) },
      {
        title: "Energy",
        cell: (it) =>
          group(
            total(it, "energy", it.energy_j),
            " ",
            it.energy_j != null && aside(total(it, "wattHours", it.energy_j / 3600)),
          ),
      },
      { title: "Time", cell: (it) => figure("time", it.duration_s) },
      { title: "Latest run", cell: (it) => moment(it.last_at) },
    ],
    projects,
  );

export async function projectsPage() {
  /** @type {[{projects: Project[], more: boolean}, {owner: string | null}]} */
  const [{ projects, more }, { owner }] = await Promise.all([get("projects"), get("me")]);
  document.title = "Projects · joulemark";
  return [
    el("div", { class: "head" }, el("h1", {}, "Projects")),
    el("section", { class: "card" }, projects.length > 0 ? projectTable(projects) : advice(owner !== null)),
    more && note(`These are the ${count(projects.length)} projects with the latest runs.`),
  ];
}
