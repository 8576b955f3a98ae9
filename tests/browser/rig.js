// Gives each test of a file that imports it a page in headless Chromium, and a real server on the test clock.
// With FIREFOX=1 the page is in Firefox, and reaches the server through a proxy with a path prefix.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, afterEach, beforeEach } from "node:test";
import Redis from "ioredis";
import { chromium, firefox } from "playwright-core";
import { freePorts, run } from "../cluster/rig.js";
import { startProxy } from "./proxy.js";

export const PASSWORD = "s3crét";
export const MARKUP = `<script>window.owned=1</script><img src=x onerror="window.owned=1">"'&/?#%41`;
export const HOSTILE = Buffer.concat([Buffer.from(MARKUP), Buffer.from([0xff, 0, 0xc3])]);
export const HOSTILE_SHOWN = `${MARKUP}\\xff\\x00\\xc3`;

const [port, httpPort] = await freePorts(2);
export const site = process.env.FIREFOX ? await startProxy(httpPort) : `http://127.0.0.1:${httpPort}/`;

export const downloadsPath = mkdtempSync(`${tmpdir()}/delayq-test-`);

// Stock Firefox is driven over WebDriver BiDi. Playwright is pinned, as 1.66 sends a command that Firefox ESR lacks.
// No name resolves to another machine, so the browser's own services reach none.
const browser = process.env.FIREFOX
  ? await firefox.launch({
      channel: "moz-firefox", executablePath: await run("which", ["firefox-esr"]), downloadsPath,
      firefoxUserPrefs: { "network.dns.forceResolve": "127.0.0.1" },
    })
  : await chromium.launch({ executablePath: await run("which", ["chromium-headless-shell"]), downloadsPath });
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
  page.on("request", (request) => request.url().startsWith(site) || request.url().startsWith("blob:") || complaints.push(request.url()));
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

after(async () => {
  await browser.close();
  rmSync(downloadsPath, { recursive: true, force: true });
});

export const say = (...words) => redis.call(...words);
export const sees = (text) => page.getByText(text).first().waitFor();
export const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
export const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
export const row = (id) => page.getByRole("row").filter({ has: page.getByRole("link", { name: id, exact: true }) });
export const dialog = () => page.getByRole("dialog");

export const advance = (span) => say("CLOCK", "ADVANCE", span);
export const cell = (within, label) => within.locator(`[data-label="${label}"]`);

/** Has the page drawn again, and waits until that is done. */
export async function redraw() {
  await page.evaluate(() => {
    document.body.dataset.state = "";
    dispatchEvent(new Event("refresh"));
  });
  await page.locator("body[data-state=live]").waitFor();
}

/** Goes to an address within the dashboard, and waits until it is drawn. */
export async function visit(hash) {
  if (page.url().startsWith(site)) await page.evaluate((to) => (location.hash = to), hash);
  else await page.goto(site + hash);
  await redraw();
}

export async function field(name, ...command) {
  const map = await say(...command);
  return map && map[map.findIndex((word, i) => i % 2 === 0 && word === name) + 1];
}

export async function fail(queue, error, how = ["DEAD"]) {
  const [, , , receipt] = await say("TAKE", queue);
  await say("NACK", queue, receipt, ...how, "ERROR", error);
}
