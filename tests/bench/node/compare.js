// Empty jobs a second for one Node.js worker, beside one BullMQ worker on Redis. Both servers sync
// before every reply. Each round has a new server, filled beforehand, and a new worker process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { BUILD, dial, freePorts, run, until } from "../../cluster/rig.js";

const ROUNDS = 5;
const CONCURRENCY = 50;
const TARGET = 3;
const SHRINK = Number(process.env.BENCH_SHRINK ?? 1);
if (!(SHRINK >= 1 && SHRINK <= 100)) throw new Error("BENCH_SHRINK must be from 1 to 100");

// Each gets enough jobs for a second or two.
const sides = [
  { name: "delayq", jobs: 40000, server: [`${BUILD}/delayq-server`] },
  { name: "bullmq", jobs: 10000, server: ["redis-server", "--save", "", "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"] },
];

async function measure({ name, jobs, server: [program, ...flags] }) {
  const [port] = await freePorts(1);
  const directory = mkdtempSync(`${tmpdir()}/bench-node-`);
  const server = spawn(program, [...flags, "--bind", "127.0.0.1", "--port", port, "--dir", directory, "--appendfsync", "always"], { stdio: "ignore" });
  const ended = once(server, "close");
  try {
    await until(`${program} answers`, async () => {
      const redis = await dial(port);
      return redis.dbsize().then(() => true).finally(() => redis.disconnect());
    }, 10);
    const words = [`${import.meta.dirname}/side.js`, name, port, Math.ceil(jobs / SHRINK), CONCURRENCY];
    return Number(await run(process.execPath, words, { timeout: 60000 }));
  } finally {
    server.kill("SIGKILL");
    await ended;
    rmSync(directory, { recursive: true });
  }
}

const rates = sides.map(() => []);
for (let round = 0; round < ROUNDS; round++) {
  for (const [i, side] of sides.entries()) rates[i].push(await measure(side));
}

const [ours, theirs] = rates.map((rounds) => rounds.sort((a, b) => a - b)[ROUNDS >> 1]);
const { version } = JSON.parse(readFileSync(new URL("node_modules/bullmq/package.json", import.meta.url)));
const shown = (rate) => `${(rate / 1000).toFixed(1)}k/s`;
console.log(
  `| One Node.js worker, ${CONCURRENCY} at once, empty jobs | ${shown(ours)} | ${shown(theirs)}, with BullMQ ${version} | | ` +
    `${(ours / theirs).toFixed(2)}x | ${TARGET}x: ${ours >= TARGET * theirs ? "met" : "**missed**"} |`,
);
