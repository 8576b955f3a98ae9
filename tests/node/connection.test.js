import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import Redis from "ioredis";
import { freePorts, run } from "../cluster/rig.js";
import { clientsOf, ConnectionError, gate, onRealClock, OutcomeUnknown, proxyTo, Queue, scratch, until, Worker } from "./rig.js";

test("an ENQUEUE whose reply is lost is sent again only if that cannot double it", async (t) => {
  const { server, queue: direct } = await onRealClock(t);
  const proxy = await proxyTo(t, server.port);
  const queue = new Queue("q", { connection: new Redis(proxy.url, { lazyConnect: true, enableAutoPipelining: true }) });
  for (const options of [{}, { id: "a" }, { id: "b", keep: "1h", replace: true }]) {
    proxy.loseReplyTo("ENQUEUE");
    await assert.rejects(queue.enqueue(0, options), OutcomeUnknown);
  }
  assert.equal(proxy.count("ENQUEUE"), 3);

  proxy.loseReplyTo("ENQUEUE");
  assert.ok(await direct.get(await queue.enqueue(0, { keep: "1h" })));
  proxy.loseReplyTo("ENQUEUE");
  assert.equal((await queue.enqueueMany([1, 2].map((payload) => ({ payload, keep: "1h" })))).filter(Boolean).length, 2);
  proxy.loseReplyTo("ENQUEUE");
  const parent = await direct.get(await queue.enqueue(0, { keep: "1h", children: [{}] }));
  assert.deepEqual([parent.children, parent.why], [1, "children"]);
  assert.deepEqual([proxy.count("ENQUEUE"), await direct.call("QLEN")], [13, 8]);
});

test("an ENQUEUE that a node did not serve is sent again", async (t) => {
  const { server, queue } = await onRealClock(t);
  const proxy = await proxyTo(t, server.port);
  proxy.refusals = ["LOADING wait", "CLUSTERDOWN no leader", "READONLY standby", `MOVED 1 127.0.0.1:${server.port}`];
  await new Queue("q", { connection: proxy.url }).enqueue(0);
  assert.deepEqual([proxy.count("ENQUEUE"), await queue.call("QLEN")], [4, 1]);
});

test("jobs that wait for the server keep their order", async (t) => {
  const { server, queue, worker } = await onRealClock(t);
  const numbers = Array.from({ length: 300 }, (_, i) => i);
  await server.kill();
  await Promise.all([queue.enqueueMany(numbers.map((payload) => ({ payload }))), server.start()]);
  const seen = [];
  await worker((job) => void seen.push(job.payload), { concurrency: 100 }).drain();
  assert.deepEqual(seen, numbers);
});

test("a worker that is connecting to a silent server still stops", async (t) => {
  const silent = createServer().listen(0, "127.0.0.1");
  await once(silent, "listening");
  const worker = new Worker("q", () => {}, { connection: `127.0.0.1:${silent.address().port}`, replyTimeout: "1d" });
  const ran = worker.run();
  const [socket] = await once(silent, "connection");
  t.after(() => (socket.destroy(), silent.close()));
  await Promise.all([worker.stop(), ran, once(socket.resume(), "end")]);
});

test("answers are sent together, and again if their reply is lost", async (t) => {
  const { server, queue, worker, errors } = await onRealClock(t);
  const proxy = await proxyTo(t, server.port);
  await queue.enqueueMany(Array.from({ length: 100 }, (_, payload) => ({ payload })));
  await worker(() => {}, { connection: proxy.url, concurrency: 50 }).drain();
  assert.equal(proxy.count("ACK"), 2);

  await queue.enqueue("first");
  proxy.loseReplyTo("GUARD");
  assert.equal(await worker((job) => job.followUp("next", 0), { connection: proxy.url }).drain(), 1);
  assert.deepEqual([proxy.count("GUARD"), await worker(() => {}, {}, "next").drain(), errors], [2, 1, []]);
});

test("a silent connection for leases is replaced sooner than others", async (t) => {
  const { server, queue, worker } = await onRealClock(t);
  const proxy = Object.assign(await proxyTo(t, server.port), { staysOn: true });
  proxy.loseReplyTo("EXTEND");
  await queue.enqueue(0, { backoff: "1h" });
  const done = gate();
  const patient = worker(() => done, { connection: proxy.url, lease: 300, replyTimeout: "1d" });
  patient.run();
  await until("it is extended again", () => proxy.count("EXTEND") > 1).finally(done.open);
  await patient.stop();
});

