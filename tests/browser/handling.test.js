// Focus, paging, the form and small screens. These run in Firefox too.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { until } from "../cluster/rig.js";
import { advance, cell, dialog, downloadsPath, fail, field, follow, page, press, redraw, row, say, sees, server, start, stop, visit } from "./rig.js";

const focused = () => page.evaluate(() => (document.activeElement === document.body ? "nothing" : document.activeElement.textContent));
const leads = () => page.locator("td.lead a").allInnerTexts();
const enter = (role, name, within = page) => within.getByRole(role, { name, exact: true }).press("Enter");
const many = (number, command) => Promise.all(Array.from({ length: number }, (_, i) => say(...command(100 + i))));

/** Gives a function that waits for the answers to the POSTs that have had this word from now on, and counts them. */
async function watchPosts(word) {
  const posts = await page.evaluateHandle(() => {
    const [all, send] = [[], window.fetch];
    window.fetch = (url, terms) => {
      const answer = send(url, terms);
      if (terms.body) all.push(Promise.all([terms.body.text(), answer.then((response) => response.clone().blob())]).then(([text]) => `${url} ${text}`));
      return answer;
    };
    return all;
  });
  return async () => (await posts.evaluate((all) => Promise.all(all))).filter((text) => text.includes(word)).length;
}

async function whileServerIsStopped(action) {
  server.kill("SIGSTOP");
  try {
    await action();
  } finally {
    server.kill("SIGCONT");
  }
}

test("a new order keeps the focus, and the row that is under the pointer", async () => {
  for (const queue of ["a", "b", "c", "d"]) await say("ENQUEUE", queue, "x", "DELAY", "1h");
  await visit("#/");
  await page.getByRole("link", { name: "d", exact: true }).focus();
  await row("b").hover();
  await say("PAUSE", "d");
  await redraw();
  assert.deepEqual(await leads(), ["d", "b", "a", "c"]);
  assert.equal(await focused(), "d");
  await page.mouse.move(1, 1);
  await redraw();
  assert.deepEqual(await leads(), ["d", "a", "b", "c"]);
});

test("the focus stays near after an action, and two quick Enters act once", async () => {
  for (const id of ["a", "b", "c", "d"]) {
    await say("ENQUEUE", "q", "x", "ID", id);
    await fail("q", "no");
    await advance("1s");
  }
  await say("ENQUEUE", "q", "x", "ID", "e", "DELAY", "1h");
  const anotherKey = () => page.keyboard.press("Shift");
  await visit("#/queues/q?tab=dead");
  await enter("button", "Retry", row("c"));
  await row("c").waitFor({ state: "detached" });
  assert.equal(await focused(), "b");
  await anotherKey();
  await enter("button", "Cancel…", row("a"));
  await anotherKey();
  await enter("button", "Cancel job");
  await row("a").waitFor({ state: "detached" });
  assert.equal(await focused(), "b");

  await visit("#/queues/q/jobs/e");
  await anotherKey();
  await enter("button", "Run now");
  await page.getByRole("button", { name: "Run now" }).waitFor({ state: "detached" });
  assert.equal(await focused(), "e");

  await visit("#/queues/q");
  await anotherKey();
  const pinTime = (ms) => page.evaluate((value) => void Object.defineProperty(Event.prototype, "timeStamp", { value }), ms);
  const resumes = await watchPosts("RESUME");
  await pinTime(0);
  await enter("button", "Pause");
  await until("the button has changed under the key", async () => (await focused()) === "Resume");
  await page.keyboard.press("Enter");
  assert.equal(await resumes(), 0);
  await pinTime(1000);
  await page.keyboard.press("Enter");
  assert.equal(await resumes(), 1);
  assert.equal(await field("paused", "QSTAT", "q"), 0);
});

