import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import { after, BulkError, bytes, GiveUp, onTestClock, Queue, START, startServer, text, Worker } from "./rig.js";

test("three days later, and not a millisecond sooner", async (t) => {
  const { server, queue, worker } = await onTestClock(t);
  const seen = [];
  const mailer = worker((job) => void seen.push({ ...job }));
  const id = await queue.enqueue({ to: "ann" }, { delay: "3d" });
  await server.advance(3 * 864e5 - 1);
  assert.equal(await mailer.drain(), 0);
  assert.deepEqual(await server.advance(1), after(3 * 864e5));
  assert.equal(await mailer.drain(), 1);
  assert.deepEqual(seen, [{ queue: "q", id, payload: { to: "ann" }, attempt: 1, due: after(3 * 864e5) }]);
  assert.equal(await queue.get(id), null);
});

test("every option of a job reaches the server", async (t) => {
  const { queue } = await onTestClock(t);
  await queue.enqueue(1, {
    id: "a", at: after(5000), priority: -3, group: "g", lease: 1500.2, attempts: Infinity, backoff: ["1m", 300000],
    maxLate: "1h", keep: "1h 30m", history: 3, paused: true, replace: false, delay: undefined,
  });
  const job = await queue.get("a");
  const expected = {
    payload: 1, due: after(5000), created: START, priority: -3, group: "g", lease: 1501, attempts: -1,
    backoffSteps: "1m,5m", maxlate: 36e5, keep: 54e5, history: 3, why: "job-paused",
  };
  assert.deepEqual(job, { ...job, ...expected });
  await queue.enqueue(2, { id: "b", at: "2027-07-01 09:00", tz: "Europe/Berlin" });
  assert.deepEqual((await queue.get("b")).due, new Date("2027-07-01T07:00Z"));
  await queue.enqueue(3, { id: "c", replace: true, delay: "5s", maxWait: "1m" });
  assert.equal((await queue.get("c")).maxwait, 6e4);
  assert.equal(await queue.enqueue(4, { id: "a" }), null);
  assert.equal(await queue.cancel("a"), "delayed");
  assert.equal(await queue.cancel("a"), null);
});

test("a mistake is named, and adds nothing", async (t) => {
  const { queue } = await onTestClock(t);
  for (const [options, message] of [
    [{ jobId: "a" }, /no option jobId/], [{ delay: NaN }, /delay must be/], [{ delay: "5" }, /DELAY/],
    [{ at: 1798761600 }, /at must be a valid Date/], [{ at: new Date("soon") }, /valid Date/], [{ id: null }, /id must be/],
    [{ keep: "1 hour" }, /keep must be/], [{ paused: "no" }, /true or false/], [{ parent: "p" }, /parent.queue/], [5000, /an object/],
    [{ delay: +START }, /delay .* looks like a timestamp/],
  ]) await assert.rejects(queue.enqueue("x", options), message);
  for (const [payload, message] of [
    [1n, /BigInt/], [() => {}, /a function/], [Promise.resolve(), /Promise; is an await/], [{ user: Promise.resolve() }, /Promise in "user"/],
    [[{ tags: new Set([1]) }], /Set in "tags"/], [new Map([[1, 2]]), /Map/],
  ]) await assert.rejects(queue.enqueue(payload), message);
  for (const call of ["result", "get", "cancel", "retry", "children", "schedule"]) {
    await assert.rejects(async () => queue[call](Promise.resolve("a")), /is an await missing/);
    await assert.rejects(async () => queue[call](null), /id must be a string/);
  }
  await assert.rejects(queue.result("a", 5000), /options must be an object/);
  await assert.rejects(queue.result("gone"), { code: "NOJOB", message: /as long as its keep/ });
  await assert.rejects(queue.enqueueMany([{ payload: 1 }, { to: "ann" }]), /an object with a payload/);
  await assert.rejects(queue.schedule("s", 1, {}), /needs every or cron/);
  await assert.rejects(queue.schedule("s", 1, { cron: undefined }), /needs every or cron/);
  assert.equal(await queue.call("QLEN"), 0);

  assert.throws(() => new Queue("q", "redis://127.0.0.1"), /options must be an object/);
  assert.throws(() => new Queue("q", { connection: "redis://127.0.0.1/1" }), /no numbered databases/);
  assert.throws(() => new Queue("q", { codec: "text" }), /codec must be/);
  assert.throws(() => new Worker("q", () => {}, { codec: JSON }), /codec must be/);
  assert.throws(() => new Worker("q", async function* () {}), /generator/);
  assert.throws(() => new Queue(""), /1 to 255 bytes/);
  assert.throws(() => new Queue("q", { connection: { host: "127.0.0.1" } }), /a URL or an ioredis client/);
  assert.throws(() => new Queue("q", { connection: "http://127.0.0.1" }), /scheme/);
  assert.throws(() => new Queue("q", { connection: "redis://:100%@127.0.0.1" }), /%25/);
  assert.throws(() => new Worker("q", () => {}, { concurrency: 0 }), /concurrency must be/);
  assert.throws(() => new Worker("q", () => {}, { threads: 2 }), /no option threads/);
  assert.throws(() => new Worker("q", {}), /handler must be a function/);
  assert.doesNotMatch(inspect(new Queue("q", { password: "secret" })), /secret/);
});

