// Stock clients, libdelayq and the delayq command find the leader, and find it again.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, afterEach, test } from "node:test";
import { chromium } from "playwright-core";
import { BUILD, Database, Node, dial, freePorts, mapOf, run, until } from "./rig.js";

const database = await Database.up();

// Their slots are 15495 and 3300, one in each of two shards.
const QUEUES = ["a", "b"];

afterEach(async () => {
  const findings = await Node.stopAll();
  await database.wipe();
  assert.deepEqual(findings, []);
});
after(() => database.control("down"));

const outcome = (promise) => promise.then((reply) => reply, (error) => error.message);

async function cluster(shards, ...flags) {
  const start = () => Promise.all(Array.from({ length: shards }, (_, shard) =>
    Node.start(database, "--failover-timeout", "1500ms", "--shard", `${shard}/${shards}`, ...flags)));
  const leaders = await start();
  const standbys = await start();
  await until("each knows of all", async () => (await standbys[0].call("ROLE"))[3] === "connected");
  return { leaders, standbys, addresses: [...standbys, ...leaders].map((node) => `127.0.0.1:${node.port}`).join() };
}

// Each program adds and works off jobs in every queue, and prints a queue's name for each that is done.
async function worksThroughFailover(program, words, { leaders, standbys, addresses }, signal = "SIGKILL") {
  const client = spawn(program, [...words, addresses, ...QUEUES]);
  const exit = once(client, "close");
  let complaints = "";
  let done = [];
  client.stderr.on("data", (text) => (complaints += text));
  createInterface(client.stdout).on("line", (queue) => done.push(queue));
  const works = () => until("jobs are done", () =>
    QUEUES.every((queue) => done.filter((each) => each === queue).length >= 20) || Promise.reject(complaints));
  try {
    await works();
    leaders.forEach((node) => node.signal(signal));
    await Promise.all(standbys.map((node) => node.leads()));
    done = [];
    await works();
    for (const node of standbys) await until("it has been answered", async () => (await node.info()).total_acked >= 10);
  } finally {
    client.stdin.end();
  }
  assert.deepEqual(await exit, [0, null], complaints);
}

const PYTHON = ["/usr/bin/python3", "tests/cluster/redis_py.py"];
for (const shards of [1, 2]) {
  test(`redis-py's RedisCluster, on ${shards}`, async () => worksThroughFailover(PYTHON[0], [PYTHON[1], "cluster"], await cluster(shards)));
  test(`ioredis's Cluster, on ${shards}`, async () =>
    worksThroughFailover("node", ["tests/cluster/ioredis.js"], await cluster(shards), shards === 1 ? "SIGSTOP" : "SIGKILL"));
  test(`the C executor and the asynchronous client, on ${shards}`, async () =>
    worksThroughFailover(`${BUILD}/tests/cluster/pilot`, [], await cluster(shards)));
}

test("redis-py's Sentinel", async () =>
  worksThroughFailover(PYTHON[0], [PYTHON[1], "sentinel"], await cluster(1, "--discovery", "sentinel")));

test("the C executor, with READONLY for a guide and a leader that stays frozen", async () =>
  worksThroughFailover(`${BUILD}/tests/cluster/pilot`, [], await cluster(1, "--discovery", "sentinel"), "SIGSTOP"));

test("a sentinel's subscribers hear of the new leader", async () => {
  const { leaders: [first], standbys: [second] } = await cluster(1, "--discovery", "sentinel", "--sentinel-name", "jobs");
  assert.deepEqual(await second.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "jobs"), ["127.0.0.1", `${first.port}`]);
  assert.match(await outcome(second.call("SENTINEL", "MASTER", "other")), /^ERR No such master/);
  assert.match(await outcome(second.call("TAKE", "q")), /^READONLY/);
  assert.equal(await run(`${BUILD}/delayq`, ["--url", `127.0.0.1:${second.port}`, "add", "q", "x", "--id", "one"]), "one");
  assert.match(await outcome(second.call("CLUSTER", "SLOTS")), /cluster support disabled/);
  const subscriber = await dial(second.port);
  await subscriber.subscribe("+switch-master");
  await subscriber.psubscribe("*");
  const heard = Promise.all([once(subscriber, "message"), once(subscriber, "pmessage")]);
  await first.kill();
  const message = `jobs 127.0.0.1 ${first.port} 127.0.0.1 ${second.port}`;
  assert.deepEqual(await heard, [["+switch-master", message], ["*", "+switch-master", message]]);
  subscriber.disconnect();
});

