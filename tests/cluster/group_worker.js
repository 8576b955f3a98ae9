// A worker in a process of its own, so that it can be killed: `group_worker.js PORT...`.
// It prints each delivery when it gets it, and again before it answers. Writes to a pipe are
// synchronous, so whatever it has answered has been printed.
import { setTimeout as sleep } from "node:timers/promises";
import { anyNode } from "./load.js";

const LEASE_MS = 1000;
const LAPSES = 0.01;
const FAILURES = 0.2;

// The same clock in every process.
const now = () => Number(process.hrtime.bigint()) / 1e6;
const print = (delivery) => process.stdout.write(`${JSON.stringify(delivery)}\n`);
const call = anyNode(process.argv.slice(2).map((port) => ({ port: Number(port) })));

process.stdin.on("end", () => process.exit()).resume();
for (;;) {
  const askedAt = now();
  const job = await call("BTAKE", "q", "TIMEOUT", "200ms", "LEASE", `${LEASE_MS}ms`);
  if (!job) continue;
  const delivery = { id: job[1], receipt: job[3], attempt: job[4], askedAt, gotAt: now(), lease: LEASE_MS };
  const luck = Math.random();
  print(delivery);
  if (luck < LAPSES) continue;
  await sleep(Math.random() * 2);
  const answer = luck < LAPSES + FAILURES ? "NACK" : "ACK";
  print({ ...delivery, answer, answeredAt: now() });
  while ((await call(answer, "q", delivery.receipt)) === undefined);
}
