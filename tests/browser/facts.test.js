// What the dashboard says is so. These run in Firefox too.
import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { until } from "../cluster/rig.js";
import { PASSWORD, advance, cell, fail, field, follow, page, redraw, row, say, sees, visit } from "./rig.js";

const seconds = (texts) => texts.map((text) => Math.floor(Date.parse(text) / 1000));
const attributes = (locator, name) => locator.evaluateAll((all, key) => all.map((each) => each.getAttribute(key)), name);
const clock = async () => Number((await say("TIME"))[0]);

/** For each place that tells when a queue's jobs run next, each job's times. */
async function shownRuns(queue, ids) {
  const shown = Object.fromEntries(ids.map((id) => [id, {}]));
  for (const [tab, label] of [["schedules", "Next runs"], ["failing", "Next try"], ["", "Due"]]) {
    await visit(`#/queues/${queue}?tab=${tab}`);
    const rows = await page.locator("[data-key=jobs] tbody tr").evaluateAll((all, key) =>
      all.map((tr) => [tr.dataset.key, [...tr.querySelectorAll(`[data-label="${key}"] time`)].map((time) => time.title)]), label);
    for (const [id, titles] of rows) shown[id][label] = seconds(titles);
  }
  const dots = await page.locator(".timeline circle title").allTextContents();
  for (const id of ids) {
    shown[id].timeline = seconds(dots.filter((dot) => dot.startsWith(`${id},`)).map((dot) => dot.split(": ")[1]));
    await visit(`#/queues/${queue}/jobs/${id}`);
    shown[id].page = seconds(await attributes(page.locator("[data-key=Schedule] dd > div > time"), "datetime"));
  }
  return shown;
}

/** Plays a worker that is always there and never fails. Gives the second of each job's deliveries, up to `most` of them. */
async function deliveries(queue, ids, most) {
  const real = Object.fromEntries(ids.map((id) => [id, []]));
  for (;;) {
    for (let job; (job = await say("TAKE", queue, "NOACK")); ) {
      if (real[job[1]].push(await clock()) === most) await say("CANCEL", queue, job[1]);
    }
    const next = await say("PEEK", queue) && await field("remaining", "PEEK", queue);
    if (!next) return real;
    await advance(`${next}ms`);
  }
}

