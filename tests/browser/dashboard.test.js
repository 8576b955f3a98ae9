// The dashboard's overview, and its pages for queues and jobs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, HOSTILE_SHOWN, MARKUP, dialog, fail, field, follow, page, press, row, say, sees, site, start, stop, visit } from "./rig.js";

test("an empty server invites a first job, which can be added by keyboard", async () => {
  await page.goto(site);
  await page.getByRole("button", { name: "Add the first job" }).press("Enter");
  const keys = async (...all) => {
    for (const key of all) await (["Tab", "Enter"].includes(key) ? page.keyboard.press(key) : page.keyboard.type(key));
  };
  await keys(" mail ", "Tab", "hello", "Tab", "Af", "Tab", "5", "Enter");
  await dialog().getByText("“Delay” needs a unit").waitFor();
  await keys("m", "Tab", "first", "Enter");
  await sees("It is not due yet. It is due in 5m.");
  assert.equal(await field("payload", "JOB", "mail", "first"), "hello");
  assert.equal(page.url(), `${site}#/queues/mail/jobs/first?added=1`);
});

test("the stuck queue comes first, and leads to the failing job and its error", async () => {
  for (let i = 0; i < 60; i++) await say("ENQUEUE", `fine-${i}`, "x", "DELAY", "1h");
  await say("ENQUEUE", "webhooks", '{"n":12345678901234567890,"a":[]}', "ID", "bad");
  await fail("webhooks", "502 Bad Gateway");
  await say("ENQUEUE", "webhooks", "x");
  await say("CLOCK", "ADVANCE", "90s");
  await page.goto(site);
  assert.match(await page.locator("tbody tr").first().innerText(), /^webhooks stuck dead\s+0\s+1\s+0\s+1\s+0\s+1m 30s/);
  await follow("webhooks");
  await sees("A job has been ready for 1m 30s. No worker is waiting on the queue.");
  await follow("1 dead job");
  await row("bad").getByText("502 Bad Gateway").waitFor();
  await follow("bad");
  assert.equal(await page.locator("pre.json").innerText(), '{\n  "n": 12345678901234567890,\n  "a": []\n}');
  await follow("hex");
  await sees("000000 7b 22 6e 22");
  await press("Retry");
  await sees("bad is due now.");
  assert.equal(await field("state", "JOB", "webhooks", "bad"), "ready");
});

test("the overview is live, and keeps the focus and the filter as it changes", async () => {
  await say("ENQUEUE", "mail", "x");
  await say("ENQUEUE", "other", "x");
  await page.goto(site);
  await page.getByLabel("Filter queues").pressSequentially("MAI");
  await sees(/^1 queue$/);
  await say("ENQUEUE", "remail", "x");
  await row("remail").waitFor();
  await page.keyboard.type("L");
  await page.waitForURL(`${site}#/?match=MAIL`);
  await say("CLOCK", "ADVANCE", "5s");
  await sees("added 0.6/s");
});

test("run now, cancel, retry all, pause, resume and purge", async () => {
  for (const id of ["a", "b"]) {
    await say("ENQUEUE", "q", "x", "ID", id);
    await fail("q", "no");
  }
  for (const id of ["c", "d", "e"]) await say("ENQUEUE", "q", "x", "ID", id, "DELAY", "1h");
  await page.goto(`${site}#/queues/q`);
  await press("Run now", row("c"));
  await row("c").getByText("ready").waitFor();
  assert.equal(await page.locator(".timeline circle").count(), 3);

  await press("Cancel…", row("d"));
  await page.keyboard.press("Enter");
  await dialog().waitFor({ state: "detached" });
  assert.equal(await field("state", "JOB", "q", "d"), "delayed");
  await press("Cancel…", row("d"));
  await press("Cancel job");
  await row("d").waitFor({ state: "detached" });
  assert.equal(await say("JOB", "q", "d"), null);

  await press("Retry all dead");
  await sees("Retrying 2 jobs.");
  await press("Pause");
  await sees("It accepts jobs and delivers none.");
  assert.equal(await say("TAKE", "q"), null);
  await press("Resume");
  await sees("The queue delivers again.");
  assert.equal(await field("paused", "QSTAT", "q"), 0);

  await press("Purge…");
  await page.getByLabel("Which jobs").selectOption("ready");
  await press("Purge", dialog());
  await sees("Removed 3 jobs.");
  assert.equal(await say("DBSIZE"), 1);
});

