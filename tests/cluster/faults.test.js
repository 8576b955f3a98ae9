// Producers and workers go on through random faults, and then their history is checked.
// FAULTS sets how many, and FAULT_SEED repeats a run's faults.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "node:test";
import { faultsIn } from "./history.js";
import { Database, Node, dial, until } from "./rig.js";

const FAULTS = Number(process.env.FAULTS ?? 7);
const SEED = Number(process.env.FAULT_SEED ?? 1 + Math.floor(Math.random() * 1e9));
const TIMEOUT_MS = 1000;
const LEASE_MS = 1500;

let state = SEED;
const seeded = () => (state = (state * 48271) % 2147483647) / 2147483647;
const now = () => performance.now();

test("the check finds each kind of fault", () => {
  const job = { id: "a", sentAt: 1, delay: 100, confirmed: true };
  const first = { id: "a", receipt: "1", attempt: 1, askedAt: 2, gotAt: 110, lease: 1000 };
  const second = { id: "a", receipt: "2", attempt: 2, askedAt: 120, gotAt: 1200, lease: 1000, ackSentAt: 1201, ackedAt: 1202 };
  const kinds = (...deliveries) => faultsIn([job], deliveries).map((fault) => fault.split(":")[0]).join();
  assert.equal(kinds(first, second), "");
  assert.equal(kinds(first), "lost");
  assert.equal(kinds({ ...first, gotAt: 100 }, second), "early");
  assert.equal(kinds(first, { ...second, gotAt: 1100 }), "two leases");
  assert.equal(kinds({ ...first, nackSentAt: 111 }, { ...second, gotAt: 1100 }), "");
  assert.match(kinds({ ...first, ackSentAt: 111, ackedAt: 112 }, second), /back after/);
  assert.equal(kinds({ ...first, receipt: "2" }, second, { ...first, id: "b" }), "receipt repeated,never added");
});

/** Sends a command to one node after another, once each time. Undefined if it got no proper reply. */
function wanderer(nodes) {
  let redis;
  const call = async (...words) => {
    try {
      redis ??= await dial(nodes[Math.floor(Math.random() * nodes.length)].port, 4 * TIMEOUT_MS);
      return await redis.call(...words);
    } catch (error) {
      assert.doesNotMatch(error.message, /^(ERR|FULL|OOM)/);
      call.close();
      await sleep(20);
    }
  };
  call.close = () => (redis = redis?.disconnect());
  return call;
}

async function produce(call, history) {
  while (history.producing) {
    const job = { id: `${history.jobs.length}`, delay: Math.floor(Math.random() ** 2 * 4000), sentAt: now() };
    history.jobs.push(job);
    const reply = await call("ENQUEUE", "q", "x".repeat(200), "ID", job.id, "DELAY", `${job.delay}ms`, "ATTEMPTS", "UNLIMITED", "BACKOFF", "1ms");
    job.confirmed = reply === job.id;
    await sleep(Math.random() * 10);
  }
  call.close();
}

// Some jobs are dropped and some refused. An answer that gets no reply is sent again.
async function work(call, history) {
  while (history.working) {
    const askedAt = now();
    const job = await call("BTAKE", "q", "TIMEOUT", "200ms", "LEASE", `${LEASE_MS}ms`);
    if (!job) continue;
    const delivery = { id: job[1], receipt: job[3], attempt: job[4], askedAt, gotAt: now(), lease: LEASE_MS };
    const luck = Math.random();
    history.deliveries.push(delivery);
    if (luck < 0.03) continue;
    const verb = luck < 0.1 ? "NACK" : "ACK";
    let reply;
    delivery[verb === "ACK" ? "ackSentAt" : "nackSentAt"] = now();
    while (history.working && (reply = await call(verb, "q", delivery.receipt)) === undefined);
    if (verb === "ACK" && reply === 1) delivery.ackedAt = now();
  }
  call.close();
}

// Each lasts for up to two and a half timeouts, so that some end in a takeover and some do not.
const faults = {
  "leader killed": async (leader, pause) => (await leader.kill(), await pause(), leader.restart()),
  "leader frozen": async (leader, pause) => (leader.signal("SIGSTOP"), await pause(), leader.signal("SIGCONT")),
  "leader cut off": async (leader, pause) => (leader.wire.hold("out", "back"), await pause(), leader.wire.hold()),
  "leader's answers lost": async (leader, pause) => (leader.wire.hold("back"), await pause(), leader.wire.reset(), leader.wire.hold()),
  "leader stopped": async (leader) => (leader.signal("SIGTERM"), assert.equal(await leader.exit, 0), leader.restart()),
  "database restarted": async (_, pause, database) =>
    (await database.control("primary", "stop"), await pause(), await database.control("primary", "start")),
  "standby promoted": (_, pause, database) => database.control("promote"),
};

test(`${FAULTS} random faults lose nothing, and bring nothing back, early or twice`, async (context) => {
  const database = await Database.up();
  const history = { jobs: [], deliveries: [], producing: true, working: true };
  context.after(async () => {
    history.producing = history.working = false;
    const findings = await Node.stopAll();
    await database.control("down");
    assert.deepEqual(findings, []);
  });
  console.log(`note: FAULT_SEED=${SEED}`);

  const nodes = await Promise.all([1, 2, 3].map(() => Node.start(database, "--failover-timeout", `${TIMEOUT_MS}ms`)));
  const producers = [1, 2, 3, 4].map(() => produce(wanderer(nodes), history));
  const workers = [1, 2, 3, 4, 5, 6].map(() => work(wanderer(nodes), history));
  const leader = () => until("a node leads", () => Promise.any(nodes.map(async (node) => (await node.call("DBSIZE"), node))));
  const confirmed = () => history.jobs.filter((job) => job.confirmed).length;

  for (let i = 0, deck = []; i < FAULTS; i++) {
    const goal = confirmed() + 200;
    await until("service has resumed", () => confirmed() >= goal);
    if (!deck.length) deck = Object.values(faults);
    const [fault] = deck.splice(Math.floor(seeded() * deck.length), 1);
    await fault(await leader(), () => sleep(seeded() * 2.5 * TIMEOUT_MS), database);
  }
  history.producing = false;
  await Promise.all(producers);
  await until("all jobs are done", async () => (await (await leader()).call("DBSIZE")) === 0);
  history.working = false;
  await Promise.all(workers);

  const { epoch, log_batches: batches } = await (await leader()).info();
  console.log(`note: ${confirmed()} jobs confirmed, ${history.deliveries.length} deliveries, ${batches} batches, ${epoch} epochs`);
  assert.deepEqual(faultsIn(history.jobs, history.deliveries), []);
  assert.deepEqual(nodes.filter((node) => node.process.exitCode !== null).map((node) => node.log), []);
});
