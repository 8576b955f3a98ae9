// What every worker must do, whatever it is written in: scenarios.test.js [KIND...]
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Database } from "../cluster/rig.js";
import { KINDS, Rig, eventually } from "./rig.js";

// The short lease is for scenarios that wait for one to pass. The long one gives time to find a server.
const SHORT_LEASE_MS = 2000;
const LONG_LEASE_MS = 20000;

const postgres = await Database.up();
after(() => postgres.control("down"));

async function begin(rig, id) {
  await rig.add(id);
  await rig.sees(id, "start 1");
}

async function endsAfterOneRun(rig, id) {
  rig.letEnd(id);
  await rig.reaches(id, "done");
  assert.deepEqual(rig.events(id), ["start 1", "end 1"]);
  assert.equal((await rig.job(id)).result, JSON.stringify(id));
}

async function doesAnother(rig, id = "another") {
  await rig.add(id);
  await endsAfterOneRun(rig, id);
}

async function isExtended(rig, id) {
  const before = (await rig.job(id))["lease-until"];
  await eventually(`the lease of ${id} is extended`, async () => (await rig.job(id))["lease-until"] > before + 100);
}

async function stopsCleanly(worker) {
  assert.ok(worker.isRunning());
  worker.signal("SIGTERM");
  await worker.exitsCleanly();
}

/** One job ends while no server answers, and one runs on. Neither may run again. */
async function ridesOut(rig, lose, regain) {
  const worker = rig.startWorker(LONG_LEASE_MS);
  await begin(rig, "short");
  await begin(rig, "long");
  await lose();
  rig.letEnd("short");
  await rig.sees("short", "end 1");
  await regain();
  await endsAfterOneRun(rig, "short");
  await isExtended(rig, "long");
  await endsAfterOneRun(rig, "long");
  await doesAnother(rig);
  await stopsCleanly(worker);
}

const takeover = (discovery, signal) => async (rig) => {
  await rig.startNodes(postgres, discovery);
  await ridesOut(rig, () => rig.server.signal(signal), () => (rig.server = rig.standby).leads());
};

const onOneServer = (scenario) => async (rig) => {
  await rig.startServer();
  await scenario(rig);
};

