import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { after, Cancelled, gate, GiveUp, onRealClock, onTestClock, Queue, RateLimited, Snooze, text, until, Worker } from "./rig.js";

test("what a handler throws decides what becomes of its job", async (t) => {
  const { server, queue, worker, errors } = await onTestClock(t);
  const thrown = {
    error: Object.assign(new Error("no route", { cause: new Error("refused") }), { token: "secret" }),
    string: "just text", nothing: undefined, snooze: new Snooze("1h"), limited: new RateLimited(30000),
    final: new GiveUp("no such user"), badText: new Snooze("soon"), badNumber: new Snooze(NaN),
    odd: Object.assign(new Error("", { cause: new Error("inner") }), { message: 404 }),
    unprintable: Object.assign(new Error(), { message: Object.create(null) }),
  };
  await queue.enqueueMany(Object.keys(thrown).map((id) => ({ id, group: id, payload: null })));
  await worker((job) => Promise.reject(thrown[job.id])).drain();

  for (const [id, state, attempt, error] of [
    ["error", "delayed", 1, /^Error: no route\ncaused by Error: refused\n +at .*worker.test.js/],
    ["string", "delayed", 1, /^just text$/], ["nothing", "delayed", 1, /^undefined$/], ["final", "dead", 1, /^GiveUp: no such user/],
    ["snooze", "delayed", 0, /^null$/], ["limited", "delayed", 0, /^null$/],
    ["badText", "delayed", 1, /DELAY/], ["badNumber", "delayed", 1, /delay of Snooze/], ["odd", "delayed", 1, /404/],
    ["unprintable", "delayed", 1, /cannot be shown/],
  ]) {
    const job = await queue.get(id);
    assert.deepEqual([id, job.state, job.attempt], [id, state, attempt]);
    assert.match(`${job.error}`, error);
    assert.doesNotMatch(`${job.error}`, /secret/);
  }
  assert.deepEqual((await queue.get("snooze")).readyAt, after(36e5));
  assert.deepEqual((await queue.stats({ group: "limited" })).pausedUntil, after(30000));
  assert.equal((await queue.stats({ group: "snooze" })).paused, 0);
  assert.ok(errors.includes(thrown.error) && !errors.includes(thrown.snooze));
  await server.advance("2s");
  assert.equal(await worker(() => {}).drain(), 7);
});

test("a Snooze or a GiveUp that is returned counts as thrown", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const ids = await queue.enqueueMany([{ payload: true }, { payload: false }]);
  await worker((job) => (job.payload ? new Snooze("1h") : new GiveUp("no"))).drain();
  assert.deepEqual(await Promise.all(ids.map(async (id) => (await queue.get(id)).state)), ["delayed", "dead"]);
});

test("a handler can stop its worker, and hears of it if it waits for itself", async (t) => {
  const { queue, worker, errors } = await onTestClock(t);
  await queue.enqueueMany([{ id: "a", payload: 0 }, { id: "b", payload: 0 }]);
  const asks = worker(() => void asks.stop());
  await asks.run();
  assert.deepEqual([await queue.get("a"), errors], [null, []]);

  const waits = worker(() => waits.stop({ grace: 0 }));
  await waits.run();
  assert.equal((await queue.get("b")).state, "ready");
  assert.match(`${errors}`, /job "b" is handed back.*not await worker.stop/);
});

test("a payload that is not JSON dies with the cause, and one with a byte order mark runs", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.call("ENQUEUE", "ann", "ID", "bare");
  await queue.call("ENQUEUE", '\uFEFF"bob"\r\n');
  const seen = [];
  await worker((job) => void seen.push(job.payload)).drain();
  const job = await queue.get("bare");
  assert.deepEqual([seen, job.state, job.payload], [["bob"], "dead", Buffer.from("ann")]);
  assert.match(job.error, /cannot read the payload.*JSON/);
});