test("every next run that any page shows is a real delivery, and none is left out", async () => {
  const runNow = (id) => say("RUNNOW", "q", id);
  const retryIn = (span) => () => fail("q", "no", ["DELAY", span]);
  async function failFourTimes() {
    for (let i = 0; i < 4; i++) await fail("q", "no", i < 3 ? ["DELAY", 0] : []);
  }
  const monthly = ["EVERY", "1mo", "AT", "2027-01-31 09:00", "TZ", "Europe/Berlin", "CALENDAR", "SPREAD", "1h"];
  const tenSeconds = ["EVERY", "10s", "DELAY", 0];
  // How many runs the job's page knows, the job's options, and what happens to it first. Those that fail come first, to be taken.
  const cases = {
    "gives-way": [5, [...tenSeconds, "BACKOFF", "2s"], failFourTimes],
    "retried-first": [5, tenSeconds, retryIn("3s")],
    "catches-up": [5, [...tenSeconds, "CATCHUP"], retryIn("25s")],
    "stops-on-fail": [5, [...tenSeconds, "STOPONFAIL"], retryIn("25s")],
    "extra-run-fails": [5, ["EVERY", "10s", "DELAY", "10s", "STOPONFAIL"], async (id) => (await runNow(id), retryIn("25s")())],
    "extra-catches-up": [5, ["EVERY", "10s", "DELAY", "10s", "CATCHUP"], async (id) => (await runNow(id), retryIn("25s")())],
    "extra-from-ack": [2, ["EVERY", "10s", "DELAY", "10s", "FROM", "ACK"], async (id) => (await runNow(id), retryIn("25s")())],
    "cron-gives-way": [5, ["CRON", "0 * * * *"], async (id) => (await runNow(id), retryIn("2h")())],
    "three-times": [2, ["EVERY", "1h", "DELAY", 0, "TIMES", 3], retryIn("1d")],
    "last-run": [1, [...tenSeconds, "TIMES", 1], retryIn("25s")],
    "late-periodic": [5, ["EVERY", "1h", "DELAY", 0, "MAXLATE", "1m"], retryIn("5m")],
    "late-once": [0, ["MAXLATE", "1m"], retryIn("5m")],
    "from-ack": [1, [...tenSeconds, "FROM", "ACK"], retryIn("25s")],
    "until": [2, ["EVERY", "1h", "DELAY", "1h", "UNTIL", "2027-01-01T02:30:00Z"]],
    "monthly": [1, monthly],
    "monthly-now": [2, monthly, runNow],
    "spread": [5, ["CRON", "*/5 * * * *", "SPREAD", "1d"]],
    "tokyo-now": [5, ["CRON", "CRON_TZ=Asia/Tokyo 0 8 * * *"], runNow],
    "moved": [5, ["CRON", "0 * * * *", "DELAY", "9d"], (id) => say("RESCHEDULE", "q", id, "DELAY", "1m")],
    "once-now": [2, ["EVERY", "1h", "DELAY", "1h", "TIMES", 1], runNow],
    "every-spread": [5, ["EVERY", "1h", "SPREAD", "30m"]],
    "overdue": [5, ["EVERY", "1h", "AT", "2026-12-31T21:30:00Z", "CATCHUP"]],
    "paused": [0, ["EVERY", "1h", "PAUSED"]],
  };
  const ids = Object.keys(cases);
  for (const [id, [, options, prepare]] of Object.entries(cases)) {
    await say("ENQUEUE", "q", "x", "ID", id, ...options);
    await prepare?.(id);
  }
  const shown = await shownRuns("q", ids);
  assert.deepEqual(Object.keys(shown["gives-way"]), ["Next runs", "Next try", "Due", "timeline", "page"]);
  const now = await clock();
  const real = await deliveries("q", ids, 12);
  for (const id of ids) {
    assert.equal(shown[id].page.length, cases[id][0], id);
    for (const [place, times] of Object.entries(shown[id])) {
      assert.deepEqual(times.map((time) => Math.max(time, now)), real[id].slice(0, times.length), `${id}, ${place}`);
      assert.equal(times.length > 0, real[id].length > 0, `${id}, ${place}`);
    }
  }
});

test("a schedule is told exactly, in its own zone, and is red only while it fails", async () => {
  await say("ENQUEUE", "q", "x", "ID", "odd", "EVERY", "24h30m", "DELAY", 0, "LEASE", "1h0m5s");
  await say("ENQUEUE", "q", "x", "ID", "tokyo", "CRON", "0 8 * * *", "TZ", "Asia/Tokyo", "GROUP", "g");
  await fail("q", "disk full");
  const red = async () => {
    let sum = 0;
    for (const path of ["", "?tab=schedules", "/jobs/odd"]) {
      await visit(`#/queues/q${path}`);
      sum += Math.min(await page.locator("main :is(.error, .alarm, circle.dead)").count(), 1);
    }
    return sum;
  };
  assert.equal(await red(), 3);
  await advance("24h30m");
  await say("CANCEL", "q", "tokyo");
  await say("TAKE", "q", "NOACK");
  assert.equal(await red(), 0);
  await sees("An earlier error");
  await sees(/^every 1d 30m$/);
  await sees(/^1h 5s$/);

  await say("ENQUEUE", "q", "x", "ID", "tokyo", "CRON", "0 8 * * *", "TZ", "Asia/Tokyo", "GROUP", "g");
  for (const path of ["/jobs/tokyo", "?tab=schedules"]) {
    await visit(`#/queues/q${path}`);
    await sees(/3 Jan 2027, 08:00:00 (GMT\+9|JST)/);
  }
  await say("PAUSE", "q", "GROUP", "g");
  await redraw();
  assert.equal(await cell(row("tokyo"), "Next runs").innerText(), "not while its queue or group is paused or blocked");
  assert.equal(await cell(row("odd"), "Next runs").locator("time").count(), 3);

  await say("QSET", "q", "ORDERED", "strict");
  await say("ENQUEUE", "q", "x", "ID", "blocker");
  await fail("q", "no");
  await redraw();
  assert.equal(await cell(row("odd"), "Next runs").innerText(), "not while its queue or group is paused or blocked");
  await say("CANCEL", "q", "blocker");
  await redraw();
  assert.equal(await cell(row("odd"), "Next runs").locator("time").count(), 3);
});

