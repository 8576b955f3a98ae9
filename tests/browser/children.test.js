// Parents and children on the dashboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, HOSTILE_SHOWN, dialog, fail, field, follow, page, press, row, say, sees, site } from "./rig.js";

const holders = () => page.locator(".holders");
const listed = () => page.locator(".children td.lead a:not(.fold)").allInnerTexts();
const open = (queue, id) => page.goto(`${site}#/queues/${queue}/jobs/${id}`);
const parent = (id, ...options) => say("ENQUEUE", "albums", "x", "ID", id, ...options);
const child = (queue, id, of, ...options) => say("ENQUEUE", queue, "x", "ID", id, "PARENT", "albums", of, ...options);
const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

/** One child is done, one is dead, and one is ready. */
async function failedBatch() {
  await parent("album");
  for (const id of ["cat", "dog", "eel"]) await child("resize", id, "album");
  await say("ACK", "resize", (await say("TAKE", "resize"))[3], "RESULT", "cat.webp");
  await fail("resize", "not a JPEG");
}

/** Levels from 1, with a dead job on the last. */
async function chain(levels, prefix = "level") {
  await parent(`${prefix}1`);
  for (let i = 2; i < levels; i++) await child("albums", `${prefix}${i}`, `${prefix}${i - 1}`);
  await child("resize", "deepest", `${prefix}${levels - 1}`);
  await fail("resize", "out of memory");
}

test("a parent shows its progress and its dead child, which is retried from there", async () => {
  await failedBatch();
  await open("albums", "album");
  await sees("Held by dog in resize, which is dead: not a JPEG");
  assert.match(await page.locator(".card > .progress").innerText(), /^1 of 3 done\s+1 failed\s+1 to go$/);
  await row("cat").getByText("cat.webp").waitFor();
  await follow("dog");
  await sees("A child of album in albums.");
  await follow("album");
  await press("Retry all dead");
  await sees("Retrying 1 job.");
  await sees("It waits for its children.");
  await say("TAKE", "resize", "COUNT", 2, "NOACK");
  await sees("3 of 3 done");
  assert.equal(await holders().count(), 0);
});

test("no list or page gives a waiting parent a time, or a button that does nothing", async () => {
  await failedBatch();
  await parent("calm");
  await many(2, (i) => child("other", `c${i}`, "calm"));
  await page.goto(`${site}#/queues/albums`);
  await sees("1 failing job. The latest, album, is held by a failed child.");
  await row("calm").getByText("after 2 children").waitFor();
  assert.equal(await page.locator(".timeline").count(), 0);
  for (const path of ["", "?tab=delayed", "?tab=failing", "/jobs/album", "/jobs/calm"]) {
    await page.goto("about:blank");
    await page.goto(`${site}#/queues/albums${path}`);
    await (path.startsWith("/") ? holders() : row("album").getByText("held by a failed child")).waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /undefined|null|NaN|1970|\d{3}d|Run now|will run again/, path);
  }
});

test("a dead job 100 levels down is found, skipped under its own parent, and leads back up", async () => {
  await chain(100);
  await open("albums", "level1");
  await sees("Held by deepest in resize, which is dead: out of memory (99 levels down, under level99)");
  await follow("deepest");
  await sees("level1 › 95 more › level97 › level98 › level99 › deepest");
  await follow("level1");
  await press("Skip failed…");
  await dialog().getByText("level99 goes on without").waitFor();
  await press("Skip", dialog());
  await sees("Skipped 1 child.");
  await sees("Waits for level99 in albums. No worker is waiting on the queue.");
});

test("a paused child, or one in a paused queue, is told from those that only wait", async () => {
  await parent("album");
  await child("resize", "asleep", "album", "PAUSED");
  await child("upload", "queued", "album");
  await many(5, (i) => child("resize", `c${i}`, "album"));
  await open("albums", "album");
  await sees("Held by asleep in resize, which is paused.");
  await say("PAUSE", "upload");
  await press("Resume job", row("asleep"));
  await sees("Held by queued in upload. That queue is paused.");
  await follow("That queue");
  await sees("It accepts jobs and delivers none.");
});