test("codecs carry any text and any bytes", async (t) => {
  const { server, worker } = await onTestClock(t);
  for (const [codec, payload] of [[undefined, undefined], [undefined, ["é\r\n", null, {}]], [text, "\"é\r\n"], [bytes, Buffer.of(255, 0)]]) {
    const queue = new Queue("q", { connection: server.url, codec, defaults: { keep: "1m" } });
    const id = await queue.enqueue(payload);
    await worker((job) => job.payload, {}, queue).drain();
    assert.deepEqual(await queue.result(id), payload);
  }
  const own = new Queue("q", { connection: server.url, codec: { encode: (list) => Uint8Array.from(list), decode: (data) => [...data] } });
  assert.deepEqual((await own.get(await own.enqueue([1, 255]))).payload, [1, 255]);
});

test("a bulk keeps its order, and tells which jobs were refused", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const numbers = Array.from({ length: 2500 }, (_, i) => i);
  const seen = [];
  assert.equal(new Set(await queue.enqueueMany(numbers.map((payload) => ({ payload })))).size, 2500);
  await worker((job) => void seen.push(job.payload), { concurrency: 100 }).drain();
  assert.deepEqual(seen, numbers);

  await queue.configure({ maxLen: 2 });
  const error = await queue.enqueueMany(["a", "a", "b", "c"].map((id) => ({ id, payload: 0 }))).catch((thrown) => thrown);
  assert.ok(error instanceof BulkError);
  assert.deepEqual(error.outcomes.map((outcome) => outcome?.code ?? outcome), ["a", null, "b", "FULL"]);
  await queue.configure({ maxLen: null });
  assert.equal(await queue.enqueue(0, { id: "c" }), "c");
});

test("a bulk's options are for the jobs that lack their own", async (t) => {
  const { queue } = await onTestClock(t);
  const ids = await queue.enqueueMany([{ payload: 1, delay: undefined }, { payload: 2, delay: "1s" }], { delay: "1h" });
  assert.deepEqual(await Promise.all(ids.map(async (id) => (await queue.get(id)).due)), [after(36e5), after(1000)]);
});

test("ordered can be true or false", async (t) => {
  const { queue } = await onTestClock(t);
  for (const [ordered, word] of [[true, "yes"], [false, "no"]]) {
    await queue.configure({ ordered });
    assert.equal((await queue.stats()).ordered, word);
  }
});

test("a schedule that is declared again keeps its phase", async (t) => {
  const { server, queue, worker } = await onTestClock(t);
  await queue.schedule("sweep", "v1", { every: "1h", delay: "1h", catchUp: true, times: 5, stopOnFail: true });
  await server.advance("40m");
  await queue.schedule("sweep", "v2", { every: "1h", delay: "1h", catchUp: true });
  await queue.schedule("digest", "d", { cron: "0 8 * * *", tz: "America/New_York", until: after(864e5) });
  await queue.schedule("bill", "b", { every: "1mo", calendar: true, at: "2027-01-31 09:00", tz: "UTC" });
  await server.advance("80m");
  const seen = [];
  await worker((job) => void seen.push([job.payload, job.due])).drain();
  assert.deepEqual(seen, [["v2", after(36e5)], ["v2", after(72e5)]]);
  assert.deepEqual((await queue.get("digest")).due, after(13 * 36e5));
  assert.deepEqual((await queue.get("bill")).due, new Date("2027-01-31T09:00Z"));
});