test("a slow answer is asked for once, and leaves alone what the user has gone on to", async () => {
  await say("ENQUEUE", "q", "x".repeat(70000), "ID", "big");
  await visit("#/queues/q/jobs/big");
  const fetches = await watchPosts(`excerpt=${Number.MAX_SAFE_INTEGER}`);
  await whileServerIsStopped(async () => {
    await page.getByRole("button", { name: "Read all" }).dblclick();
    await press("Read all");
    await page.evaluate(() => (location.hash = "#/queues/q"));
  });
  assert.equal(await fetches(), 1);
  await redraw();
  assert.equal(await dialog().count(), 0);

  await press("Add job");
  await whileServerIsStopped(async () => {
    await press("Add", dialog());
    await page.keyboard.press("Escape");
    await dialog().waitFor({ state: "detached" });
    await press("Add job");
  });
  await sees(/^Added /);
  assert.equal(await page.evaluate(() => location.hash), "#/queues/q");
  assert.equal(await dialog().count(), 1);
});

test("a cancelled job's page leads back to its own group or its queue, and an address with `after` keeps its place", async () => {
  for (const group of ["a", "b", "c"]) await say("ENQUEUE", "q", "x", "ID", group, "GROUP", group, "EVERY", "1h");
  await visit("#/queues/q?tab=schedules&after=a");
  assert.deepEqual(await cell(page, "Job").allInnerTexts(), ["b", "c"]);
  await follow("Previous page");
  await cell(row("a"), "Job").waitFor();
  for (const [id, place] of [["b", "#/queues/q?tab=schedules"], ["a", "#/queues/q?group=a"]]) {
    await visit("#/queues/q?group=a");
    await visit(`#/queues/q/jobs/${id}`);
    await press("Cancel…");
    await press("Cancel job");
    await sees(`Cancelled ${id}.`);
    assert.equal(await page.evaluate(() => location.hash), place);
  }
});

test("each list goes both ways, says where it is, and keeps its place and the focus", async () => {
  await many(60, (i) => ["ENQUEUE", "q", "x", "ID", `j${i}`, "EVERY", "1d", "DELAY", `${i}m`]);
  await many(520, () => ["ENQUEUE", "long", "x"]);
  await many(120, (i) => ["ENQUEUE", `many-${i}`, "x", "DELAY", "1h"]);
  for (const [path, second, third] of [
    ["?match=many", "51 to 100 of 120", "101 to 120 of 120"],
    ["queues/long?tab=ready", "Page 2.", "Page 3."],
    ["queues/q?tab=schedules", "Page 2.", "Page 3."],
    ["queues/q?tab=delayed", "26 to 50 of 60", "51 to 60 of 60"],
    ["queues/q", "26 to 50 of 60", "51 to 60 of 60"],
  ]) {
    await visit(`#/${path}`);
    await enter("link", "Next page");
    await sees(second);
    const before = await leads();
    assert.equal(await focused(), "Next page", path);
    await page.keyboard.press("Enter");
    await sees(third);
    assert.match(await focused(), / page$/, path);
    assert.ok(!before.includes((await leads())[0]), path);
    await enter("link", "Previous page");
    await sees(second);
    assert.deepEqual(await leads(), before, path);
  }
  await follow("Next page");
  await follow("j155");
  await page.getByRole("heading", { name: "j155" }).waitFor();
  await press("Cancel…");
  await press("Cancel job");
  await sees("51 to 59 of 59");
  await many(9, (i) => ["CANCEL", "q", `j${i}`]);
  await redraw();
  await sees("26 to 50 of 50");
});

test("a large payload can be read whole, and downloaded", async () => {
  const payload = `${"line\n".repeat(20000)}the end`;
  const bytes = Buffer.alloc(1500000, Buffer.from([0xff, 0, 13, 10, 7]));
  await say("ENQUEUE", "q", payload, "ID", "text");
  await say("ENQUEUE", "q", bytes, "ID", "bytes");
  await visit("#/queues/q/jobs/text");
  await press("Read all");
  assert.equal(await dialog().locator("pre").textContent(), payload);
  await visit("#/queues/q/jobs/bytes");
  await press("Download");
  await until("the file is whole", () => readdirSync(downloadsPath).some((name) => bytes.equals(readFileSync(`${downloadsPath}/${name}`))), 20);
});

