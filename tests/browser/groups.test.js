// Groups on the dashboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, HOSTILE_SHOWN, dialog, fail, field, follow, page, press, row, say, sees, site } from "./rig.js";

const list = (title) => page.getByRole("region", { name: title });
const rowIn = (title, group) => list(title).getByRole("row").filter({ has: page.getByRole("link", { name: group, exact: true }) });
const namesIn = (title) => list(title).locator("td.lead a").allInnerTexts();
const jobIds = () => page.locator("[data-key=jobs] td.lead").allInnerTexts();

/** The jobs' ids are the group's name and a number from 1. */
const fill = (group, jobs, ...options) =>
  Promise.all(Array.from({ length: jobs }, (_, i) => say("ENQUEUE", "q", "x", "GROUP", group, "ID", `${group}-${i + 1}`, ...options)));

async function findGroup(typed) {
  await page.getByLabel("Find a group by name").fill(typed);
  await page.keyboard.press("Enter");
}

async function holdInEachOrderedWay() {
  await say("QSET", "q", "ORDERED", "strict");
  await fill("broken", 2);
  await fail("q", "410 Gone");
  await fill("retrying", 4);
  await fail("q", "502", ["DELAY", "5m"]);
  await fill("busy", 3);
  await say("TAKE", "q");
  await fill("resting", 2);
  await say("PAUSE", "q", "GROUP", "resting", "FOR", "1h");
  await say("CLOCK", "ADVANCE", "10s");
}

test("a queue with no groups shows nothing of them", async () => {
  await say("ENQUEUE", "q", "x", "ID", "plain");
  for (const [path, last] of [["q", "Since the server started"], ["q/jobs/plain", "Details"]]) {
    await page.goto(`${site}#/queues/${path}`);
    await sees(last);
    assert.doesNotMatch(await page.locator("main").innerText(), /group|ordered/i);
  }
});

test("the largest groups are found among thousands, and so is one that is held", async () => {
  await Promise.all(Array.from({ length: 5000 }, (_, i) => fill(`small${i}`, 1)));
  for (let jobs = 2; jobs <= 13; jobs++) await fill(`large${jobs}`, jobs, "DELAY", jobs % 2 ? "1h" : 0);
  await say("PAUSE", "q", "GROUP", "small4321");
  await page.goto(`${site}#/queues/q`);
  await sees("5,012 groups");
  assert.deepEqual(await namesIn("Largest backlog"), [13, 12, 11, 10, 9, 8, 7, 6, 5, 4].map((jobs) => `large${jobs}`));
  assert.deepEqual(await namesIn("Held"), ["small4321"]);
  await follow("Show more groups");
  await sees("Each list has at most 100.");
  assert.equal((await namesIn("Largest backlog")).length, 100);
  await findGroup("nobody");
  await sees("This queue has no group with that name.");
  await findGroup(" small4999 ");
  await sees("Group small4999");
});

test("an ordered group leads to the job that holds it, and a dead one comes first", async () => {
  await holdInEachOrderedWay();
  await page.goto(site);
  await row("q").getByText("blocked").waitFor();
  assert.equal(await row("q").getByText(/stuck|behind/).count(), 0);
  await follow("q");
  await sees("4 with ready jobs held back");
  await sees("strict: a group waits for a dead job");
  assert.deepEqual(await namesIn("Held"), ["broken", "resting", "retrying", "busy"]);
  assert.deepEqual(await list("Held").locator("td.wide").allInnerTexts().then((all) => all.map((text) => text.replace("Fri,", "Fri"))), [
    "Waits for broken-1, which is dead. Retry or cancel that job to go on.",
    "Paused until Fri 1 Jan 2027, 01:00:00 UTC (in 59m 50s).",
    "Waits for retrying-1, which is tried again in 4m 50s.",
    "Waits for busy-1, which a worker has now.",
  ]);

  await page.goto(`${site}#/queues/q/jobs/broken-2`);
  await sees("Its group runs in order, and another job's run has not ended.");
  await follow("broken-1");
  await sees("410 Gone");
  await press("Retry");
  await sees("broken-1 is due now.");
  await follow("q");
  await sees("3 with ready jobs held back");
  assert.deepEqual(await namesIn("Held"), ["resting", "retrying", "busy"]);
});

test("limits show in the settings, and as what holds a group and its jobs", async () => {
  await say("QSET", "q", "GROUPCONCURRENCY", 1, "GROUPRATE", "100/1m", "GROUPMAXLEN", 5000);
  await say("QSET", "q", "GROUP", "slow", "RATE", "1/1h");
  await fill("slow", 2);
  await say("TAKE", "q", "NOACK");
  await fill("busy", 2);
  await say("TAKE", "q");
  await say("CLOCK", "ADVANCE", "10s");
  await page.goto(`${site}#/queues/q`);
  await rowIn("Held", "slow").getByText("Has used up its rate of 1/1h for now.").waitFor();
  await rowIn("Held", "busy").getByText("Has 1 job leased, and its limit is 1.").waitFor();
  assert.equal(await page.locator("main .alarm").count(), 0);
  assert.match(await page.locator("[data-key=Settings]").innerText(),
    /Most waiting per group\s+5,000\s+Concurrency per group\s+1\s+Rate per group\s+100\/1m/);
  await follow("busy-2");
  await sees("Its group has as many jobs leased as its limit allows.");
  await page.goto(`${site}#/queues/q/jobs/slow-2`);
  await sees("Its group has delivered as many jobs as its rate allows for now.");
  await page.locator("[data-key=Details]").getByRole("link", { name: "slow" }).click();
  await sees("1/1h set for this group");
  await sees("5,000 as for every group");
});