test("groups are limited, paused and resumed", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.configure({ ordered: "yes", groupRate: "2/1m" });
  await queue.configureGroup("b", { rate: "1/1m" });
  await queue.pause({ group: "c" });
  await queue.enqueueMany([..."aaabbc"].map((group) => ({ group, payload: null })));
  const seen = [];
  const hooks = worker(async (job) => void seen.push((await job.info()).group));
  await hooks.drain();
  assert.equal((await queue.stats({ group: "c" })).why, "group-paused");
  await queue.resume({ group: "c" });
  await hooks.drain();
  assert.deepEqual(seen, [..."abac"]);
});

test("a wait ends with the job, its timeout or its signal, and holds up no other call", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const [good, bad] = await queue.enqueueMany([1, 0].map((payload) => ({ payload, keep: "1h" })));
  await assert.rejects(queue.result(good, { timeout: 20 }), { name: "TimeoutError" });
  const controller = new AbortController();
  const aborted = assert.rejects(queue.result(good, { signal: controller.signal }), /enough/);
  const waits = [queue.result(good), assert.rejects(queue.result(bad), { name: "JobFailed", state: "dead", error: /zero/ })];
  assert.equal((await queue.stats()).ready, 2);
  controller.abort(new Error("enough"));
  await aborted;
  await worker((job) => job.payload ? { sum: 2 } : Promise.reject(new GiveUp("zero"))).drain();
  assert.deepEqual((await Promise.all(waits))[0], { sum: 2 });
  assert.equal(await queue.retry(bad), 1);
  await assert.rejects(queue.result("none"), { code: "NOJOB" });
});

test("a parent runs after its children, and reads their results", async (t) => {
  const { queue, worker } = await onTestClock(t);
  const children = [{ payload: 2 }, { queue: "other", payload: 0, children: [{ payload: 3 }, { payload: 4 }] }];
  assert.equal(await queue.enqueue(1, { id: "sum", keep: "1h", children }), "sum");
  assert.equal(await queue.enqueue(1, { id: "sum", children }), null);
  await assert.rejects(queue.enqueue(1, { id: "sum", replace: true, children }), /replace cannot/);
  const adder = worker(async (job) => {
    let sum = job.payload;
    for await (const child of job.children({ state: "done" })) sum += child.result;
    return sum;
  }, {}, [queue, "other"]);
  assert.equal(await adder.drain(), 5);
  assert.equal(await queue.result("sum"), 10);
});

test("a tree is added whole or not at all", async (t) => {
  const { queue, worker } = await onTestClock(t);
  await queue.configure({ maxLen: 2 });
  await queue.enqueue(0, { id: "taken", delay: "1h" });
  await assert.rejects(queue.enqueue(0, { children: [{ queue: "other" }, {}] }), { code: "FULL" });
  await assert.rejects(queue.enqueue(0, { children: [{ queue: "other", delay: "soon" }] }), /DELAY/);
  await assert.rejects(queue.enqueue(0, { children: [{ id: "taken" }] }), /taken/);
  assert.equal(await queue.enqueue(0, { id: "taken", children: [{}] }), null);
  assert.equal(await worker(() => {}, {}, [queue, "other"]).drain(), 0);
  assert.equal(await queue.call("QLEN"), 1);
});

test("a parent within a tree stays paused if its queue's defaults say so", async (t) => {
  const { server, queue } = await onTestClock(t);
  const held = new Queue("held", { connection: server.url, defaults: { paused: true } });
  await queue.enqueue(0, { children: [{ queue: held, id: "middle", children: [{}] }] });
  await server.advance("1m");
  assert.equal((await held.get("middle")).paused, 1);
});

test("the types declare what the package exports", async () => {
  for (const name of ["index", "testing"]) {
    const declared = readFileSync(`client-lib/node/types/${name}.d.ts`, "utf8").match(/(?<=^export (class|const|function) )\w+/gm);
    assert.deepEqual(Object.keys(await import(`../../client-lib/node/src/${name}.js`)), declared.sort());
  }
});

test("a test server leaves nothing behind, and says why it did not start", async () => {
  const server = await startServer();
  const directory = server.url.replace(/^unix:..|\/socket$/g, "");
  assert.ok(existsSync(directory));
  await server.stop();
  assert.ok(!existsSync(directory));
  await assert.rejects(startServer({ program: `${directory}/none` }), /cannot run .* DELAYQ_SERVER/);
  await assert.rejects(startServer({ flags: ["--maxmemory", "much"] }), /did not start: .*maxmemory/);
});
