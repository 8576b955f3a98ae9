// The Node.js library, under the contract in README.md.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";
import { Worker } from "../../client-lib/node/src/index.js";

const [discovery, addresses, leaseMs] = process.argv.slice(2);
const nodes = addresses.split(",").map((address) => address.split(":")).map(([host, port]) => ({ host, port: Number(port) }));

// With several nodes, it is a stock client that finds the leader.
const connection = {
  single: () => `redis://worker@${addresses}`,
  cluster: () => new Cluster(nodes, { lazyConnect: true, redisOptions: { username: "worker" } }),
  sentinel: () => new Redis({ lazyConnect: true, sentinels: nodes, name: "delayq", username: "worker" }),
}[discovery]();

async function handle(job) {
  const record = (event) => appendFileSync("events", `${event} ${job.id} ${job.attempt}\n`);
  record("start");
  try {
    while (!existsSync(`${job.id}.go`)) await sleep(20, null, { signal: job.signal });
  } catch (error) {
    record("stopped");
    throw error;
  }
  record("end");
  if (job.payload === "fail") throw new Error("out of paper");
  return job.payload;
}

await new Worker("jobs", handle, { connection, passwordFile: "password", concurrency: 2, lease: `${leaseMs}ms` }).run();