test("on the smallest phone the form shows its work and its refusals, in its own words, and no page is too wide", async () => {
  await say("QSET", "q", "ORDERED", "strict");
  await say("ENQUEUE", "q", "x", "ID", "taken", "GROUP", "g");
  await fail("q", "no");
  await say("ENQUEUE", "q", "x", "GROUP", "g");
  await say("ENQUEUE", "q", "x".repeat(70000), "ID", "cron", "CRON", "0 8 * * *", "TZ", "America/Argentina/Buenos_Aires");
  await say("ENQUEUE", "q", "x", "ID", "parent", "DELAY", "1h");
  await say("ENQUEUE", "q", "x", "PARENT", "q", "parent");
  await page.setViewportSize({ width: 320, height: 568 });
  for (const path of ["", "q/jobs/cron", "q/jobs/parent", "q/jobs/taken", "q?group=g", "q?tab=schedules", "q?tab=dead", "q"]) {
    await visit(`#/${path && `queues/${path}`}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0, path);
  }

  await press("Add job");
  await page.getByLabel("Priority").fill("ID");
  await page.keyboard.press("Enter");
  const problem = dialog().getByRole("alert");
  assert.match(await problem.innerText(), /^“Priority” .*'ID'/);
  const { y, height } = await problem.boundingBox();
  assert.ok(y > 0 && y + height < 568);

  await page.getByLabel("Priority").fill("");
  await page.getByLabel("Id", { exact: true }).fill("taken");
  await whileServerIsStopped(async () => {
    await page.keyboard.press("Enter");
    await dialog().getByRole("button", { name: "Working…" }).waitFor();
    await page.keyboard.press("Escape");
    await dialog().waitFor({ state: "detached" });
  });
  await page.getByRole("status").getByText("Add: A dead job has this id. Retry or cancel that job, or choose to replace it.").waitFor();
});

test("what is typed into the filter while the server is away is kept, and then applied", async () => {
  for (const queue of ["mail", "other"]) await say("ENQUEUE", queue, "x");
  await visit("#/");
  await page.getByLabel("Filter queues").focus();
  await stop();
  await page.keyboard.type("ma");
  await sees("This page will show when the server answers.");
  await page.keyboard.type("il");
  await start();
  await sees(/^1 queue$/);
  assert.equal(await page.evaluate(() => document.activeElement.value), "mail");
});

test("the form names a parent, a calendar and a zone in its own words, and previews a cron line in the zone that it names", async () => {
  const input = (name) => dialog().locator(`[name=${name}]`);
  await visit("#/");
  await press("Add job");
  await input("queue").fill("q");
  await input("ID").fill("a");
  await input("parent-id").fill("none");
  await input("ID").press("Enter");
  await sees("there is no job 'none' in queue 'q' to be the “Parent”");
  await input("parent-id").fill("");
  await input("timing").selectOption("CRON");
  await input("TZ").fill("Berlin");
  await input("CRON").fill("0 8 * * *");
  await sees("“Time zone”: unknown time zone 'Berlin'");
  await input("TZ").fill("");
  await input("CRON").fill("CRON_TZ=Asia/Tokyo 0 8 * * *");
  await sees(/2 Jan 2027, 08:00:00 (GMT\+9|JST)/);
  await input("timing").selectOption("EVERY");
  await input("EVERY").fill("1 month");
  await input("ID").press("Enter");
  await sees("choose “By the calendar” under “When”");
  await input("timing").selectOption("CALENDAR");
  await input("TZ").fill("UTC");
  await input("start").evaluate((start) => (start.value = "2027-04-01T09:00"));
  await input("number").fill("99999");
  await input("ID").press("Enter");
  await sees("with “By the calendar”, “Once in” must be at most 100 years");
  await input("timing").selectOption("now");
  await input("REPLACE").check();
  await input("ID").press("Enter");
  await sees("Added or replaced a.");
});
