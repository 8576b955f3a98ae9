// The dashboard says who is logged in, and offers only what that user may do.
import assert from "node:assert/strict";
import { test } from "node:test";
import { mayName, setUser } from "../../server/http/web/user.js";
import { dialog, fail, field, follow, grant, logIn, page, press, row, say, sees, site } from "./rig.js";

/** Between them, these have every button. */
const PAGES = ["", "queues/q", "queues/q?group=ann", "queues/q?tab=schedules", "queues/q?tab=dead", "queues/rest", "queues/q/jobs/album"];
const BUTTONS = {
  "Add job": "enqueue", "Add child…": "enqueue", "Run now": "runnow", Retry: "retry", "Skip failed…": "skipfailed", "Purge…": "purge",
  "Cancel…": "cancel", "Cancel tree…": "cancel", Pause: "pause", "Pause…": "pause", "Pause job…": "pause", Resume: "resume",
  "Resume job": "resume", "Retry all dead": "retry retryall",
};

/** Has the page drawn anew, which is much quicker than loading it again. */
async function open(path) {
  await page.goto(`${site}#/${path}`);
  await page.evaluate(() => (document.querySelector("main").replaceChildren(), window.dispatchEvent(new Event("refresh"))));
  await page.locator("main .card").first().waitFor();
  await page.getByText("Looking for what holds it").waitFor({ state: "detached" });
}

const buttons = async () => (await page.getByRole("button").allInnerTexts()).filter((label) => !["◐", "Find"].includes(label));

async function buttonsOn(paths) {
  const labels = [];
  for (const path of paths) labels.push(...(await open(path), await buttons()));
  return [...new Set(labels)].sort();
}

async function fillPages() {
  await say("ENQUEUE", "q", "x", "ID", "album");
  await say("ENQUEUE", "q", "x", "ID", "broken", "GROUP", "ann", "PARENT", "q", "album");
  await fail("q", "no");
  await say("ENQUEUE", "q", "x", "ID", "asleep", "PAUSED");
  await say("ENQUEUE", "q", "x", "ID", "hourly", "EVERY", "1h", "DELAY", "1h", "GROUP", "ann");
  await say("ENQUEUE", "q", "x", "GROUP", "bob");
  await say("PAUSE", "q", "GROUP", "bob");
  await say("PAUSE", "rest");
}

test("a user who only reads has no buttons, and gets them with the rights", async () => {
  await fillPages();
  assert.deepEqual(await buttonsOn(PAGES), Object.keys(BUTTONS).sort());
  await sees("Logged in as default");

  await logIn("<b>viewer", "~* +@read");
  assert.deepEqual(await buttonsOn(PAGES), []);
  await sees("Logged in as <b>viewer · read-only");
  await sees("Held by broken in q");
  assert.equal(await page.getByRole("columnheader", { name: "Actions" }).count(), 0);
  assert.deepEqual(await say("ACL", "LOG"), []);

  await grant("<b>viewer", "~* +@read +retry");
  await press("Retry all dead");
  await sees("Retrying 1 job.");
  assert.equal(await page.locator("#user").innerText(), "Logged in as <b>viewer");
});

test("each button comes with its own command", async () => {
  await fillPages();
  await logIn("ann", "");
  const paths = ["queues/q", "queues/q/jobs/album"];
  for (const command of new Set(Object.values(BUTTONS).join(" ").split(" "))) {
    await grant("ann", `~* +@read +${command}`);
    assert.deepEqual(await buttonsOn(paths), Object.keys(BUTTONS).filter((label) => BUTTONS[label].split(" ").includes(command)).sort());
  }
  await grant("ann", "~* +@read +@produce");
  assert.deepEqual(await buttonsOn(paths), ["Add child…", "Add job", "Cancel tree…", "Cancel…", "Pause job…", "Resume job"]);
});

test("a page leaves out what the user may not read, and asks for none of it", async () => {
  await fillPages();
  await logIn("ann", "~* +@read -job -jobs -peek -groups -history");
  await open("");
  await open("queues/q?tab=dead");
  assert.deepEqual(await page.locator("main a").allInnerTexts().then((all) => all.map((text) => text.replace(/\W|\d/g, ""))),
    ["Queues", "failingjob", "Schedules", "Failing", "ann"]);
  await open("queues/q/jobs/album");
  await sees("You may not run JOB.");

  await grant("ann", "~* +job +qstat");
  await open("queues/q");
  await open("queues/q/jobs/album");
  await sees("0 of 1 done");

  await grant("ann", "~* +@produce");
  await open("");
  await sees("You may not run QUEUES or QSTAT.");
  await press("Add job");
  await page.getByLabel("Queue", { exact: true }).fill("new");
  await page.getByLabel("Id", { exact: true }).fill("one");
  await press("Add", dialog());
  await sees("Added one.");
  assert.equal(page.url(), `${site}#/`);
  assert.deepEqual(await say("ACL", "LOG"), []);
});

test("a user with some queues is led to no other", async () => {
  await say("ENQUEUE", "mail", "x", "ID", "digest");
  await say("ENQUEUE", "billing:pdf", "x", "ID", "invoice", "PARENT", "mail", "digest");
  await logIn("billing", "~billing:* +@all");
  await open("");
  await sees("You have the queues that match billing:*. The totals");
  assert.equal(await row("mail").count(), 0);
  await open("queues/mail");
  await sees("mail is not one of your queues.");
  await press("Add job");
  assert.equal(await page.getByLabel("Queue", { exact: true }).inputValue(), "");

  await open("queues/billing:pdf/jobs/invoice");
  await sees("A child of digest in mail.");
  assert.equal(await page.getByRole("link", { name: "digest" }).count(), 0);
  await press("Cancel…");
  await press("Cancel job", dialog());
  await sees("No job is waiting.");
  assert.deepEqual(await say("ACL", "LOG"), []);
});

test("a tree that reaches into another's queue shows its progress, and no button for the whole", async () => {
  await say("ENQUEUE", "own", "x", "ID", "root");
  await say("ENQUEUE", "own", "x", "ID", "branch", "PARENT", "own", "root");
  await say("ENQUEUE", "other", "x", "ID", "secret", "PARENT", "own", "branch");
  await fail("other", "no");
  await logIn("ann", "~own +@all");
  await open("queues/own/jobs/root");
  await follow("Unfold");
  await sees("0 of 1 shown");
  for (const id of ["root", "branch"]) {
    await open(`queues/own/jobs/${id}`);
    await sees("A part of this tree is in queues that are not yours");
    await sees("0 of 1 done");
    assert.deepEqual([...new Set(await buttons())], ["Add job", "Pause job…", "Cancel…", "Add child…"]);
    assert.doesNotMatch(await page.locator("main").innerText(), /secret/);
  }
  assert.equal(await field("state", "JOB", "other", "secret"), "dead");
});

test("the page reads a pattern as the server does", async () => {
  const queues = ["a", "b", "c", "ab", "a.b", "axb", "a*", "a\nb", "-", "]", "^", "[a", "\\", "é", "(a)"].sort();
  for (const queue of queues) await say("ENQUEUE", queue, "x");
  for (const pattern of ["*", "a*", "?", "??", "a.b", "a?b", "a\\*", "[a-b]", "[^a]", "[!a]*", "[c-a]", "[a-]", "[]a]", "[\\]]", "[a", "é", "(a)", "\\\\"]) {
    setUser({ name: Buffer.from("ann"), queues: [Buffer.from(pattern)], commands: [] });
    assert.deepEqual(queues.filter((queue) => mayName(Buffer.from(queue))), (await say("QUEUES", pattern)).sort(), pattern);
  }
});