test("a result that cannot be stored is left out, and the work is not repeated", async (t) => {
  const { queue, worker, errors } = await onRealClock(t, ["--max-payload", "1kb"]);
  const results = [1n, "x".repeat(2000), "x".repeat(2e7), "fits"];
  const ids = await queue.enqueueMany(results.map((_, payload) => ({ payload, keep: "1h" })));
  assert.equal(await worker((job) => results[job.payload], { concurrency: 4 }).drain(), 4);
  assert.deepEqual(await Promise.all(ids.map((id) => queue.result(id))), [undefined, undefined, undefined, "fits"]);
  assert.equal(errors.filter((error) => /result is left out/.test(error)).length, 3);
});

test("progress outlasts a failed attempt", async (t) => {
  const { server, queue, worker } = await onTestClock(t);
  const id = await queue.enqueue(null, { keep: "1h" });
  const copier = worker(async (job) => {
    if (job.attempt > 1) return (await job.info()).progress;
    await job.saveProgress({ row: 7 });
    throw new Error("later");
  });
  await copier.drain();
  await server.advance("2s");
  await copier.drain();
  assert.deepEqual(await queue.result(id), { row: 7 });
});

test("follow-ups are committed with the ACK, or not at all", async (t) => {
  const { server, queue, worker } = await onTestClock(t);
  const next = new Queue("next", { connection: server.url, codec: text });
  await queue.enqueueMany(["good", "throws", "cancelled", "refused"].map((id) => ({ id, payload: null, keep: "1h" })));
  await worker(async (job) => {
    job.followUp(next, "after", { id: job.id, delay: "1m" });
    if (job.id === "throws") throw new Error("no");
    if (job.id === "cancelled") await queue.cancel(job.id);
    if (job.id === "refused") job.followUp("next", 0, { parent: { queue: "q", id: "none" } });
    return 5;
  }).drain();
  assert.deepEqual([await next.call("QLEN"), (await next.get("good")).payload, await queue.result("good")], [1, "after", 5]);
  assert.match((await queue.get("refused")).error, /refused: EXECABORT.*NOJOB/);
});

test("a follow-up can have the id and the room that its job leaves", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.configure({ maxLen: 1 });
  await queue.enqueue(1, { id: "poll" });
  await worker((job) => job.followUp(queue, 2, { id: job.id, delay: "1m" })).drain();
  assert.equal((await queue.get("poll")).payload, 2);
});

test("a child whose id is taken is reported", async (t) => {
  const { queue, worker, errors } = await onTestClock(t);
  await queue.enqueue(null);
  await worker((job) => [1, 2].forEach((payload) => job.addChild("parts", payload, { id: "same" }))).drain();
  assert.match(`${errors}`, /its id is taken/);
});

test("a worker connects and decodes as its first Queue does, wherever that is listed", async (t) => {
  const { server, queue } = await onTestClock(t);
  await queue.call("ENQUEUE", "not JSON");
  const seen = [];
  const low = new Queue("low", { connection: server.url, codec: text });
  // Where it would connect if it overlooked the Queue.
  process.env.DELAYQ_URL = `${server.url}-none`;
  await new Worker(["q", low], (job) => void seen.push(job.payload), { retryFor: 0 }).drain();
  assert.deepEqual(seen, ["not JSON"]);
  assert.throws(() => new Worker([low, new Queue("other")], () => {}), /same connection/);
});

test("a take that can never be served ends the run", async (t) => {
  const { worker } = await onTestClock(t);
  await assert.rejects(worker(() => {}, { lease: "99999w" }).run(), { code: "ERR" });
});

test("an onError that rejects does not end the process", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const printed = t.mock.method(console, "error", () => {});
  await queue.enqueue(null);
  await worker(() => Promise.reject(new Error("first")), { onError: () => Promise.reject(new Error("second")) }).drain();
  assert.match(`${printed.mock.calls[0].arguments}`, /onError threw.*second/);
});

test("a handler adds children, and gets its job again when they are done", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const id = await queue.enqueue(300, { keep: "1h", attempts: 1 });
  await worker(async (job) => {
    if (job.queue === "parts") return job.payload * 2;
    let sum = 0;
    if ((await job.info()).children) for await (const child of job.children()) sum += child.result;
    else for (let i = 1; i <= job.payload; i++) job.addChild("parts", i);
    return sum;
  }, { concurrency: 50 }, [queue, "parts"]).drain();
  assert.equal(await queue.result(id), 300 * 301);
});

