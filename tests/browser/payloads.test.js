// Payloads on disk, and what the dashboard says when that disk fails.
import assert from "node:assert/strict";
import { readdirSync, readlinkSync, truncateSync } from "node:fs";
import { test } from "node:test";
import { run, until } from "../cluster/rig.js";
import { follow, page, row, say, sees, server, site } from "./rig.js";

const tile = (label) => page.locator(".tile").filter({ hasText: label }).locator("strong").innerText();
const infoSays = (line) => until(line, async () => (await say("INFO", "payloads")).includes(`${line}\r\n`));

function scratchFile() {
  const directory = `/proc/${server.pid}/fd`;
  return readdirSync(directory).map((name) => `${directory}/${name}`).find((path) => readlinkSync(path).includes("/payloads-"));
}

test("the overview shows the payloads on disk, and those that cannot be read are named so", async () => {
  await say("ENQUEUE", "q", "short", "ID", "leased");
  await say("TAKE", "q");
  await page.goto(site);
  await row("q").waitFor();
  assert.equal(await page.getByText("payloads on disk").count(), 0);

  await say("CONFIG", "SET", "payload-memory", 1);
  await say("ENQUEUE", "q", "x".repeat(1024), "ID", "cold", "DELAY", "1h");
  await say("ENQUEUE", "q", "y".repeat(1024), "ID", "leased", "REPLACE", "DELAY", "1h");
  await infoSays("payloads_cold:2");
  await page.reload();
  assert.deepEqual([await tile("payloads on disk"), await tile("their size")], ["2", "2 KiB"]);
  assert.notEqual(await tile("scratch file"), "0 B");

  truncateSync(scratchFile());
  await follow("q");
  await row("cold").getByText("unreadable").waitFor();
  await page.getByRole("alert").getByText("1 payload cannot be read from disk.").waitFor();
  await follow("cold");
  await sees("Its job waits until a read works");
  await page.locator("[data-key=Payload]").getByText("Unreadable").waitFor();
  await page.goto(`${site}#/queues/q/jobs/leased`);
  await page.locator("[data-key^='Payload that replaces']").getByText("Unreadable").waitFor();
});

test("a banner says that new jobs are refused while payloads cannot be written", async () => {
  await say("CONFIG", "SET", "payload-memory", 1);
  // The log's segments stay below this size, and the scratch file does not.
  await run("prlimit", ["--pid", server.pid, "--fsize=2000000:"]);
  await Promise.allSettled(Array.from({ length: 30 }, () => say("ENQUEUE", "q", "x".repeat(100000), "DELAY", "1h")));
  await infoSays("payloads_refused:1");
  await page.goto(site);
  await page.getByRole("alert").getByText(/^Payloads cannot be written to disk. New jobs are refused/).waitFor();
});
