// The page that the real command writes, opened from a file in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { executablePath } from "./chromium.js";
import { numberedRun, request, traceId } from "./traces.js";

/** @typedef {import("playwright-core").Page} Page */

/** @type {(path: string) => string} */
const repository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const RUNFOLD = process.env.RUNFOLD || repository("dist/runfold");
const EXAMPLES = [repository("examples/traces"), "--rules", repository("examples/rules.yaml")];

const scratch = mkdtempSync(join(tmpdir(), "runfold-page-"));
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Writes a page in a folder of its own, and returns the folder.
 * @type {(args: string[], traces?: string) => string} */
function report(args, traces) {
  const folder = mkdtempSync(join(scratch, "report-"));
  if (traces) writeFileSync(join(folder, "traces.jsonl"), traces);
  execFileSync(RUNFOLD, ["report", ...args, "--out", "page.html"], { cwd: folder });
  return folder;
}

/** Fails on any error in the page, and on any request beyond the page itself.
 * @type {(folder: string, use: (page: Page) => Promise<void>, options?: import("playwright-core").BrowserContextOptions) => Promise<void>} */
async function visit(folder, use, options) {
  const page = await browser.newPage(options);
  const url = pathToFileURL(join(folder, "page.html")).href;
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (sent) => sent.url().split("#")[0] === url || faults.push(`requested ${sent.url()}`));
  await page.goto(url);
  await use(page);
  await page.close();
  assert.deepEqual(faults, []);
}

