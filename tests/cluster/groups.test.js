// Ordered groups go on through failures, lapses, kills and takeovers, and then their history is checked.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { faultsInGroups } from "./group_history.js";
import { anyNode } from "./load.js";
import { Database, Node, until } from "./rig.js";

const GROUPS = 1000;
const JOBS_EACH = 4;
const JOBS = GROUPS * JOBS_EACH;
const WORKERS = 8;
const PRODUCERS = 8;
const SHORT_BACKLOG = 100;

test("the check finds each kind of fault", () => {
  const failed = { id: "a", attempt: 1, askedAt: 0, gotAt: 1, lease: 100, answer: "NACK", answeredAt: 10 };
  const retried = { id: "a", attempt: 2, askedAt: 200, gotAt: 201, lease: 100, answer: "ACK", answeredAt: 210 };
  const next = { id: "b", attempt: 1, askedAt: 11, gotAt: 211, lease: 300, answer: "ACK", answeredAt: 220 };
  const lapsed = { ...failed, answer: undefined, answeredAt: undefined };
  const kinds = (...deliveries) => faultsInGroups([["a", "b"]], deliveries).map((fault) => fault.split(":")[0]).join();
  assert.equal(kinds(failed, retried, next), "");
  assert.equal(kinds(lapsed, retried, next), "");
  assert.equal(kinds({ ...lapsed, gotAt: 215 }, retried, next), "");
  assert.equal(kinds(failed, retried, { ...next, gotAt: 12, answeredAt: 13 }), "out of order");
  assert.equal(kinds(failed, retried, { ...next, gotAt: 205 }), "out of order,two leases");
  assert.equal(kinds({ ...lapsed, lease: 205 }, retried, next), "two leases");
  assert.equal(kinds(failed, next), "unfinished");
  assert.equal(kinds(failed, retried, { ...next, id: "c" }), "never added,unfinished");
});

class Workers {
  deliveries = new Map();
  acknowledged = new Set();
  running = [];
  exits = [];
  killsOwed = 0;

  constructor(nodes) {
    this.words = ["tests/cluster/group_worker.js", ...nodes.map((node) => node.port)];
    for (let i = 0; i < WORKERS; i++) this.start(i);
  }

  // A kill waits for a worker that has just got a job.
  start(index) {
    const worker = (this.running[index] = spawn(process.execPath, this.words, { stdio: ["pipe", "pipe", "inherit"] }));
    this.exits.push(once(worker, "close").then(([code, signal]) => signal ?? code));
    createInterface(worker.stdout).on("line", (line) => {
      const delivery = JSON.parse(line);
      this.deliveries.set(delivery.receipt, delivery);
      if (delivery.answer === "ACK") this.acknowledged.add(delivery.id);
      if (delivery.answer || worker.killed || this.killsOwed === 0) return;
      this.killsOwed--;
      worker.kill("SIGKILL");
      this.start(index);
    });
  }

  /** Gives how each process ended. */
  stop() {
    this.killsOwed = 0;
    this.running.forEach((worker) => worker.stdin.end());
    return Promise.all(this.exits);
  }
}

/** Enqueues each list in its order, several lists at once. With KEEP, sending a job again is safe. */
async function produce(nodes, lists, signal, mayGoOn) {
  const left = lists.entries();
  await Promise.all(Array.from({ length: PRODUCERS }, async () => {
    const call = anyNode(nodes);
    for (const [group, ids] of left) {
      await until("the workers catch up", () => signal.aborted || mayGoOn(group));
      for (const id of ids) while (!signal.aborted && (await call("ENQUEUE", "q", "x", "ID", id, "GROUP", `g${group}`)) === undefined);
    }
    call.close();
  }));
}

test(`${GROUPS} ordered groups keep their order and one lease each`, async (context) => {
  const database = await Database.up();
  const ending = new AbortController();
  let workers = null;
  context.after(async () => {
    ending.abort();
    await workers?.stop();
    const findings = await Node.stopAll();
    await database.control("down");
    assert.deepEqual(findings, []);
  });

  const nodes = await Promise.all([1, 2].map(() => Node.start(database, "--failover-timeout", "1s")));
  const leaderOf = (some) => until("a node leads", () => Promise.any(some.map(async (node) => (await node.call("DBSIZE"), node))));
  const groups = Array.from({ length: GROUPS }, (_, group) => Array.from({ length: JOBS_EACH }, (_, i) => `${group}.${i}`));
  const half = JOBS_EACH / 2;
  await (await leaderOf(nodes)).call("QSET", "q", "ORDERED", "yes", "ATTEMPTS", "UNLIMITED", "BACKOFF", "2ms", "KEEP", "1h");

  // At first all the groups have a backlog. Later only a few have, so that workers contend for each.
  await produce(nodes, groups.map((ids) => ids.slice(0, half)), ending.signal, () => true);
  workers = new Workers(nodes);
  const producing = produce(nodes, groups.map((ids) => ids.slice(half)), ending.signal,
    (group) => (GROUPS + group) * half - workers.acknowledged.size < SHORT_BACKLOG);

  const restart = async (leader) => (await leader.kill(), leader.restart());
  const takeOver = async (leader) => (await leader.kill(), await leaderOf(nodes.filter((node) => node !== leader)), leader.restart());
  const faults = [takeOver, restart, takeOver];
  for (const [i, fault] of faults.entries()) {
    workers.killsOwed += 2;
    await until("the work goes on", () => workers.acknowledged.size >= (JOBS * (i + 1)) / (faults.length + 1));
    await fault(await leaderOf(nodes));
  }
  await producing;
  await until("all jobs are done", async () => {
    const counts = await (await leaderOf(nodes)).call("QSTAT", "q");
    return counts[counts.indexOf("done") + 1] === JOBS;
  });

  const exits = await workers.stop();
  const deliveries = [...workers.deliveries.values()];
  const answered = (answer) => deliveries.filter((delivery) => delivery.answer === answer).length;
  const kills = exits.filter((exit) => exit === "SIGKILL").length;
  const { epoch } = await (await leaderOf(nodes)).info();
  console.log(`note: ${deliveries.length} deliveries, ${answered("NACK")} failures, ${answered(undefined)} lapses, ` +
    `${kills} workers killed, ${epoch} epochs`);
  assert.deepEqual(faultsInGroups(groups, deliveries), []);
  assert.deepEqual(exits.filter((exit) => exit !== "SIGKILL"), Array(WORKERS).fill(0));
  assert.ok(kills > 0 && answered(undefined) > kills && answered("NACK") > deliveries.length / 6, "too few faults happened");
});