test("the first commands work as they are shown, and a job's page tells of busy workers and of a purge", async () => {
  await visit("#/");
  const [add, take] = (await page.locator(".empty pre").innerText()).split("\n");
  async function type(command) {
    const running = promisify(exec)(command);
    running.child.stdin.end(`${PASSWORD}\n`);
    return (await running).stdout;
  }
  await type(add);
  const taken = type(take);
  await until("the worker waits", () => field("waiters", "QSTAT", "mail"));
  await advance("10s");
  assert.match(await taken, /hello/);
  assert.equal(await say("DBSIZE"), 0);

  for (const id of ["first", "second"]) await say("ENQUEUE", "mail", "x", "ID", id);
  await say("TAKE", "mail");
  await visit("#/queues/mail/jobs/second?added=1");
  await sees("1 job is leased, and no worker is waiting. The workers are all busy, or gone.");
  await say("PURGE", "mail", "ALL");
  await redraw();
  assert.equal(await page.locator("main h2").innerText(), "The job was added, and is gone");
});

test("the lateness chart has gaps, a scale that one old job does not flatten, and values under the pointer", async () => {
  const chart = page.locator("[data-key=Lateness]");
  const legend = () => chart.locator(".legend b").allInnerTexts();
  await say("ENQUEUE", "q", "x");
  await visit("#/");
  assert.deepEqual(await legend(), ["–", "–"]);
  await chart.getByText("no deliveries").waitFor();

  await advance("100ms");
  await say("ENQUEUE", "other", "x", "AT", "2026-01-01T00:00:00Z");
  await say("TAKE", "q", "NOACK");
  await advance("5m");
  await say("TAKE", "other", "NOACK");
  await advance("5s");
  await redraw();
  assert.deepEqual(await legend(), ["365d", "365d"]);
  assert.deepEqual(await chart.locator("text").allTextContents(), ["1h", "1s"]);
  const [, height] = /^M\S+ ([\d.]+)/.exec(await chart.locator(".curve").first().getAttribute("d"));
  assert.ok(height < 75, "100 ms is over a quarter of the way up");
  const box = await chart.locator(".plot").boundingBox();
  await page.mouse.move(box.x + (box.width * 58) / 118, box.y + 30);
  await chart.getByText("values of 5m ago").waitFor();
  assert.deepEqual(await legend(), ["100ms", "100ms"]);
});

test("a stuck queue comes before one that is limited on purpose, and the filter takes a pattern", async () => {
  await say("QSET", "hooks-slow", "RATE", "1/1d");
  for (const queue of ["hooks-slow", "hooks-slow", "Hooks-dead"]) await say("ENQUEUE", queue, "x");
  await say("TAKE", "hooks-slow", "NOACK");
  await fail("Hooks-dead", "no");
  await advance("1h");
  await say("ENQUEUE", "no-hooks-?", "x");
  await advance("10s");
  await visit("#/");
  const queues = async () => (await cell(page, "Queue").allInnerTexts()).map((text) => text.trim());
  assert.deepEqual(await queues(), ["no-hooks-? stuck", "Hooks-dead dead", "hooks-slow limited"]);
  assert.deepEqual(await page.locator(".troubles a").allInnerTexts(), ["All", "1 lagging", "1 with dead jobs", "1 limited"]);
  await page.getByLabel("Filter queues").fill("hooks-*");
  await sees(/^2 queues$/);
  await follow("1 limited");
  await row("Hooks-dead").waitFor({ state: "detached" });
  await visit("#/?match=s-%3F");
  assert.deepEqual(await queues(), ["no-hooks-? stuck"]);
});

