// Producers and workers go on through random faults, and then their history is checked.
// FAULTS sets how many, and FAULT_SEED repeats a run's faults.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "node:test";
import { faultsIn } from "./history.js";
import { anyNode, produce, work } from "./load.js";
import { Database, Node, until } from "./rig.js";

const FAULTS = Number(process.env.FAULTS ?? 7);
const SEED = Number(process.env.FAULT_SEED ?? 1 + Math.floor(Math.random() * 1e9));
const TIMEOUT_MS = 1000;

let state = SEED;
const seeded = () => (state = (state * 48271) % 2147483647) / 2147483647;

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
  const producers = [1, 2, 3, 4].map(() => produce(anyNode(nodes), history));
  const workers = [1, 2, 3, 4, 5, 6].map(() => work(anyNode(nodes), history));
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