test("a cron expression previews its runs, and a schedule shows how it fares", async () => {
  await page.goto(`${site}#/queues/reports`);
  await press("Add job");
  await page.getByLabel("When").selectOption("CRON");
  await page.getByLabel("Cron expression").fill("0 25 * * *");
  await dialog().getByText(/hour/).waitFor();
  await page.getByLabel("Cron expression").fill("0 8 * * mon");
  await page.getByLabel("Time zone").fill("Europe/Berlin");
  await sees(/Mon,? 11 Jan 2027, 08:00:00 CET/);
  await page.getByLabel("Id", { exact: true }).fill("weekly");
  await press("Add", dialog());
  await sees("0 8 * * mon (Europe/Berlin)");

  await say("ENQUEUE", "reports", "x", "ID", "often", "EVERY", "1h", "TIMES", 3);
  await fail("reports", "disk full");
  await say("CLOCK", "ADVANCE", "10m");
  await page.goto(`${site}#/queues/reports?tab=schedules`);
  assert.match(await row("often").innerText(), /every 1h\s+✕\s+in 50m, in 1h 50m\s+–\s+10m ago\s+0\s+disk full/);
  assert.match(await row("weekly").innerText(), /in 3d 6h, in 10d 6h, in 17d 6h/);
});

for (const jobs of [60, 520]) {
  test(`paging shows each of ${jobs} jobs`, async () => {
    await Promise.all(Array.from({ length: jobs }, () => say("ENQUEUE", "q", "x", "DELAY", "1h")));
    await page.goto(`${site}#/queues/q?tab=delayed`);
    const seen = new Set();
    for (const next = page.getByRole("link", { name: "Next page" }); ; ) {
      const first = await page.locator("td.lead").first().innerText().catch(() => "");
      for (const id of await page.locator("td.lead").allInnerTexts()) seen.add(id);
      if (seen.size === jobs || !(await next.count())) break;
      await next.click();
      await row(first).waitFor({ state: "detached" });
    }
    assert.equal(seen.size, jobs);
  });
}

test("results that fill a reply hide no job and no schedule", async () => {
  const result = "r".repeat(900000);
  await say("QSET", "once", "KEEP", "1h");
  for (let i = 10; i < 30; i++) {
    for (const [queue, ...timing] of [["once"], ["often", "EVERY", "1h", "DELAY", 0]]) {
      await say("ENQUEUE", queue, "x", "ID", `job-${i}`, ...timing);
      await say("ACK", queue, (await say("TAKE", queue))[3], "RESULT", result);
    }
  }
  await page.goto(`${site}#/queues/once?tab=done`);
  await row("job-10").or(row("job-11")).or(row("job-12")).first().waitFor();
  assert.equal(await page.locator("td.lead").count(), 20);
  await page.goto(`${site}#/queues/often?tab=schedules`);
  await follow("Next page");
  await row("job-29").waitFor();
});

test("a long payload is cut, and a lease names its holder", async () => {
  await say("ENQUEUE", "q", "€".repeat(100000), "ID", "long");
  await say("CLIENT", "SETNAME", "<b>worker</b>");
  await say("TAKE", "q");
  await page.goto(`${site}#/queues/q/jobs/long`);
  await sees("<b>worker</b> took it now. The lease ends in 30s.");
  await sees("the first 64 KiB of 293 KiB");
  assert.equal(await page.locator("pre.text").innerText(), `${"€".repeat(21845)}\\xe2`);
});