test("StackExchange.Redis's greetings find a sentinel, and then a server, at one address", async () => {
  const { leaders, standbys } = await cluster(1, "--discovery", "sentinel");
  const mode = async (redis) => (await redis.call("INFO", "server")).match(/redis_mode:(\w+)/)[1];
  const greet = async (redis) => {
    await redis.call("SENTINEL", "MASTERS");
    await redis.call("INFO", "replication");
    return mode(redis);
  };
  for (const node of [...leaders, ...standbys]) {
    const [asking, working] = await Promise.all([dial(node.port), dial(node.port)]);
    try {
      assert.equal(await mode(asking), "standalone");
      assert.equal(await greet(asking), "sentinel");
      assert.deepEqual(await asking.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "delayq"), ["127.0.0.1", `${leaders[0].port}`]);
      assert.equal(await greet(asking), "sentinel");
      await asking.call("RESET");
      assert.equal(await mode(asking), "standalone");

      await working.call("CONFIG", "GET", "databases");
      assert.equal(await greet(working), "standalone");
    } finally {
      asking.disconnect();
      working.disconnect();
    }
  }
});

test("CLUSTER SHARDS lists each shard that has had a leader", async () => {
  const shardsOf = async (node) => (await node.call("CLUSTER", "SHARDS")).map(mapOf).map(({ slots, nodes }) => ({
    slots,
    nodes: nodes.map(mapOf).map(({ "replication-offset": offset, ...rest }) => (assert.ok(Number.isInteger(offset)), rest)),
  }));
  const entry = async (node, role) => ({
    id: await node.call("CLUSTER", "MYID"), port: node.port, ip: "127.0.0.1", endpoint: "127.0.0.1", role, health: "online",
  });
  const shows = (node, shards) => until("it shows the shards", async () => (assert.deepEqual(await shardsOf(node), shards), true));
  const start = (shard) => Node.start(database, "--failover-timeout", "1500ms", "--shard", shard);

  const high = await start("1/2");
  const upper = { slots: [8192, 16383], nodes: [await entry(high, "master")] };
  await shows(high, [upper]);

  const low = await start("0/2");
  const standby = await start("0/2");
  const lower = { slots: [0, 8191], nodes: [await entry(low, "master"), await entry(standby, "replica")] };
  for (const node of [low, standby, high]) await shows(node, [lower, upper]);

  await Promise.all([low.kill(), high.kill()]);
  await standby.leads();
  await shows(standby, [{ ...lower, nodes: [await entry(standby, "master")] }, { ...upper, nodes: [{ ...upper.nodes[0], health: "fail" }] }]);
});

test("slots, tags and CROSSSLOT", async () => {
  const { leaders: [low, high], standbys } = await cluster(2);
  for (const [name, slot] of [["123456789", 12739], ["x{b}y{a}", 3300], ["{{b}}", 6215], ["{}b", 6680]]) {
    assert.equal(await low.call("CLUSTER", "KEYSLOT", name), slot, name);
  }
  await until("all are listed", async () =>
    `${(await low.call("CLUSTER", "SLOTS")).map(([from, to, ...nodes]) => [from, to, nodes.map(([, port]) => port)])}` ===
    `${[0, 8191, low.port, standbys[0].port, 8192, 16383, high.port, standbys[1].port]}`);
  assert.match(await low.call("CLUSTER", "INFO"), /^cluster_state:ok/);
  assert.match(await low.call("CLUSTER", "NODES"), RegExp(`^\\w{40} 127.0.0.1:${low.port}@0 myself,master - 0 0 1 connected 0-8191\n`));
  assert.equal(await run("redis-cli", ["-c", "-p", standbys[0].port, "ENQUEUE", "a", "x", "ID", "one"]), "one");
  assert.equal(await high.call("QLEN", "a"), 1);

  assert.equal(await low.call("TAKE", "b", "OR", "{b}:more"), null);
  assert.match(await outcome(low.call("TAKE", "b", "OR", "c")), /^CROSSSLOT/);
  const redis = await dial(low.port);
  const replies = await Promise.all([["MULTI"], ["ENQUEUE", "b", "x"], ["ENQUEUE", "c", "x"], ["EXEC"]].map((words) => outcome(redis.call(...words))));
  redis.disconnect();
  assert.deepEqual(replies.map((reply) => reply.split(" ")[0]), ["OK", "QUEUED", "CROSSSLOT", "EXECABORT"]);
});

