// Gives each test of a file that imports it a page in headless Chromium, and a real server on the test clock.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, afterEach, beforeEach } from "node:test";
import Redis from "ioredis";
import { chromium } from "playwright-core";
import { freePorts, run } from "../cluster/rig.js";

const PASSWORD = "s3crét";
export const MARKUP = `<script>window.owned=1</script><img src=x onerror="window.owned=1">"'&/?#%41`;
export const HOSTILE = Buffer.concat([Buffer.from(MARKUP), Buffer.from([0xff, 0, 0xc3])]);
export const HOSTILE_SHOWN = `${MARKUP}\\xff\\x00\\xc3`;

const [port, httpPort] = await freePorts(2);
export const site = `http://127.0.0.1:${httpPort}/`;
const browser = await chromium.launch({ executablePath: await run("which", ["chromium"]) });
let directory, redis, complaints;
export let page, server;

const usersFile = () => `${directory}/users.acl`;

export async function start() {
  server = spawn(`${process.env.BUILD ?? "build"}/delayq-server`, [
    "--port", port, "--http-port", httpPort, "--dir", `${directory}/data`, "--segment-size", "1mb",
    "--requirepass", PASSWORD, "--aclfile", usersFile(), "--test-clock", "2027-01-01T00:00:00Z"]);
  await new Promise((resolve, reject) => {
    server.stderr.on("data", (text) => text.includes(": ready, ") && resolve());
    server.on("exit", reject);
  });
}

export async function stop() {
  server.kill();
  assert.deepEqual(await once(server, "exit"), [0, null]);
}

async function openPage(username) {
  page = await browser.newPage({ httpCredentials: { username, password: PASSWORD }, timezoneId: "UTC", locale: "en-GB" });
  page.on("pageerror", (error) => complaints.push(error));
  page.on("console", (message) => /Content.Security/.test(message.text()) && complaints.push(message.text()));
  page.on("request", (request) => request.url().startsWith(site) || complaints.push(request.url()));
}

/** Makes this the one user beside `default`, who stays the one that `say` speaks as. */
export async function grant(username, rules) {
  writeFileSync(usersFile(), `user ${username} on >${PASSWORD} ${rules}\n`);
  await redis.call("ACL", "LOAD");
}

export async function logIn(username, rules) {
  await grant(username, rules);
  await page.close();
  await openPage(username);
}

beforeEach(async () => {
  directory = mkdtempSync(`${tmpdir()}/delayq-test-`);
  writeFileSync(usersFile(), "");
  await start();
  redis = new Redis({ port, host: "127.0.0.1", password: PASSWORD, protocol: 2 }).on("error", () => {});
  complaints = [];
  await openPage("default");
});

afterEach(async () => {
  await page.close();
  redis.disconnect();
  await stop();
  rmSync(directory, { recursive: true });
  assert.deepEqual(complaints, []);
});

after(() => browser.close());

export const say = (...words) => redis.call(...words);
export const sees = (text) => page.getByText(text).first().waitFor();
export const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
export const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
export const row = (id) => page.getByRole("row").filter({ has: page.getByRole("link", { name: id, exact: true }) });
export const dialog = () => page.getByRole("dialog");

export async function field(name, ...command) {
  const map = await say(...command);
  return map && map[map.findIndex((word, i) => i % 2 === 0 && word === name) + 1];
}

export async function fail(queue, error, how = ["DEAD"]) {
  const [, , , receipt] = await say("TAKE", queue);
  await say("NACK", queue, receipt, ...how, "ERROR", error);
}