test("markup and invalid UTF-8 stay text in every field, and such a job can be acted on", async () => {
  await say("ENQUEUE", HOSTILE, HOSTILE, "ID", HOSTILE, "EVERY", "1h", "ATTEMPTS", 5);
  await say("ACK", HOSTILE, (await say("TAKE", HOSTILE))[3], "RESULT", HOSTILE);
  await say("CLOCK", "ADVANCE", "1h");
  await say("NACK", HOSTILE, (await say("TAKE", HOSTILE))[3], "ERROR", HOSTILE);
  const isClean = async () => {
    assert.equal(await page.locator("main script, main img, dialog script, dialog img, #toast img").count(), 0);
    assert.equal(await page.evaluate(() => window.owned), undefined);
  };
  const shown = (selector) => page.locator(selector).getByText(HOSTILE_SHOWN, { exact: true });

  await page.goto(site);
  await page.getByLabel("Filter queues").fill(HOSTILE_SHOWN);
  await follow(HOSTILE_SHOWN);
  await page.locator(".timeline").waitFor();
  assert.equal(await shown("td").count(), 3);
  await isClean();
  await follow("Schedules");
  await sees("every 1h");
  await isClean();

  await page.getByLabel("Find a job by id").fill(HOSTILE_SHOWN);
  await press("Find");
  await sees("Latest error");
  await page.reload();
  for (const title of ["Payload", "Result"]) {
    await page.getByRole("navigation", { name: `${title} as` }).getByText("text").click();
    await page.locator(`[data-key=${title.toLowerCase()}] pre.text`).waitFor();
  }
  assert.equal(await shown("main").count(), 7);
  assert.equal(await page.title(), `${HOSTILE_SHOWN} · ${HOSTILE_SHOWN} · delayq`);
  await press("Run now");
  await sees(`${HOSTILE_SHOWN} is due now.`);
  await press("Cancel…");
  await isClean();
  await press("Cancel job");
  await sees("No job is waiting.");

  await press("Add job");
  await page.getByLabel("Payload").fill(MARKUP);
  await page.getByLabel("Id", { exact: true }).fill(MARKUP);
  await page.getByLabel("Priority").fill(MARKUP);
  await press("Add", dialog());
  await dialog().getByText("<script>").waitFor();
  await isClean();
  await page.getByLabel("Priority").fill("");
  await press("Add", dialog());
  await sees(`Added ${MARKUP}.`);
  assert.equal(await field("payload", "JOB", HOSTILE, MARKUP), MARKUP);
});

test("a failing job is found among many, with both ends of its traceback", async () => {
  await Promise.all(Array.from({ length: 600 }, () => say("ENQUEUE", "mail", "x", "DELAY", "1m")));
  await say("ENQUEUE", "fine", "x");
  for (let i = 0; i < 30; i++) {
    await say("ENQUEUE", "mail", "x", "ID", `bad-${i}`);
    await fail("mail", `Traceback:\n${'  File "a.py"\n'.repeat(90)}KeyError: ${i}\n`, ["DELAY", "1h"]);
  }
  await page.goto(site);
  assert.match(await page.locator("tbody tr").first().innerText(), /^mail failing\s+630\s+0\s+0\s+0\s+30\s/);
  await follow("mail");
  await sees(/The latest, bad-29, will run again: Traceback: File "a.py" .* … .* KeyError: 29$/);
  await follow("30 failing jobs");
  await row("bad-29").getByText(/KeyError: 29$/).waitFor();
  await follow("Next page");
  await sees("26 to 30 of 30");
});

test("the summary leads to each kind of trouble", async () => {
  for (const queue of ["late", "broken"]) await say("ENQUEUE", queue, "x");
  await fail("broken", "no");
  await say("CLOCK", "ADVANCE", "1m");
  await page.goto(site);
  await follow("1 with dead jobs");
  await row("late").waitFor({ state: "detached" });
  await follow("1 lagging");
  await row("late").waitFor();
  assert.equal(await row("broken").count(), 0);
  await follow("All");
  await row("broken").waitFor();
});

test("a double click acts once", async () => {
  await say("ENQUEUE", "q", "x");
  await page.goto(`${site}#/queues/q`);
  await press("Pause");
  await page.getByRole("button", { name: "Resume" }).dispatchEvent("click", { detail: 2 });
  await press("Cancel…");
  await dialog().getByRole("button", { name: "Cancel job" }).dispatchEvent("click", { detail: 2 });
  await say("ENQUEUE", "q", "x", "ID", "later");
  await row("later").waitFor();
  assert.equal(await say("QLEN", "q"), 2);
  assert.equal(await field("paused", "QSTAT", "q"), 1);
});

test("the pages say no more than is known", async () => {
  await say("QSET", "slow", "RATE", "1/1h");
  for (const queue of ["slow", "slow", "held", "held"]) await say("ENQUEUE", queue, "x");
  await say("TAKE", "slow", "NOACK");
  await say("TAKE", "held");
  await say("CLOCK", "ADVANCE", "10s");
  await page.goto(site);
  await row("slow").getByText("limited").waitFor();
  assert.equal(await row("slow").locator(".alarm").count(), 0);
  await follow("held");
  await sees("1 job is leased, and no worker is waiting.");
  await follow("1 job is leased");
  await sees("Lease ends");

  await say("ENQUEUE", "held", "x", "ID", "new");
  await page.goto(`${site}#/queues/held/jobs/new`);
  await sees("It is due now.");

  await page.goto(`${site}#/queues/mistyped`);
  await sees("It has no jobs, workers or settings.");
  assert.equal(await page.locator("main button").count(), 0);
  const taken = say("BTAKE", "mistyped", "NOACK");
  await sees("No job is waiting.");
  await press("Add job");
  await press("Add", dialog());
  await taken;
  await sees("The job was added, and is gone");
});

