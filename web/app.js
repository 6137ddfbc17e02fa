// Shows the page that the address names. Links are real ones, so history, tabs and bookmarks all work.
import { get } from "./api.js";
import { comparePage } from "./compare.js";
import { el, named, present } from "./dom.js";
import { historyPage } from "./history.js";
import { complaint, head } from "./parts.js";
import { projectsPage } from "./projects.js";
import { runPage } from "./run.js";

function page() {
  const query = new URLSearchParams(location.search);
  const path = location.pathname;
  if (path === "/history") return historyPage(query);
  if (path === "/compare") return comparePage(query);
  return path.startsWith("/runs/") ? runPage(path.slice("/runs/".length)) : projectsPage();
}

async function showAccount() {
  /** @type {{owner: string | null, key_id: string | null}} */
  const { owner, key_id } = await get("me");
  const form = el(
    "form",
    { method: "post", action: "/sign-out" },
    named(owner ?? "This machine"),
    el("button", {}, "Sign out"),
  );
  document.getElementById("account")?.append(key_id ? form : el("a", { href: "/sign-in" }, "Sign in"));
}

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
try {
  const [children] = await Promise.all([page(), showAccount()]);
  main.replaceChildren(...present(children));
} catch (error) {
  main.replaceChildren(head("Nothing to show", {}), complaint(error));
}
main.removeAttribute("aria-busy");