test("it holds as many jobs as it has slots, and no more", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.enqueueMany(Array.from({ length: 10 }, (_, payload) => ({ payload })));
  const gates = Array.from({ length: 10 }, gate);
  let started = 0;
  const drained = worker((job) => (started++, gates[job.payload]), { concurrency: 3 }).drain();
  await until("three run", () => started === 3);
  gates[1].open();
  await until("one is done and another runs", async () => started === 4 && (await queue.stats()).totalAcked === 1);
  const { leased, ready } = await queue.stats();
  assert.deepEqual([leased, ready], [3, 6]);
  gates.forEach(({ open }) => open());
  assert.equal(await drained, 10);
});

test("several queues are served in order, or in turn", async (t) => {
  const { queue, server, worker } = await onTestClock(t);
  const low = new Queue("low", { connection: server.url });
  for (const [fair, expected] of [[false, "q q low low"], [true, "q low q low"]]) {
    for (const each of [low, low, queue, queue]) await each.enqueue(0);
    const seen = [];
    await worker((job) => void seen.push(job.queue), { fair }, [queue, low]).drain();
    assert.equal(seen.join(" "), expected);
  }
});

test("a lease is extended until the job is cancelled, which aborts the signal", async (t) => {
  const { server, queue, worker, errors } = await onTestClock(t);
  const id = await queue.enqueue(null);
  const [running, aborted] = [gate(), gate()];
  worker(async (job) => {
    running.open();
    await once(job.signal, "abort");
    aborted.open([job.signal.reason, await job.saveProgress(1).catch((error) => error)]);
    job.signal.throwIfAborted();
  }, { lease: 90 }).run();
  await running;
  for (let step = 1; step <= 3; step++) {
    await server.advance(60);
    await until("it is extended", async () => +(await queue.get(id)).leaseUntil === +after(step * 60 + 90));
  }
  assert.equal(await queue.cancel(id), "leased");
  assert.ok((await aborted).every((error) => error instanceof Cancelled));
  assert.deepEqual(errors, []);
});

test("stopping lets handlers finish, then hands back the rest without using an attempt", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.enqueueMany(["quick", "polite", "deaf", "waiting"].map((id) => ({ id, payload: null })));
  const [running, quick] = [gate(), gate()];
  const stopping = worker((job) => {
    if (job.id === "deaf") return running.open(), gate();
    return job.id === "quick" ? quick : sleep(6e4, null, { signal: job.signal });
  }, { concurrency: 3 });
  const ran = stopping.run();
  await running;
  await assert.rejects(stopping.run(), /already running/);
  process.kill(process.pid, "SIGTERM");
  await once(process, "SIGTERM");
  quick.open();
  await until("the quick job is done", async () => !(await queue.get("quick")));
  assert.equal((await queue.stats()).leased, 2);
  process.kill(process.pid, "SIGINT");
  await ran;
  assert.equal(process.listenerCount("SIGTERM"), 0);

  const seen = [];
  await worker((job) => void seen.push(`${job.id} ${job.attempt}`)).drain();
  assert.deepEqual(seen, ["polite 1", "deaf 1", "waiting 1"]);
});

test("a job that arrives as the worker stops is never left leased", async (t) => {
  const { queue, worker } = await onRealClock(t);
  for (let round = 0; round < 10; round++) {
    const brief = worker(() => {});
    brief.run();
    await until("it waits", async () => (await queue.stats()).waiters === 1);
    const added = queue.enqueue(null);
    await new Promise(setImmediate);
    await Promise.all([brief.stop(), added]);
    assert.equal((await queue.stats()).leased, 0);
    await queue.call("PURGE", "ALL");
  }
});

test("a second signal ends the wait for a server that is away", async (t) => {
  const { server, queue, worker } = await onRealClock(t, [], { retryFor: "1d" });
  const [running, killed] = [gate(), gate()];
  const ran = worker(() => (running.open(), killed)).run();
  await queue.enqueue(null);
  await running;
  await server.kill();
  killed.open();
  process.emit("SIGTERM");
  process.emit("SIGTERM");
  assert.equal(await Promise.race([ran, sleep(2e4, "still waiting", { ref: false })]), undefined);
});