test("one group is paused, also for a time, resumed and purged", async () => {
  await fill("ann", 3);
  await fill("bob", 1, "DELAY", "1d");
  const ann = () => rowIn("Largest backlog", "ann");
  await page.goto(`${site}#/queues/q`);
  await press("Pause…", ann());
  await page.getByLabel("For how long").fill("10");
  await press("Pause", dialog());
  await dialog().getByText("“For how long” needs a unit").waitFor();
  await page.getByLabel("For how long").fill(" 10m ");
  await press("Pause", dialog());
  await rowIn("Held", "ann").getByText(/00:10:00 UTC \(in 10m\)/).waitFor();
  assert.equal(await say("TAKE", "q"), null);
  await say("CLOCK", "ADVANCE", "10m");
  await list("Held").waitFor({ state: "detached" });

  await press("Pause…", ann());
  await press("Pause", dialog());
  await rowIn("Held", "ann").getByText("Paused until it is resumed.").waitFor();
  assert.equal(await page.getByText("A job has been ready").count(), 0);
  await follow("ann-1");
  await sees("Its group is paused.");
  await page.goBack();
  await press("Resume", ann());
  await sees("The group is no longer paused.");
  assert.equal(await field("paused", "QSTAT", "q", "GROUP", "ann"), 0);

  await press("Purge…", ann());
  await dialog().getByText("They are removed from the group ann of q for good").waitFor();
  await page.getByLabel("Which jobs").selectOption({ label: "all (3)" });
  await press("Purge", dialog());
  await sees("Removed 3 jobs.");
  assert.equal(await say("QLEN", "q"), 1);

  await say("PAUSE", "q", "FOR", "1h");
  await sees(/The queue is paused until .* 01:10:00 UTC \(in 1h\)\./);
});

test("a group's page keeps its lists and its buttons to that group", async () => {
  for (const group of ["ann", "bob"]) {
    await say("ENQUEUE", "q", "x", "GROUP", group, "ID", `${group}-dead`);
    await fail("q", "no");
    await fill(group, 30, "DELAY", "1h");
  }
  await page.goto(`${site}#/queues/q?tab=dead`);
  await row("bob-dead").getByRole("link", { name: "bob", exact: true }).click();
  await sees("1 to 25 of 30.");
  assert.ok((await jobIds()).every((id) => id.startsWith("bob-")));
  await page.getByRole("link", { name: /^delayed/ }).click();
  await follow("Next page");
  await sees("26 to 30 of 30");
  assert.deepEqual((await jobIds()).map((id) => id.slice(0, 4)), Array(5).fill("bob-"));
  await press("Retry all dead");
  await sees("Retrying 1 job.");
  assert.equal(await field("state", "JOB", "q", "ann-dead"), "dead");
});

test("a link to a list of jobs scrolls past the groups", async () => {
  for (let i = 0; i < 12; i++) await fill(`g${i}`, 1);
  await fail("q", "no");
  await page.goto(`${site}#/queues/q`);
  await follow("1 dead job");
  await sees("Ended");
  assert.ok((await row("g0-1").boundingBox()).y < page.viewportSize().height);
});

test("the jobs with no group are a group, apart from one that is named with two quotes", async () => {
  await say("ENQUEUE", "q", "x", "ID", "plain");
  await say("PAUSE", "q", "GROUP", "");
  await page.goto(`${site}#/queues/q`);
  await press("Resume", rowIn("Held", "no group"));
  await list("Held").waitFor({ state: "detached" });
  await fill('""', 1);
  await follow('""');
  await sees('Group ""');
  assert.deepEqual(await jobIds(), ['""-1']);
  await follow("q");
  await follow("no group");
  await sees("Jobs with no group");
  await press("Purge…");
  await page.getByLabel("Which jobs").selectOption("ALL");
  await press("Purge", dialog());
  await sees("Removed 1 job.");
  assert.equal(await field("state", "JOB", "q", '""-1'), "ready");
});