test("moving about keeps the view, the filter and dialogs in step with the address", async () => {
  for (let i = 10; i < 70; i++) {
    await say("ENQUEUE", `q${i}`, "x", "DELAY", "1h");
    await say("ENQUEUE", "q50", "x", "DELAY", "1h");
  }
  const scrolled = () => page.evaluate(() => window.scrollY);
  await page.goto(site);
  await row("q50").scrollIntoViewIfNeeded();
  const before = await scrolled();
  await follow("q50");
  await press("Purge…");
  await page.goBack();
  await row("q50").waitFor();
  assert.equal(await dialog().count(), 0);
  assert.ok(before > 0);
  assert.equal(await scrolled(), before);

  await page.getByLabel("Filter queues").fill("q50");
  await sees(/^1 queue$/);
  await follow("delayq");
  await sees("60 queues");
  assert.equal(await page.getByLabel("Filter queues").inputValue(), "");

  await visit("#/queues/q50?tab=delayed");
  await follow("Next page");
  await sees("26 to 50");
  assert.ok((await page.locator("tbody tr").first().boundingBox()).y > 0);
});

test("the form refuses blanks, warns of the past, and takes any bytes for a queue", async () => {
  await page.goto(site);
  await press("Add job");
  await page.getByLabel("Queue", { exact: true }).fill("\\xff\\x20");
  for (const [timing, label] of [["EVERY", "Interval"], ["DELAY", "Delay"]]) {
    await page.getByLabel("When").selectOption(timing);
    await page.getByLabel(label, { exact: true }).fill(" ");
    assert.equal(await page.locator(`[name=${timing}]:invalid`).count(), 1);
  }
  await page.getByLabel("Delay", { exact: true }).fill("5");
  await press("Add", dialog());
  await sees("“Delay” needs a unit");
  await page.getByLabel("When").selectOption("AT");
  assert.equal(await page.locator(".problem").innerText(), "");
  await page.getByLabel("Time, in").fill("2026-12-31T23:00");
  await sees("That time has passed");
  await page.getByLabel("Time, in").fill("2027-01-01T01:00");
  await page.getByText("That time has passed").waitFor({ state: "detached" });
  await press("Add", dialog());
  await page.getByRole("link", { name: "\\xff\\x20", exact: true }).waitFor();
  assert.equal(await say("QLEN", Buffer.from([0xff, 0x20])), 1);
});

test("a phone's first screen shows a queue, and its form has room", async () => {
  await say("ENQUEUE", "mail", "x");
  await page.setViewportSize({ width: 360, height: 640 });
  await page.goto(site);
  assert.ok((await row("mail").boundingBox()).y < 540);
  await press("Add job");
  assert.ok((await page.getByLabel("Attempts").boundingBox()).width > 130);
});

test("a lost connection shows, and mends itself", async () => {
  await say("ENQUEUE", "mail", "x");
  await page.goto(`${site}#/queues/mail`);
  await sees("Live");
  await stop();
  await page.getByRole("alert").getByText("Connection lost").waitFor();
  await press("Pause");
  await sees("The server did not answer.");
  await follow("Queues");
  await sees("This page will show when the server answers.");
  await start();
  await page.getByText("Connection lost").waitFor({ state: "detached" });
  await row("mail").waitFor();
});

test("no page is wider than a phone, and the theme follows the system until it is switched", async () => {
  await say("ENQUEUE", "q".repeat(255), "p".repeat(999), "ID", "i".repeat(255), "CRON", "* * * * *");
  await page.setViewportSize({ width: 360, height: 640 });
  await page.emulateMedia({ colorScheme: "dark" });
  const queue = `#/queues/${"q".repeat(255)}`;
  for (const path of ["", queue, `${queue}?tab=schedules`, `${queue}/jobs/${"i".repeat(255)}?payload=hex`]) {
    await page.goto("about:blank");
    await page.goto(site + path);
    await page.locator("main .name").first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(15, 19, 26)");
  await press("Switch between light and dark");
  await page.reload();
  assert.equal(await background(), "rgb(245, 246, 248)");
});