/** @type {(page: Page, selector: string) => Promise<string[]>} */
async function texts(page, selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** @type {(page: Page, title: string) => Promise<string[]>} */
async function column(page, title) {
  return texts(page, `#runs td:nth-child(${(await texts(page, "#runs th")).indexOf(title) + 1})`);
}

/** @type {(page: Page, trace: string) => Promise<void>} */
const openRun = (page, trace) => page.getByRole("link", { name: trace.slice(0, 12) }).click();

/** @type {(page: Page, selector: string) => Promise<boolean>} */
const overflows = (page, selector) => page.locator(selector).evaluate((box) => box.scrollWidth > box.clientWidth);

const examples = report(EXAMPLES);

test("the totals and charts are those of the replay", () =>
  visit(examples, async (page) => {
    const replayed = execFileSync(RUNFOLD, ["replay", ...EXAMPLES, "--format", "json"], { cwd: examples });
    const { summary } = JSON.parse(replayed.toString());
    const totals = await texts(page, "#figures dt + dd");
    assert.deepEqual(totals.slice(0, 3), ["10", "8", `$${summary.cost_usd.toFixed(4)}`]);
    const outcomes = Object.entries(summary.outcomes).map(([outcome, runs]) => `${outcome} ${runs} ${runs * 10}%`);
    assert.deepEqual((await texts(page, "#outcomes button")).sort(), outcomes.sort());
    assert.deepEqual(await texts(page, "#turns b"), ["2", "1", "4", "2", "1"]);
    assert.equal(
      (await texts(page, "#costs b")).reduce((total, runs) => total + Number(runs), 0),
      10,
    );

    await page.locator("#anomalies").getByText("and 3 more").click();
    await page.locator("#anomalies").getByText("refund").click();
    assert.deepEqual(await column(page, "Tools"), ["lookup_order › issue_refund"]);
  }));

test("a run shows its reasons and merged spans, and has an address of its own", () =>
  visit(examples, async (page) => {
    await openRun(page, "6513270e269e");
    assert.match((await texts(page, ".decisions"))[0], /escalated outcomes\[0\] "ask_human" in run\.tool_sequence/);
    assert.equal(await page.locator(".track i").count(), 9);
    await page.reload();
    await page.getByRole("button", { name: "Next run" }).click();
    assert.match(page.url(), /#dcdc05b38820/);
    await page.getByRole("button", { name: "Show the span" }).click();
    await page.locator(".facts").getByText("lookup_order, failed").waitFor();

    await page.keyboard.press("Escape");
    await openRun(page, "b4bf29515e92");
    assert.equal((await texts(page, "summary .name")).filter((name) => name === "anthropic.chat merged").length, 3);
    assert.deepEqual([await page.locator(".payloads s").count(), await page.locator(".payloads a").count()], [4, 0]);
  }));

test("a payload's link opens it, after the page and the store have moved together", async () => {
  const moved = join(scratch, "moved #1");
  renameSync(report(EXAMPLES), moved);
  await visit(moved, async (page) => {
    await openRun(page, "95e60af593bd");
    const [opened] = await Promise.all([
      page.context().waitForEvent("page"),
      page.locator(".payloads a").first().click(),
    ]);
    await opened.waitForURL(/\.json$/);
    const path = fileURLToPath(opened.url());
    assert.ok(path.startsWith(moved));
    assert.equal(`${createHash("sha256").update(readFileSync(path)).digest("hex")}.json`, basename(path));
    assert.match(await opened.locator("body").innerText(), /thermocouple from order LK-4977/);
  });
});

test("5,000 runs can be sorted, paged, filtered and opened", () =>
  visit(report(["traces.jsonl"], Array.from({ length: 5000 }, (_, run) => numberedRun(run)).join("")), async (page) => {
    assert.deepEqual(await texts(page, "#outcomes button"), ["completed 4,500 90%", "failed 500 10%"]);
    assert.ok((await page.locator("main *").count()) < 3000, "the page draws a part of the runs");

    const byCost = page.locator("#runs").getByRole("button", { name: "Cost" });
    await byCost.click();
    // Four calls of 5,999 tokens, at $2.50 a million.
    assert.deepEqual(
      [(await column(page, "Trace"))[0], (await column(page, "Cost"))[0]],
      [traceId(4999).slice(0, 12), "$0.0600"],
    );
    await byCost.click();
    assert.equal((await column(page, "Cost"))[0], "$0.0025");
    await page.getByRole("button", { name: "Next page" }).click();
    assert.match((await texts(page, "#pager"))[0], /^51–100 of 5,000/);

    await page.locator("#outcomes").getByText("failed").click();
    await page.getByRole("button", { name: "turns 3:" }).click();
    assert.equal((await texts(page, "#figures dd"))[0], "250");
    await page.getByRole("searchbox").fill("TENANT-10.");
    assert.deepEqual(await column(page, "Tenant"), Array(50).fill("tenant-10."));
    await openRun(page, traceId(10));
    assert.equal(await page.locator("summary").count(), 5);

    await page.keyboard.press("Escape");
    await page.getByRole("searchbox").fill("nobody");
    assert.ok(await page.getByText("No run matches.").isVisible());
    await page.getByRole("searchbox").clear();
    await page.getByRole("button", { name: "outcome: failed" }).click();
    assert.equal((await texts(page, "#figures dd"))[0], "1,250");
  }));

test("a run of thousands of spans is drawn a part at a time", () => {
  const tool = { parent: 1, name: "tool.call", attributes: { "tool.name": "step" } };
  const tools = Array.from({ length: 3000 }, (_, index) => ({ ...tool, id: index + 2 }));
  const traces = request(0, [{ id: 1, name: "run" }, ...tools, { ...tool, id: 9999, error: "the last one" }]);
  return visit(report(["traces.jsonl"], traces), async (page) => {
    await openRun(page, traceId(0));
    assert.equal(await page.locator("summary").count(), 500);
    await page.getByRole("button", { name: "Show more" }).click();
    assert.equal(await page.locator("summary").count(), 1000);
    await page.getByRole("button", { name: "Show the span" }).click();
    await page.locator(".facts").getByText("the last one").waitFor();
    assert.match((await texts(page, "#figures dt + dd"))[2], /^≥/);
  });
});

test("a span's text stays text", () => {
  const markup = `</script><!--<script><img src=x onerror="window.ran=1">&amp;'"\${window.ran=1}`;
  const text = `${markup}\u202e${"W".repeat(90)}`;
  const key = `payloads/2026-03/${traceId(0)}/00/${"0".repeat(64)}.json`;
  const references = {
    "a.ref": `javascript:window.ran=1//${key}`,
    "b.ref": "https://example.com/b",
    [`${text}.ref`]: text,
  };
  const sizes = { "a.size": 1, "b.size": 1, [`${text}.size`]: 1 };
  const traces = request(0, [
    { id: 1, name: text, attributes: { tenant: text, user: "__proto__" }, error: text },
    { id: 2, parent: 1, name: "tool.call", attributes: { "tool.name": text }, error: text },
    { id: 3, parent: 1, name: "llm.call", attributes: { model: text, "tokens.in": 1, ...references, ...sizes } },
  ]);
  // Without its policy, to show that the page does not rely on that.
  const options = { bypassCSP: true, viewport: { width: 360, height: 700 } };
  return visit(
    report(["traces.jsonl"], traces),
    async (page) => {
      await page.locator("#paths button").click();
      await openRun(page, traceId(0));
      for (const span of await page.locator("summary").all()) await span.click();
      await page.locator(".facts").nth(2).waitFor();
      assert.equal(await page.locator(".facts dd").first().textContent(), text.replace("\u202e", "\\u{202e}"));
      assert.deepEqual(
        [await page.locator(".payloads > span").count(), await page.locator("#panel a, img").count()],
        [3, 0],
      );
      assert.equal(await page.evaluate("window.ran"), undefined);
      assert.deepEqual([await overflows(page, "html"), await overflows(page, ".content")], [false, false]);
    },
    options,
  );
});

test("it fits a phone, and follows the colour scheme", () =>
  visit(
    examples,
    async (page) => {
      const background = () => page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
      const light = await background();
      await page.emulateMedia({ colorScheme: "dark" });
      assert.notEqual(await background(), light);
      assert.equal(await overflows(page, "html"), false);
      await openRun(page, "3fe07affb4c5");
      assert.equal(await overflows(page, ".content"), false);
    },
    { viewport: { width: 360, height: 700 }, colorScheme: "light" },
  ));