test("a group's name may be any bytes, in the form too, and stays text", async () => {
  await page.goto(`${site}#/queues/q`);
  await press("Add job");
  await page.getByLabel("Group").fill(HOSTILE_SHOWN);
  await press("Add", dialog());
  await follow(HOSTILE_SHOWN);
  await sees("Limits");
  await page.reload();
  await press("Pause…");
  await press("Pause", dialog());
  await sees("Paused until it is resumed.");
  assert.equal(await field("paused", "QSTAT", "q", "GROUP", HOSTILE), 1);
  await press("Add job");
  await press("Add", dialog());
  await sees("Its group is paused.");
  assert.equal(await say("QLEN", "q", "GROUP", HOSTILE), 2);
  await follow("q");
  await press("Purge…", rowIn("Held", HOSTILE_SHOWN));
  assert.equal(await page.locator("main script, main img, dialog script, dialog img").count(), 0);
  await press("Back");
  await findGroup(HOSTILE_SHOWN);
  await sees("Limits");
  assert.equal(await page.title(), `${HOSTILE_SHOWN} · q · delayq`);
  assert.equal(await page.evaluate(() => window.owned), undefined);
});

test("no page with groups is wider than a phone", async () => {
  const long = "g".repeat(250);
  await holdInEachOrderedWay();
  await say("QSET", "q", "GROUPCONCURRENCY", 1, "GROUPMAXLEN", 1000000);
  await fill(long, 2);
  await fail("q", "no");
  await page.setViewportSize({ width: 360, height: 640 });
  for (const path of ["", `?group=${long}`, `/jobs/${long}-2`]) {
    await page.goto("about:blank");
    await page.goto(`${site}#/queues/q${path}`);
    await sees("which is dead");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
});

test("the overview marks queues with paused or blocked groups, and filters by them", async () => {
  for (const queue of ["busy", "calm", "resting", "strict"]) {
    await say("QSET", queue, "ORDERED", "strict");
    for (const group of ["ann", "ann", "bob"]) await say("ENQUEUE", queue, "x", "GROUP", group);
  }
  await say("TAKE", "busy");
  await say("PAUSE", "resting", "GROUP", "ann");
  await fail("strict", "no");
  const queues = () => page.locator("td.lead").allInnerTexts().then((all) => all.map((text) => text.trim()));
  await page.goto(site);
  await sees("group paused");
  assert.deepEqual(await queues(), ["strict blocked dead", "resting group paused", "busy", "calm"]);
  await follow("2 with paused or blocked groups");
  await row("calm").waitFor({ state: "detached" });
  assert.deepEqual(await queues(), ["strict blocked dead", "resting group paused"]);
  await say("RESUME", "resting", "GROUP", "ann");
  await sees("1 with paused or blocked groups");
});

test("the open run of an ordered group is listed before the jobs that wait for it", async () => {
  await say("QSET", "q", "ORDERED", "yes");
  await fill("e", 300);
  await fail("q", "502", ["DELAY", "5m"]);
  for (const path of ["q", "q?group=e"]) {
    await page.goto("about:blank");
    await page.goto(`${site}#/queues/${path}`);
    await sees("1 to 25 of 300.");
    assert.deepEqual(await jobIds(), Array.from({ length: 25 }, (_, i) => `e-${i + 1}`));
  }
});

test("durations may be typed in words, or in ISO 8601", async () => {
  await fill("ann", 1);
  await page.goto(`${site}#/queues/q?group=ann`);
  const pause = async (typed) => (await page.getByLabel("For how long").fill(typed), press("Pause", dialog()));
  for (const [typed, shown] of [["5 minutes", "5m"], ["1 Hour and 30\u00a0min", "1h 30m"], ["P1DT1,5H", "1d 1h"]]) {
    await press("Pause…");
    await pause(typed);
    await sees(`(in ${shown})`);
    await press("Resume");
  }
  await press("Pause…");
  for (const typed of ["2 months", "P5M"]) {
    await pause(typed);
    await dialog().getByText(`not '${typed}'`).waitFor();
  }
  await press("Back");
  await press("Add job");
  await page.getByLabel("Backoff").fill("1 minute, 2 hours");
  await press("Add", dialog());
  await sees("1m, then 2h each time");
});

test("a queue lags by its oldest ready job, whoever's turn it is", async () => {
  await fill("ann", 2);
  await say("CLOCK", "ADVANCE", "50s");
  await say("ENQUEUE", "plain", "x");
  await say("ENQUEUE", "resting", "x", "GROUP", "ann");
  await say("PAUSE", "resting", "GROUP", "ann");
  await say("CLOCK", "ADVANCE", "10s");
  await fill("bob", 1);
  await say("TAKE", "q");
  assert.deepEqual([await field("lag", "QSTAT", "q"), await field("oldest", "QSTAT", "q")], [0, 60000]);
  await page.goto(site);
  await sees("2 lagging");
  const column = async (label) => (await page.locator(`td[data-label=${label}]`).allInnerTexts()).map((text) => text.trim());
  assert.deepEqual(await column("Queue"), ["q behind", "plain stuck", "resting group paused"]);
  assert.deepEqual(await column("Lag"), ["1m", "10s", "–"]);
  await follow("q");
  await sees("A job has been ready for 1m. 1 job is leased, and no worker is waiting.");
  await say("QSET", "q", "GROUPCONCURRENCY", 1);
  await say("PAUSE", "q", "GROUP", "bob");
  await sees("A job has been ready for 1m. Every group that has a ready job is held back.");
});
