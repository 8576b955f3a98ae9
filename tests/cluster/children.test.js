// Parents keep their counts through takeovers, and a tree's cancel outlives the leader that began it.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { anyNode } from "./load.js";
import { Database, Node, dial, mapOf, until } from "./rig.js";

const BATCHES = { a: 20, b: 100, c: 200, d: 300, e: 400, f: 500 };
const WORKERS = 8;
const FAILURES = 0.2;
const DEATHS = 0.03;
const BRANCHES = 30;
const LEAVES_EACH = 1000;
const RENEWAL_MAX_BYTES = 1024;

const database = await Database.up();

afterEach(async () => {
  const findings = await Node.stopAll();
  await database.wipe();
  assert.deepEqual(findings, []);
});
after(() => database.control("down"));

const numbers = (count) => [...Array(count).keys()];
const startPair = () => Promise.all([1, 2].map(() => Node.start(database, "--failover-timeout", "2s")));
const leaderOf = (nodes) => until("a node leads", () => Promise.any(nodes.map(async (node) => (await node.call("DBSIZE"), node))));

/** In parts, since this process also carries the node's traffic to the database. */
async function callAll(node, commands) {
  const redis = await dial(node.port);
  for (let i = 0; i < commands.length; i += 1000) await Promise.all(commands.slice(i, i + 1000).map((words) => redis.call(...words)));
  redis.disconnect();
}

/** A child's payload is its parent's id. An answer that gets no reply is sent again. */
async function work(call, record) {
  while (record.working) {
    const job = await call("BTAKE", "resize", "OR", "upload", "FAIR", "TIMEOUT", "200ms", "LEASE", "1s");
    if (!job) continue;
    const [queue, id, parent, receipt] = job;
    const luck = Math.random();
    const [verb, ...options] = luck < DEATHS ? ["NACK", "DEAD"] : luck < FAILURES ? ["NACK"] : ["ACK", "RESULT", id];
    let reply;
    if (record.confirmed[parent].has(id)) record.repeated.push(id);
    if (verb === "ACK") record.sent[parent].add(id);
    while (record.working && (reply = await call(verb, queue, receipt, ...options)) === undefined);
    if (verb === "ACK" && reply === 1) record.confirmed[parent].add(id);
    await sleep(Math.random() * 4);
  }
  call.close();
}

test("each parent runs once, after all its children, through kills and a hand-over", async () => {
  const nodes = await startPair();
  const parents = Object.keys(BATCHES);
  const sets = () => Object.fromEntries(parents.map((id) => [id, new Set()]));
  const record = { working: true, sent: sets(), confirmed: sets(), repeated: [] };
  const childIds = (parent) => numbers(BATCHES[parent]).map((i) => `${parent}${i}`);
  const total = parents.flatMap(childIds).length;
  const confirmed = () => parents.reduce((sum, id) => sum + record.confirmed[id].size, 0);
  const delivered = [];
  let revived = 0;
  let leader = await leaderOf(nodes);

  // The batches are interleaved, so that several are under way at each fault.
  await callAll(leader, [
    ...parents.map((id) => ["ENQUEUE", "albums", "x", "ID", id, "PAUSED"]),
    ...numbers(total).flatMap((i) => parents.filter((id) => i < BATCHES[id]).map((id) =>
      ["ENQUEUE", i % 2 ? "resize" : "upload", id, "ID", `${id}${i}`, "BACKOFF", "2ms", "PARENT", "albums", id])),
    ...parents.map((id) => ["RESUME", "albums", "ID", id]),
  ]);

  async function checkCount(id) {
    const least = record.confirmed[id].size;
    const job = mapOf(await leader.call("JOB", "albums", id));
    const done = job["children-done"];
    assert.deepEqual([job.children, job["children-removed"]], [BATCHES[id], 0], id);
    assert.ok(least <= done && done <= record.sent[id].size, `${id} counts ${done} done, and ${least} were confirmed`);
    return done;
  }

  // Parents are taken only between faults. No reply is lost, so a second attempt would be a fault.
  async function runParents() {
    for (const [, id, , receipt, attempt] of (await leader.call("TAKE", "albums", "COUNT", parents.length)) ?? []) {
      assert.deepEqual([record.sent[id].size, await checkCount(id), attempt], [BATCHES[id], BATCHES[id], 1], id);
      const [, children] = await leader.call("CHILDREN", "albums", id, "STATE", "done", "COUNT", total);
      assert.deepEqual(children.map((child) => mapOf(child).result).sort(), childIds(id).sort());
      assert.equal(await leader.call("ACK", "albums", receipt), 1);
      delivered.push(id);
    }
    for (const parent of await leader.call("FAILING", "albums")) revived += await leader.call("RETRY", "albums", mapOf(parent).id, "CHILDREN");
  }

  async function runUntil(isReached) {
    for (const deadline = Date.now() + 60000; !isReached(); await runParents()) assert.ok(Date.now() < deadline, "the work has stopped");
  }

  const workers = numbers(WORKERS).map(() => work(anyNode(nodes), record));
  try {
    for (const [i, signal] of ["SIGKILL", "SIGTERM", "SIGKILL"].entries()) {
      const old = leader;
      await runUntil(() => confirmed() >= (total * (i + 1)) / 5);
      assert.ok(confirmed() < total, "the batches ended before the fault");
      old.signal(signal);
      assert.equal(await old.exit, signal === "SIGTERM" ? 0 : null);
      leader = await leaderOf(nodes.filter((node) => node !== old));
      old.restart();
      for (const id of parents.filter((each) => !delivered.includes(each))) await checkCount(id);
    }
    await runUntil(() => delivered.length >= parents.length);
  } finally {
    record.working = false;
    await Promise.all(workers);
  }
  assert.deepEqual(delivered.sort(), parents);
  assert.deepEqual(record.repeated, []);
  assert.ok(revived > 0, "no child died");
  await until("no job is left", async () => (await leader.call("DBSIZE")) === 0);
});

