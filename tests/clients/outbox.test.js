// Runs the files in docs/outbox.md, as they stand there, through each failure that the page lists.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, afterEach, beforeEach, test } from "node:test";
import { Database, Node, freePorts, mapOf, run, until } from "../cluster/rig.js";

const blocks = readFileSync("docs/outbox.md", "utf8").matchAll(/^```\w+\n((?:--|#) (\S+)\n.*?)^```$/gms);
const files = Object.fromEntries([...blocks].map(([, text, name]) => [name, text]));
const directory = mkdtempSync(`${tmpdir()}/delayq-test-`);
writeFileSync(`${directory}/relay.py`, files["relay.py"]);

const database = await Database.up();
await database.sql(`CREATE TABLE orders (number int PRIMARY KEY); ${files["outbox.sql"]}`);

const [port] = await freePorts(1);
const server = Object.assign(new Node(), { port });
let relays = [];
const commits = [];

// A transaction that a failed test left open would hold up the rest.
async function begin(text) {
  commits.push(await database.begin(text));
  return commits.at(-1);
}

async function startServer() {
  server.log = "";
  await server.restart().says(": ready, ");
}

function startRelay() {
  const env = { ...process.env, DATABASE_URL: database.conninfo, DELAYQ_URL: `redis://127.0.0.1:${port}` };
  const child = spawn("/usr/bin/python3", [`${directory}/relay.py`], { env });
  const exit = once(child, "exit");
  const relay = { complaints: "", kill: () => (child.kill("SIGKILL"), exit) };
  child.stderr.on("data", (text) => (relay.complaints += text));
  relays.push(relay);
  return relay;
}

beforeEach(() => {
  server.words = ["--port", port, "--dir", mkdtempSync(`${directory}/data-`), "--segment-size", "256kb"];
  return startServer();
});
afterEach(async () => {
  await Promise.all([server, ...relays].map((each) => each.kill()));
  await Promise.all(commits.splice(0).map((commit) => commit()));
  relays = [];
  await database.sql("DELETE FROM outbox");
});
after(() => (rmSync(directory, { recursive: true }), database.control("down")));

const insert = (queue, payload) => `INSERT INTO outbox (queue, payload) VALUES ('${queue}', '${payload}')`;
const stat = async (queue) => mapOf(await server.call("QSTAT", queue));
const rowsLeft = (count) => until(`${count} rows are left`, async () =>
  (await database.sql("SELECT count(*) FROM outbox")) === `${count}` || Promise.reject(relays.map((relay) => relay.complaints.slice(-500))), 30);
const takeAll = async (queue) => (await server.call("TAKE", queue, "COUNT", 10000) ?? []).map(([, , payload]) => payload);

test("the relay passes mypy", () =>
  run("mypy", ["--disable-error-code", "import", "--no-site-packages", "--disallow-untyped-defs", "relay.py"], { cwd: directory }));

test("a commit makes its jobs, with their due times, and a rollback none", async () => {
  await database.sql(files["order.sql"].replaceAll("1041", "1040").replace("COMMIT", "ROLLBACK"));
  await database.sql(files["order.sql"]);
  const due = await database.sql("SELECT extract(epoch FROM due) * 1000 FROM outbox WHERE queue = 'review'");
  startRelay();
  await rowsLeft(0);
  assert.deepEqual(await takeAll("ship"), ['{"order": 1041}']);
  assert.equal((await stat("review")).delayed, 1);
  assert.ok(Math.abs(mapOf(await server.call("PEEK", "review")).due - due) <= 1);
});

test("a transaction that commits after a later one is sent then", async () => {
  startRelay();
  const commit = await begin(insert("q", "früh"));
  await database.sql(insert("q", "late"));
  await rowsLeft(0);
  assert.deepEqual(await takeAll("q"), ["late"]);
  await commit();
  await rowsLeft(0);
  assert.deepEqual(await takeAll("q"), ["früh"]);
});

test("jobs that ended before their relay died are not made again", async () => {
  await database.sql(["done", "dead", "waiting"].map((queue) => insert(queue, "x")).join(";"));
  // This lets the relay lock its rows, and holds it at the DELETE.
  const unlock = await begin("LOCK outbox IN SHARE MODE");
  const first = startRelay();
  await server.call("ACK", "done", (await server.call("BTAKE", "done", "TIMEOUT", "30s"))[3]);
  await server.call("NACK", "dead", (await server.call("BTAKE", "dead", "TIMEOUT", "30s"))[3], "DEAD");
  await first.kill();
  await unlock();
  await rowsLeft(3);
  startRelay();
  await rowsLeft(0);
  for (const [queue, state] of [["done", "done"], ["dead", "dead"], ["waiting", "ready"]]) {
    const counts = await stat(queue);
    assert.deepEqual([counts["total-enqueued"], counts[state]], [1, 1], queue);
  }
});

test("several relays send each row once, and pass one that another holds", async () => {
  await database.sql(`${insert("q", "held")}; INSERT INTO outbox (queue, payload) SELECT 'q', n FROM generate_series(1, 5000) n`);
  const unlock = await begin("SELECT FROM outbox WHERE payload = 'held' FOR UPDATE");
  const [first] = [startRelay(), startRelay(), startRelay()];
  await until("some are sent", () => server.call("QLEN", "q"));
  await first.kill();
  await rowsLeft(1);
  await unlock();
  await rowsLeft(0);
  const payloads = await takeAll("q");
  assert.deepEqual([payloads.length, new Set(payloads).size], [5001, 5001]);
});

test("a refused row stays with its cause, holds up no other, and is tried again", async () => {
  await server.call("QSET", "small", "MAXLEN", 1);
  await database.sql(`${insert("small", "a")}; ${insert("small", "b")};
    INSERT INTO outbox (queue, payload, due) SELECT 'q', n, 'infinity' FROM generate_series(1, 100) n; ${insert("q", "good")}`);
  startRelay();
  await until("the last row is sent", () => server.call("QLEN", "q"));
  await rowsLeft(101);
  assert.deepEqual([await takeAll("q"), await takeAll("small")], [["good"], ["a"]]);
  assert.match(await database.sql("UPDATE outbox SET send_at = now() WHERE queue = 'small' RETURNING refusal"), /^FULL /);
  await rowsLeft(100);
  assert.deepEqual(await takeAll("small"), ["b"]);
});

test("the relay waits for delayq, and for the database", async () => {
  const relay = startRelay();
  await server.kill();
  await database.sql(insert("q", "a"));
  await until("it complains", () => relay.complaints.includes("trying again"));
  await startServer();
  await rowsLeft(0);
  await database.control("primary", "stop");
  await database.control("primary", "start");
  await database.sql(insert("q", "b"));
  await rowsLeft(0);
  assert.deepEqual(await takeAll("q"), ["a", "b"]);
});