test("removed and unloaded children hold a parent, and an optional dead one does not", async () => {
  await parent("album");
  await child("resize", "extra", "album", "OPTIONAL");
  await fail("resize", "no");
  await child("resize", "cat", "album");
  await open("albums", "album");
  await sees("Waits for cat in resize.");
  await press("Cancel…", row("cat"));
  await dialog().getByText("Its parent album is then held").waitFor();
  await press("Cancel job", dialog());
  await sees("Held by 1 child that was removed unfinished.");
  assert.doesNotMatch(await holders().innerText(), /extra/);

  await say("JOBLOAD", "albums", "id", "half", "payload", "x", "children", 2);
  await open("albums", "half");
  await sees("Held by 2 children that an import has not loaded yet.");
  await press("Skip failed…");
  await press("Skip", dialog());
  await sees("Skipped 2 children.");
  assert.equal(await field("state", "JOB", "albums", "half"), "ready");
});

test("a wide tree is paged, its one failure is found, and it is cancelled whole", async () => {
  await parent("all");
  await many(3000, (i) => child("albums", `a${i}`, "all"));
  await many(3000, (i) => child("resize", `p${i}`, `a${i}`));
  await open("albums", "all");
  await sees("only a part of it was searched");
  await fail("resize", "no");
  await sees("Held by p0 in resize, which is dead: no (2 levels down, under a0)");
  const first = await listed();
  await follow("Next page");
  await page.getByRole("link", { name: "Previous page" }).waitFor();
  assert.equal(new Set([...first, ...(await listed())]).size, 50);
  await press("Cancel tree…");
  await press("Cancel tree", dialog());
  await sees("Cancelled all.");
  assert.equal(await say("DBSIZE"), 0);
});

test("rows unfold and fold, and a tab keeps to one state", async () => {
  await failedBatch();
  await child("albums", "inner", "album");
  await child("resize", "leaf", "inner");
  await open("albums", "album");
  await follow("Unfold");
  await row("leaf").waitFor();
  assert.deepEqual(await listed(), ["cat", "dog", "eel", "inner", "leaf"]);
  await follow("Fold");
  await row("leaf").waitFor({ state: "detached" });
  await follow("dead");
  await row("cat").waitFor({ state: "detached" });
  assert.deepEqual(await listed(), ["dog"]);
});

test("the form gives a parent, whose name may be any bytes and stays text", async () => {
  await parent(HOSTILE);
  await page.goto(`${site}#/queues/albums`);
  await press("Add job");
  await page.getByLabel("Parent", { exact: true }).fill("nobody");
  await press("Add", dialog());
  await dialog().getByText("there is no job 'nobody' in queue 'albums'").waitFor();
  await page.getByLabel("Parent", { exact: true }).fill(` ${HOSTILE_SHOWN} `);
  await press("Add", dialog());
  await sees("A child of");
  await follow(HOSTILE_SHOWN);
  await press("Add child…");
  await page.getByLabel("Queue", { exact: true }).fill("resize");
  await page.getByLabel("The parent goes on if this job fails").check();
  await press("Add", dialog());
  await sees(`An optional child of ${HOSTILE_SHOWN} in albums.`);
  assert.equal(await field("children", "JOB", "albums", HOSTILE), 2);
  assert.equal(await page.evaluate(() => window.owned), undefined);
});

test("no page of a tree is wider than a phone", async () => {
  const long = "n".repeat(250);
  await chain(7, long);
  await page.setViewportSize({ width: 360, height: 640 });
  await open("albums", `${long}2`);
  for (let level = 3; level <= 6; level++) {
    await follow("Unfold");
    await row(level < 6 ? `${long}${level + 1}` : "deepest").waitFor();
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