test("the new leader finishes a CANCEL with CHILDREN that a kill has cut", async () => {
  const nodes = await startPair();
  const leader = await leaderOf(nodes);
  const standby = nodes.find((node) => node !== leader);
  const lastBatch = () => database.sql("SELECT last_batch FROM delayq_shards");
  await callAll(leader, [
    ["ENQUEUE", "resize", "x", "ID", "bystander"],
    ["ENQUEUE", "albums", "x", "ID", "root"],
    ...numbers(BRANCHES).flatMap((branch) => [
      ["ENQUEUE", "albums", "x", "ID", branch, "PARENT", "albums", "root"],
      ...numbers(LEAVES_EACH).map(() => ["ENQUEUE", "resize", "x", "PARENT", "albums", branch]),
    ]),
  ]);
  await standby.follows(leader);

  // The database gets the first batch of the cancel. The leader never hears so, and sends no second.
  const before = await lastBatch();
  const redis = await dial(leader.port);
  const reply = redis.call("CANCEL", "albums", "root", "CHILDREN").catch(() => "none");
  for (const [socket, way] of leader.wire.sockets) {
    if (way === "out") socket.on("data", (bytes) => bytes.length > RENEWAL_MAX_BYTES && leader.wire.hold("back"));
  }
  await until("the cancel has begun", async () => (await lastBatch()) !== before);
  await leader.kill();
  leader.wire.reset();
  assert.equal(await reply, "none");
  const logged = await database.sql(`SELECT length(b::text) FROM delayq_batches b WHERE number = ${before} + 1`);
  assert.ok(Number(logged) < BRANCHES * LEAVES_EACH, "the first batch could hold all the removals");

  await standby.leads();
  await until("the tree is gone", async () => (await standby.call("DBSIZE")) === 1);
  assert.deepEqual((await standby.call("TAKE", "resize", "OR", "albums", "COUNT", 10)).map(([, id]) => id), ["bystander"]);
});

test("with shards, a parent must be in its child's slot", async () => {
  const [low] = await Promise.all(["0/2", "1/2"].map((shard) => Node.start(database, "--shard", shard)));
  await low.leads();
  await low.call("ENQUEUE", "b", "x", "ID", "parent");

  // The queue c is on the same shard as b, and a is not.
  for (const [queue, parentQueue] of [["c", "b"], ["b", "a"]]) {
    await assert.rejects(low.call("ENQUEUE", queue, "x", "PARENT", parentQueue, "parent"), /CROSSSLOT/);
  }
  await low.call("ENQUEUE", "{b}:resize", "x", "PARENT", "b", "parent");
  assert.equal(mapOf(await low.call("JOB", "b", "parent")).children, 1);
  assert.equal(await low.call("DBSIZE"), 2);
});
