// Uses the page as a person would. test_page.py starts the server, and describes it on standard input.
// It leaves screenshots in the folder that SCREENSHOTS names.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { chromium } from "playwright-core";

const { chromium: executablePath, url, key, awkward, comparison } = JSON.parse(readFileSync(0, "utf8"));
const COMPARE = "/compare?project=solvers&a=cusolver&b=hst";
const HISTORY = "/history?project=training";
const PATIENCE_MS = 120_000;

const browser = await chromium.launch({ executablePath, timeout: PATIENCE_MS });
const scenarios = [];

const settled = (page) => page.locator("main:not([aria-busy]):not(:has([aria-busy])) h1").waitFor();
const text = (page, selector) => page.locator(selector).first().innerText();
const link = (page, name) => page.getByRole("link", { name, exact: true }).first();
const button = (page, name) => page.getByRole("button", { name, exact: true });

async function open(page, path) {
  await page.goto(url + path);
  await settled(page);
}

async function follow(page, name) {
  await Promise.all([page.waitForEvent("load"), link(page, name).click()]);
  await settled(page);
}

async function shoot(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
}

async function downloaded(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), link(page, name).click()]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), "utf8") };
}

/** Every scenario also fails on a script error, a breach of the policy, a dialog or an outside request. */
function scenario(name, steps, { signedIn = true, ...options } = {}) {
  const done = test(name, async () => {
    const context = await browser.newContext({
      viewport: { width: 1200, height: 800 },
      timezoneId: "UTC",
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    if (signedIn) await context.request.post(url, { form: { key } });
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    page.on(
      "console",
      (it) => it.type() !== "error" || /status of 4/.test(it.text()) || faults.push(it.text()),
    );
    await steps(page);
    await context.close();
    assert.deepEqual(faults, []);
  });
  scenarios.push(done);
}

scenario(
  "a link survives signing in, and signing out ends it",
  async (page) => {
    await page.goto(url + COMPARE);
    await page.getByLabel("Your key").fill("jm_wrong");
    await button(page, "Sign in").click();
    await page.getByText("unknown, or was revoked").waitFor();
    await shoot(page, "sign-in");
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
    await page.locator(".headline").waitFor();
    assert.equal(await page.evaluate(() => document.cookie), "");
    await button(page, "Sign out").click();
    await page.getByLabel("Your key").waitFor();
  },
  { signedIn: false },
);

scenario("history flags estimates and low coverage, and pages through all runs", async (page) => {
  await open(page, "/");
  await shoot(page, "projects");
  await follow(page, "training");
  const row = (name) => page.locator("tbody tr", { hasText: name }).innerText();
  assert.match(await row("on a laptop"), /estimate[^]*≈\s120\skJ/);
  assert.match(await row("shared node"), /coverage 94%[^]*300\.0\skJ ±\s0\.6\skJ/);
  assert.doesNotMatch(await row("well covered"), /coverage/);
  assert.match(await text(page, "h1"), /1 estimate.*1 with coverage under 95%/);
  await shoot(page, "history");
  for (const rows of [50, 75, 100, 125, 150, 175, 200, 225, 234]) {
    await button(page, "Show older runs").click();
    await page
      .locator("tbody tr")
      .nth(rows - 1)
      .waitFor();
  }
  assert.equal(await page.locator("tbody tr").count(), 234);
  assert.ok(await button(page, "Show older runs").isHidden());
  await button(page, "CO₂").click();
  await page.locator(".chart").getByText("CO₂ (g)").waitFor();
  assert.equal(await page.locator(".chart").first().locator(".mark").count(), 230);
});

scenario("a search narrows the list and the export, and survives a reload", async (page) => {
  await open(page, HISTORY);
  await page.getByRole("searchbox").fill("nothing like it");
  await page.getByText("No run's name holds").waitFor();
  await page.getByRole("searchbox").fill("ÉVAL");
  await link(page, "évaluation").waitFor();
  await page.reload();
  await settled(page);
  assert.deepEqual(new Set(await page.locator("tbody th").allInnerTexts()), new Set(["évaluation"]));
  const file = await downloaded(page, "Export CSV");
  assert.equal(file.name, "training runs.csv");
  assert.equal(file.text.trim().split("\n").length, 1 + 76);
});

scenario("a run shows its phases, steps and warnings, and gives a PDF", async (page) => {
  await open(page, HISTORY);
  await follow(page, "detailed");
  assert.match(await text(page, "tbody tr"), /generate\s+40\s+164\.0\skJ ±\s0\.41\skJ\s+66%/);
  assert.match(await text(page, "main"), /GPU 0 was reset[^]*update part estimate[^]*600 steps, 356\sJ each/);
  await page.locator(".chart .error").nth(59).waitFor({ state: "attached" });
  await shoot(page, "run");
  assert.match((await downloaded(page, "PDF report")).text, /^%PDF-/);
});

scenario(
  "Compare runs shows the server's verdicts, every run, and a curve for each side",
  async (page) => {
    await open(page, COMPARE);
    assert.equal(await text(page, ".headline"), comparison.blocks[0].commands[1].vs_baseline.headline);
    for (const [i, { setting, commands }] of comparison.blocks.entries()) {
      const cells = await page.locator("tbody tr").nth(i).locator("th, td").allInnerTexts();
      const { energy_change_pct } = commands[1].vs_baseline;
      assert.ok(cells[0].startsWith(setting));
      assert.deepEqual(
        cells[1].match(/[\d.]+(?=\skJ)/g),
        commands.map((side) => (side.energy_j.median / 1000).toFixed(3)),
      );
      assert.ok(cells[2].startsWith(`−${(-energy_change_pct).toFixed(1)}% p = 0.008`), cells[2]);
    }
    await page.locator(".chart svg").waitFor();
    const counts = [".mark.faint", ".error", ".mark.large", ".curve"].map((it) =>
      page.locator(`.chart ${it}`).count(),
    );
    assert.deepEqual(await Promise.all(counts), [30, 30, 6, 2]);
    await shoot(page, "compare");
    await button(page, "Copy as Markdown").click();
    await button(page, "Copied").waitFor();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), comparison.markdown);
    await button(page, "Swap").click();
    await page.locator(".headline", { hasText: /^cusolver used .* more energy/ }).waitFor();
    await page.getByLabel("Candidate").selectOption("old card");
    await page.getByText("different hardware").waitFor();
    await shoot(page, "compare-warnings");
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

scenario(
  "Markdown is copied on plain HTTP too, where there is no clipboard object",
  async (page) => {
    await open(page, COMPARE);
    const clipboard = await page.evaluateHandle(() => navigator.clipboard);
    await clipboard.evaluate((it) => it.writeText(""));
    await page.evaluate(() => delete Navigator.prototype.clipboard);
    await button(page, "Copy as Markdown").click();
    await button(page, "Copied").waitFor();
    assert.equal(await clipboard.evaluate((it) => it.readText()), comparison.markdown);
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

scenario("the keyboard alone reaches a chart's points and opens a run", async (page) => {
  await open(page, HISTORY);
  await page.locator(".chart svg").first().waitFor();
  for (let presses = 0; (await page.locator(".chart:focus").count()) === 0; presses++) {
    assert.ok(presses < 30);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowRight");
  assert.match(await text(page, ".tip"), /^évaluation\n[\d.]+\skJ ±/);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "évaluation" }).waitFor();
});

scenario("users' text stays text", async (page) => {
  for (const name of awkward) {
    await open(page, "/");
    await follow(page, name);
    assert.equal(await text(page, "h1 bdi"), name);
    await follow(page, "Compare runs");
    assert.ok((await text(page, ".headline")).includes(name));
    await follow(page, "History");
    await follow(page, name);
    for (const place of ["h1 bdi", ".warnings li", "tbody th bdi"])
      assert.equal(await text(page, place), name);
    assert.equal(await page.locator("main img").count(), 0);
  }
});

scenario(
  "on a dark phone nothing spills sideways, whatever a run holds",
  async (page) => {
    async function check(name) {
      await shoot(page, `phone-${name}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
      assert.doesNotMatch(await text(page, "main"), /NaN|undefined|null|Infinity|Nothing to show/, name);
    }
    const odd = "/history?project=odd";
    const places = {
      projects: "/",
      compare: COMPARE,
      history: HISTORY,
      odd,
      "odd-compare": "/compare?project=odd",
    };
    for (const [name, path] of Object.entries(places)) {
      await open(page, path);
      await check(name);
    }
    for (const [path, run] of [
      [HISTORY, "detailed"],
      [odd, "bare"],
      [odd, "W".repeat(512)],
    ]) {
      await open(page, path);
      await follow(page, run);
      await check(run.slice(0, 8));
    }
  },
  { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true, colorScheme: "dark" },
);

scenario(
  "the theme follows the system until one is chosen",
  async (page) => {
    const red = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    await open(page, COMPARE);
    assert.ok((await red()) < 50);
    await shoot(page, "compare-dark");
    await page.getByLabel("Colour theme").selectOption("light");
    await open(page, "/history?project=missing");
    assert.ok((await red()) > 200);
    assert.match(await page.getByRole("alert").innerText(), /no project 'missing'/);
  },
  { colorScheme: "dark" },
);

scenario("a label holds for all that it covers", async (page) => {
  await open(page, "/compare?project=training&a=on+a+laptop&b=well+covered");
  await page.getByText("Energy, partly estimated").first().waitFor();
  await open(page, "/history?project=agent");
  assert.doesNotMatch(await text(page, "h1"), /partial/);
  await follow(page, "phases");
  assert.match(await text(page, "main"), /counted in the runs of the jobs/);
  assert.doesNotMatch(await text(page, "main"), /not measured|needs --/);
});

await Promise.all(scenarios);
await browser.close();