test("one shard has no CROSSSLOT, and clients are sent to the announced address", async () => {
  const leader = await Node.start(database, "--announce", "jobs-1.invalid:7000");
  const standby = await Node.start(database);
  assert.equal(await leader.call("TAKE", "a", "OR", "b"), null);
  await until("it redirects", async () => (await outcome(standby.call("TAKE", "a"))) === "MOVED 15495 jobs-1.invalid:7000");
});

test("an import into a shard with no node calls no line bad", async () => {
  const node = await Node.start(database, "--shard", "0/2");
  const attempt = run("sh", ["-c", `printf '{"queue":"%s","payload":"x"}\\n' b a | "$0" --url "$1" import --json`,
    `${BUILD}/delayq`, `127.0.0.1:${node.port}`]);
  const { code, stdout } = await attempt.catch((error) => error);
  assert.deepEqual([code, JSON.parse(stdout)], [3, { imported: 1, existing: 0, settings: 0, bad: 0 }]);
});

test("export and import move every queue to another number of shards", async () => {
  const delayq = (url, words, input) => new Promise((resolve, reject) => {
    const command = spawn(`${BUILD}/delayq`, ["--url", url, ...words]);
    let output = "";
    command.stdout.on("data", (text) => (output += text));
    command.on("close", (code) => (code ? reject(new Error(`exit ${code}`)) : resolve(output)));
    command.stdin.end(input);
  });
  const jobs = Array.from({ length: 3000 }, (_, i) => `{"queue":"q${i % 300}","id":"${i}","payload":"x","delay":"1h"}\n`);
  const summary = (text) => text.trim().split("\n").map(JSON.parse).map(({ queue, id }) => `${queue} ${id}`);

  const two = await cluster(2);
  await delayq(`127.0.0.1:${await freePorts(1)}, ${two.addresses}`, ["import"], jobs.join(""));
  const exported = await delayq(`127.0.0.1:${two.standbys[1].port}`, ["export"]);
  assert.deepEqual(summary(exported).sort(), summary(jobs.join("")).sort());
  assert.deepEqual(await Node.stopAll(), []);
  await database.wipe();

  const three = await cluster(3);
  await delayq(three.addresses, ["import"], exported);
  assert.deepEqual(summary(await delayq(three.addresses, ["export"])), summary(exported));
  for (const node of three.leaders) assert.ok((await node.call("DBSIZE")) > 500);
});

test("a standby's dashboard shows its role, and becomes the leader's", async () => {
  const { leaders: [first], standbys: [second] } = await cluster(1);
  await first.call("ENQUEUE", "mail", "x");
  const browser = await chromium.launch({ executablePath: await run("which", ["chromium-headless-shell"]) });
  try {
    const page = await browser.newPage();
    await page.goto(second.site);
    await page.getByText("standby · epoch 1").waitFor();
    assert.equal(await page.getByRole("link", { name: "the leader's dashboard" }).getAttribute("href"), `${first.site}/`);
    assert.equal(await page.getByRole("button", { name: "Add job" }).count(), 0);

    // A form can still be open from the time when the node led.
    await page.locator("#add").dispatchEvent("click");
    await page.getByLabel("Queue", { exact: true }).fill("mail");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText(/so nothing was done. Use .* dashboard/).waitFor();
    await page.keyboard.press("Escape");

    second.wire.hold("out", "back");
    await page.getByText(/^Database away · standby/).waitFor();
    await page.getByText("not known").waitFor();
    second.wire.hold();
    await page.getByText(/^Live · standby/).waitFor();
    await first.kill();
    await page.getByText("leader · epoch 2").waitFor();
    await page.getByRole("link", { name: "mail" }).waitFor();
  } finally {
    await browser.close();
  }
});
