// side.js delayq|bullmq PORT JOBS CONCURRENCY
//
// Fills a queue, and prints jobs a second, from the worker's start until the last answer is confirmed.
import assert from "node:assert/strict";

const [name, ...numbers] = process.argv.slice(2);
const [port, jobs, concurrency] = numbers.map(Number);
const PAYLOAD = "x".repeat(98); // 100 bytes as JSON
const SLICE = 1000;

const sides = {
  async delayq() {
    const { Queue, Worker } = await import("../../../client-lib/node/src/index.js");
    const queue = new Queue("q", { connection: `redis://127.0.0.1:${port}` });
    return {
      add: (count) => queue.enqueueMany(Array(count).fill({ payload: PAYLOAD })),
      start(handler) {
        const worker = new Worker(queue, handler, { concurrency });
        worker.run();
        return () => worker.stop();
      },
      async left() {
        const { delayed, ready, leased, dead } = await queue.stats();
        return delayed + ready + leased + dead;
      },
    };
  },

  // Neither side keeps a job that is done.
  async bullmq() {
    const { Queue, Worker } = await import("bullmq");
    const connection = { host: "127.0.0.1", port };
    const queue = new Queue("q", { connection, defaultJobOptions: { removeOnComplete: true } });
    return {
      add: (count) => queue.addBulk(Array(count).fill({ name: "job", data: PAYLOAD })),
      start(handler) {
        const worker = new Worker("q", handler, { connection, concurrency });
        return () => worker.close();
      },
      left: () => queue.getJobCountByTypes("waiting", "active", "delayed", "failed"),
    };
  },
};

const side = await sides[name]();
for (let added = 0; added < jobs; added += SLICE) await side.add(Math.min(SLICE, jobs - added));
assert.equal(await side.left(), jobs);

const startedAt = performance.now();
let ran = 0;
let stop;
await new Promise((resolve) => (stop = side.start(async () => void (++ran === jobs && resolve()))));
while ((await side.left()) > 0);
const seconds = (performance.now() - startedAt) / 1000;
await stop();
assert.equal(ran, jobs);
console.log(jobs / seconds);
process.exit();