test("a worker that cannot answer hands its job back unrun", async (t) => {
  const { server, queue, worker, errors } = await onRealClock(t);
  const proxy = await proxyTo(t, server.port);
  const attempts = [];
  worker((job) => void attempts.push(job.attempt), { connection: proxy.url }).run();
  await until("it waits", async () => (await queue.stats()).waiters === 1);
  proxy.refuses = true;
  proxy.sockets[0].destroy();
  await queue.enqueue(0);
  await until("it complains", () => errors.some((error) => error instanceof ConnectionError));
  assert.deepEqual([attempts, (await queue.stats()).ready], [[], 1]);
  proxy.refuses = false;
  await until("the job has run", () => attempts.length);
  assert.deepEqual(attempts, [1]);
});

test("a handler, a producer and a wait ride out a restart with a new password", async (t) => {
  const passwordFile = `${scratch(t)}/password`;
  writeFileSync(passwordFile, "\uFEFFold \r\n");
  const { server, queue, worker, errors } = await onRealClock(t, ["--requirepass", "old "], { passwordFile });
  const [running, restarted] = [gate(), gate()];
  worker(async (job) => (running.open(), await restarted, job.attempt)).run();
  const id = await queue.enqueue(0, { keep: "1h" });
  await running;
  await server.kill();
  restarted.open();
  await server.start("--requirepass", "p@ss:%");
  await until("it complains", () => errors.some((error) => error.code === "WRONGPASS"));
  await assert.rejects(queue.enqueue(0), { code: "WRONGPASS" });
  writeFileSync(passwordFile, "p@ss:%\n");
  assert.equal(await queue.result(id), 1);

  await server.kill();
  const later = queue.enqueue(0, { keep: "1h" }).then((next) => queue.result(next));
  await server.start("--requirepass", "p@ss:%");
  assert.equal(await later, 1);
  for (const options of [
    { connection: ` REDIS://:p@ss:%25@127.0.0.1:${server.port}/0\r\n` },
    { connection: `redis://:p@ss:%25@127.0.0.1:${server.port}, redis://:p@ss:%25@127.0.0.1:${server.port}` },
    { connection: `redis://default@127.0.0.1:${server.port}`, password: async () => "p@ss:%" },
  ]) assert.equal((await new Queue("q", options).stats()).done, 2);
  await assert.rejects(new Worker(queue, () => {}, { connection: server.url }).drain(), { code: "NOAUTH" });
  assert.equal(await new Worker(queue, () => {}, { password: "p@ss:%" }).drain(), 0);
});

test("a server that stays away is an error that names the cause", async (t) => {
  const { server, queue, worker } = await onRealClock(t, [], { retryFor: 50 });
  await server.kill();
  await assert.rejects(queue.enqueue(0), { name: "ConnectionError", message: /ECONNREFUSED/ });
  await assert.rejects(queue.result("a"), ConnectionError);
  await assert.rejects(worker(() => {}).drain(), ConnectionError);
  await queue.close();
  await assert.rejects(queue.enqueue(0), /has been closed/);
});

test("produce and consume are all the rights that they need, over the client's TLS", async (t) => {
  const directory = scratch(t);
  const [port] = await freePorts(1);
  await run("openssl", ["req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
    "-keyout", `${directory}/key`, "-out", `${directory}/cert`]);
  writeFileSync(`${directory}/users`, "user app on >a ~* +@produce\nuser worker on >w ~* +@consume\n");
  const as = (username, password) =>
    new Redis({ host: "127.0.0.1", port, username, password, lazyConnect: true, tls: { ca: readFileSync(`${directory}/cert`) } });
  const { queue, worker, errors } = clientsOf(t, { connection: as("app", "a") });
  await onRealClock(t, ["--aclfile", `${directory}/users`, "--tls-port", port, "--tls-auth-clients", "no",
    "--tls-cert-file", `${directory}/cert`, "--tls-key-file", `${directory}/key`]);

  await assert.rejects(worker(() => {}).drain(), { code: "NOPERM" });
  const id = await queue.enqueue(1, { keep: "1h", children: [{ payload: 2 }] });
  worker(async (job) => (await job.saveProgress(1), (await job.info()).children), { connection: as("worker", "w") }).run();
  assert.deepEqual([await queue.result(id), errors], [1, []]);
  await assert.rejects(new Queue("q", { connection: `rediss://app:a@127.0.0.1:${port}`, retryFor: 0 }).stats(), /self-signed/);
});