test("the timeline repeats a schedule, and has the delayed jobs behind many that are ready", async () => {
  await say("ENQUEUE", "q", "x", "ID", "often", "EVERY", "10m", "DELAY", "10m");
  await say("ENQUEUE", "q", "x", "ID", "later", "DELAY", "1h");
  await Promise.all(Array.from({ length: 2500 }, () => say("ENQUEUE", "q", "x")));
  await visit("#/queues/q");
  const dots = (await page.locator(".timeline circle title").allTextContents()).map((dot) => dot.split(":")[0]);
  assert.deepEqual(dots.filter((dot) => dot.startsWith("often")).slice(0, 3), ["often, in 10m", "often, in 20m", "often, in 30m"]);
  assert.ok(dots.includes("later, in 1h"));
  await sees("The timeline has 102 of 2,502 jobs.");
});

test("the charts claim nothing of the time before the server started, and a lone delivery is a dot", async () => {
  await say("ENQUEUE", "q", "x");
  await say("TAKE", "q", "NOACK");
  await say("ENQUEUE", "q", "x");
  await advance("1m");
  await visit("#/");
  const [added] = await attributes(page.locator("[data-key=Throughput] .curve"), "d");
  assert.equal(added.match(/[ML]/g).length, 13);
  assert.doesNotMatch(await page.locator(".spark .curve").getAttribute("d"), /^M0 /);
  assert.match((await attributes(page.locator("[data-key=Lateness] .dots"), "d"))[0], /^M[^ML]+$/);
});

test("a job that is not due yet tells of the pause that will hold it, and a retry is not taken for the due time", async () => {
  await say("ENQUEUE", "q", "x", "ID", "a", "GROUP", "g");
  await fail("q", "no", ["DELAY", "1h"]);
  await advance("1m");
  await say("PAUSE", "q");
  await say("PAUSE", "q", "GROUP", "g");
  await visit("#/queues/q/jobs/a");
  assert.deepEqual(await page.locator("main .notice").allInnerTexts(), [
    "An attempt failed, and it waits to be retried. It is due in 59m.",
    "The queue is paused until it is resumed, and delivers nothing meanwhile.",
    "g: Paused until it is resumed.",
  ]);
  assert.match(await page.locator("dt:text-is('First due') + dd").innerText(), / 1m ago$/);
  await visit("#/queues/q?tab=done");
  await sees("A job that is done is removed, unless KEEP or its parent holds it.");
});

test("a pause that outlasts a retry's time takes its place, and a group's page tells of its queue's pause", async () => {
  for (const [id, delay] of [["soon", "10m"], ["late", "2h"]]) {
    await say("ENQUEUE", "q", "x", "ID", id, "GROUP", "g");
    await fail("q", "no", ["DELAY", delay]);
  }
  await say("ENQUEUE", "q", "x", "GROUP", "ready");
  await say("PAUSE", "q", "FOR", "1h");
  await visit("#/queues/q?tab=failing");
  assert.equal(await cell(row("soon"), "Next try").innerText(), "not while its queue or group is paused or blocked");
  assert.equal(await cell(row("late"), "Next try").innerText(), "in 2h");
  for (const group of ["g", "ready"]) {
    await visit(`#/queues/q?group=${group}`);
    assert.match(await page.locator("main .notice").innerText(), /^The queue is paused until .* \(in 1h\)/);
  }
});
