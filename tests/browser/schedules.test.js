// Histories, pauses and schedules on the dashboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, HOSTILE_SHOWN, advance, cell, dialog, fail, field, follow, page, press, row, say, sees, site } from "./rig.js";

const take = async (...options) => (await say("TAKE", "q", ...options))[3];
const plain = (text) => text.replaceAll(",", "");

async function open(path) {
  await page.goto("about:blank");
  await page.goto(`${site}#/queues/q${path}`);
  await page.locator("main h1").waitFor();
}

async function haveEachOutcome() {
  await say("CLIENT", "SETNAME", "night-shift");
  await say("ENQUEUE", "q", "x", "ID", "backup", "EVERY", "1h", "DELAY", 0, "BACKOFF", "1s,5s,30m");
  const first = await take();
  await advance("12s");
  await say("ACK", "q", first, "RESULT", "412 files");
  await advance("1h");
  await fail("q", HOSTILE, ["DELAY", 0]);
  await say("NACK", "q", await take(), "SNOOZE");
  await say("NACK", "q", await take(), "RELEASE");
  await take("LEASE", "3s");
  await advance("1m");
  await say("EXTEND", "q", await take(), "PROGRESS", "<b>40%</b>");
}

test("a job's page shows its history and progress, and its schedule a strip, on a phone too", async () => {
  await haveEachOutcome();
  await page.setViewportSize({ width: 360, height: 640 });
  await open("/jobs/backup");
  const history = page.locator("[data-key=History]");
  assert.deepEqual(await cell(history, "Outcome").allInnerTexts(), ["lapsed", "released", "snoozed", "failed", "done"]);
  assert.deepEqual(await cell(history, "Took").allInnerTexts(), ["3s", "0ms", "0ms", "0ms", "12s"]);
  assert.deepEqual(await history.locator("pre").allInnerTexts(), [HOSTILE_SHOWN, "412 files"]);
  assert.equal(await cell(history, "Worker").last().innerText(), "night-shift");
  assert.equal(await page.locator("[data-key=Progress] pre").innerText(), "<b>40%</b>");
  await sees("1s, 5s, then 30m each time");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

  await open("?tab=schedules");
  assert.deepEqual(await row("backup").getByRole("img").allInnerTexts(), ["✓", "✕", "z", "↩", "!"]);
  await row("backup").getByRole("img", { name: "done after 12s" }).waitFor();
  for (const width of [360, 880]) {
    await page.setViewportSize({ width, height: 640 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});

test("a schedule is paused for a time, run all the same, and resumed", async () => {
  await say("ENQUEUE", "q", "x", "ID", "daily", "CRON", "0 8 * * *");
  const slot = await field("due", "JOB", "q", "daily");
  await open("?tab=schedules");
  await press("Pause job…");
  await page.getByLabel("For how long").fill(" 2h ");
  await press("Pause", dialog());
  await row("daily").getByText("paused, resumes in 2h").waitFor();
  await follow("daily");
  await sees(/The job is paused until .*02:00:00 UTC \(in 2h\)\. Runs that fall due meanwhile are missed/);
  await press("Run now");
  await sees("goes ahead all the same");
  await say("ACK", "q", await take());
  await press("Resume job");
  await sees("daily is no longer paused.");
  assert.equal(await field("ready-at", "JOB", "q", "daily"), slot);
});

test("a paused job has no time, comes last unless others wait for it, and is named as what holds them", async () => {
  await say("QSET", "q", "ORDERED", "yes");
  for (const id of ["held", "behind"]) await say("ENQUEUE", "q", "x", "ID", id, "GROUP", "g");
  await say("ENQUEUE", "q", "x", "ID", "later", "DELAY", "1h");
  await fail("q", "no", []);
  await say("PAUSE", "q", "ID", "held");
  for (const tab of ["", "delayed", "failing"]) {
    await open(`?tab=${tab}`);
    assert.match(await page.locator("[data-key=jobs] tbody tr").nth(tab ? -1 : 0).innerText(), /^held.*paused until resumed/s, tab);
  }
  await open("");
  await sees("Waits for held, which is paused.");
  await sees("1 failing job. The latest, held, is paused: no");
  assert.equal(await page.locator(".timeline circle").count(), 2);
  assert.deepEqual(await page.locator(".axis span").allInnerTexts(), ["now", "in 30m", "in 1h"]);
  await open("/jobs/held");
  assert.deepEqual(await page.locator("main .notice").allInnerTexts(),
    ["The job is paused until it is resumed. It is not delivered meanwhile, and is due now."]);
});

test("the form takes a calendar, a spread, a list of waits, a history and a pause", async () => {
  await page.goto(`${site}#/queues/q`);
  await press("Add job");
  await page.getByLabel("When").selectOption("CRON");
  await page.getByLabel("Cron expression").fill("0 8 * * *");
  await dialog().getByRole("listitem").first().waitFor();
  await page.getByLabel("Spread").fill("1d");
  await sees("The spread moves its runs.");
  await page.getByLabel("When").selectOption("CALENDAR");
  await page.getByLabel("Unit").selectOption("months");
  for (const [label, text] of [["Once in", "3"], ["Counted from", "2027-01-31T09:00"], ["Time zone", "Europe/Berlin"],
    ["Backoff", "1m, 5m"], ["History", "3"]]) await page.getByLabel(label).fill(text);
  await page.getByLabel("Id", { exact: true }).fill("a");
  await page.getByLabel("Start paused").check();
  await page.getByLabel("Time zone").fill("Berlin");
  await page.keyboard.press("Enter");
  const { y, height } = await dialog().getByRole("alert").boundingBox();
  assert.ok(y + height < page.viewportSize().height, "the refusal is in sight, though the form is taller than the window");
  await page.getByLabel("Time zone").fill("Europe/Berlin");
  await press("Add", dialog());
  await sees("The job is paused until it is resumed.");
  assert.match(plain(await page.locator("[data-key=Schedule] code").innerText()),
    /^every 3 months from Sun 31 Jan 2027 09:00:00 CET \(Europe\/Berlin\) \d.* later by a spread of 1d$/);
  await sees("1m, then 5m each time");
  assert.equal(await field("history", "JOB", "q", "a"), 3);
});

test("and a debounce", async () => {
  await page.goto(`${site}#/queues/q`);
  await press("Add job");
  await page.getByLabel("When").selectOption("DELAY");
  await page.getByLabel("Delay", { exact: true }).fill("1m");
  await page.getByLabel("Longest wait").fill("5m");
  assert.deepEqual(await page.locator("input:invalid").evaluateAll((inputs) => inputs.map((input) => input.name)), ["ID", "REPLACE"]);
  await page.getByLabel("Id", { exact: true }).fill("index");
  await page.getByLabel("Replace the job").check();
  await press("Add", dialog());
  await sees("5m from the first time that it was added");
});