const SCENARIOS = {
  "a slow handler keeps its lease, and no more jobs are taken than can run": onOneServer(async (rig) => {
    rig.startWorker(SHORT_LEASE_MS);
    await begin(rig, "a");
    await begin(rig, "b");
    await rig.add("c");
    await sleep(2 * SHORT_LEASE_MS);
    assert.equal((await rig.job("c")).state, "ready");
    for (const id of ["a", "b", "c"]) await endsAfterOneRun(rig, id);
    for (const id of ["a", "b"]) assert.deepEqual(await rig.outcomes(id), ["done"]);
  }),

  "a handler's failure is recorded, and retried": onOneServer(async (rig) => {
    rig.startWorker(LONG_LEASE_MS);
    rig.letEnd("a");
    await rig.add("a", "fail");
    await rig.reaches("a", "dead");
    assert.match((await rig.job("a")).error, /out of paper/);
    assert.deepEqual(await rig.outcomes("a"), ["failed", "failed"]);
    await doesAnother(rig);
  }),

  "after a crash, the job goes to the next worker": onOneServer(async (rig) => {
    const first = rig.startWorker(SHORT_LEASE_MS);
    await begin(rig, "a");
    await first.kill();
    rig.startWorker(LONG_LEASE_MS);
    await rig.sees("a", "start 2");
    rig.letEnd("a");
    await rig.reaches("a", "done");
    assert.deepEqual(await rig.outcomes("a"), ["lapsed", "done"]);
    assert.deepEqual(rig.events("a").filter((event) => event.startsWith("end")), ["end 2"]);
  }),

  "a cancel stops that handler alone, and frees its place": onOneServer(async (rig) => {
    rig.startWorker(SHORT_LEASE_MS);
    await begin(rig, "a");
    await begin(rig, "b");
    assert.equal(await rig.call("CANCEL", "jobs", "a"), "leased");
    await rig.sees("a", "stopped 1");
    await doesAnother(rig);
    await endsAfterOneRun(rig, "b");
    assert.equal(await rig.job("a"), null);
  }),

  "on SIGTERM it takes no more, keeps its lease, and finishes": onOneServer(async (rig) => {
    const worker = rig.startWorker(SHORT_LEASE_MS);
    await begin(rig, "a");
    await rig.hasWaiter();
    worker.signal("SIGTERM");
    await sleep(1.5 * SHORT_LEASE_MS);
    await rig.add("b");
    await endsAfterOneRun(rig, "a");
    await worker.exitsCleanly();
    assert.deepEqual(await rig.outcomes("a"), ["done"]);
    const { state, attempt } = await rig.job("b");
    assert.deepEqual([state, attempt, rig.events("b")], ["ready", 0, []]);
  }),

  "on a second SIGTERM it hands its jobs back, with their attempts and places": onOneServer(async (rig) => {
    const worker = rig.startWorker(LONG_LEASE_MS);
    await begin(rig, "a");
    await begin(rig, "b");
    await rig.add("c");
    worker.signal("SIGTERM");
    await sleep(500); // two signals that are pending at once count as one
    worker.signal("SIGTERM");
    await worker.exitsCleanly();
    for (const id of ["a", "b"]) assert.deepEqual(await rig.outcomes(id), ["released"]);
    const taken = await rig.call("TAKE", "jobs", "COUNT", 3);
    assert.deepEqual(taken.map(([, id, , , attempt]) => `${id} ${attempt}`), ["a 1", "b 1", "c 1"]);
  }),

  "it rides out a restart of the server": onOneServer((rig) =>
    ridesOut(rig, () => rig.server.kill(), () => sleep(500).then(() => rig.restartServer()))),

  "it waits for jobs again after a restart, and stops while the server is down": onOneServer(async (rig) => {
    const worker = rig.startWorker(LONG_LEASE_MS);
    await rig.hasWaiter();
    rig.server.signal("SIGTERM");
    await rig.server.exit;
    await rig.restartServer();
    await doesAnother(rig);
    await rig.hasWaiter();
    await rig.server.kill();
    await stopsCleanly(worker);
  }),

  "it follows a takeover from a dead leader, by Cluster's redirects": takeover("cluster", "SIGKILL"),

  "it follows a takeover from a frozen leader, by asking sentinels": takeover("sentinel", "SIGSTOP"),

  "it goes over to a new password": onOneServer(async (rig) => {
    const change = async () => {
      await rig.accept("first", "second");
      rig.write("password", "second\n");
      await rig.accept("second");
      assert.ok(await rig.call("CLIENT", "KILL", "USER", "worker"));
    };
    await ridesOut(rig, change, () => {});
  }),

  // The connection that waits for jobs stays logged in, so the worker is offered a job that it may be unable to answer.
  "with a stale password it says so, and loses no attempt": onOneServer(async (rig) => {
    const worker = rig.startWorker(SHORT_LEASE_MS);
    await doesAnother(rig);
    const others = await eventually("the worker waits", async () => {
      const lines = (await rig.call("CLIENT", "LIST")).split("\n").filter((line) => line.includes(" user=worker"));
      const idle = lines.filter((line) => !/ flags=\w*b/.test(line));
      return idle.length < lines.length && idle.map((line) => /^id=(\d+)/.exec(line)[1]);
    });
    await rig.accept("second");
    for (const id of others) await rig.call("CLIENT", "KILL", "ID", id);
    await sleep(200);
    rig.letEnd("a");
    await rig.add("a");
    await sleep(1.5 * SHORT_LEASE_MS);
    await rig.call("CLIENT", "KILL", "USER", "worker");
    await eventually("the worker names the cause", () => /password/i.test(worker.complaints));
    rig.write("password", "second\n");
    await endsAfterOneRun(rig, "a");
    assert.deepEqual((await rig.outcomes("a")).filter((outcome) => outcome !== "released"), ["done"]);
  }),
};

async function play(kind, scenario) {
  const rig = new Rig(kind);
  try {
    await scenario(rig);
  } catch (error) {
    throw new Error(`${error.stack}\n${rig.report()}`, { cause: error });
  } finally {
    await rig.close();
  }
}

// Scenarios mostly wait, so the kinds play side by side, two scenarios at a time each, and the tests only collect the outcomes.
for (const kind of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(KINDS)) {
  const turns = [Promise.resolve(), Promise.resolve()];
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const outcome = turns.shift().then(() => play(kind, scenario));
    turns.push(outcome.catch(() => {}));
    test(`${kind}: ${name}`, () => outcome);
  }
}
