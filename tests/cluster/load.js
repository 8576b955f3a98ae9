// Producers and workers that record what they see, for history.js to judge.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { dial } from "./rig.js";

const REPLY_TIMEOUT_MS = 4000;
const LEASE_MS = 1500;

const now = () => performance.now();

/** Sends a command to one node after another, once each time. Undefined if it got no proper reply. */
export function anyNode(nodes) {
  let redis;
  const call = async (...words) => {
    try {
      redis ??= await dial(nodes[Math.floor(Math.random() * nodes.length)].port, REPLY_TIMEOUT_MS);
      return await redis.call(...words);
    } catch (error) {
      assert.doesNotMatch(error.message, /^(ERR|FULL|OOM)/);
      call.close();
      await sleep(20);
    }
  };
  call.close = () => (redis = redis?.disconnect());
  return call;
}

export async function produce(call, history) {
  while (history.producing) {
    const job = { id: `${history.jobs.length}`, delay: Math.floor(Math.random() ** 2 * 4000), sentAt: now() };
    history.jobs.push(job);
    const reply = await call("ENQUEUE", "q", "x".repeat(200), "ID", job.id, "DELAY", `${job.delay}ms`, "ATTEMPTS", "UNLIMITED", "BACKOFF", "1ms");
    job.confirmed = reply === job.id;
    await sleep(Math.random() * 10);
  }
  call.close();
}

// Some jobs are dropped and some refused. An answer that gets no reply is sent again.
export async function work(call, history) {
  while (history.working) {
    const askedAt = now();
    const job = await call("BTAKE", "q", "TIMEOUT", "200ms", "LEASE", `${LEASE_MS}ms`);
    if (!job) continue;
    const delivery = { id: job[1], receipt: job[3], attempt: job[4], askedAt, gotAt: now(), lease: LEASE_MS };
    const luck = Math.random();
    history.deliveries.push(delivery);
    if (luck < 0.03) continue;
    const verb = luck < 0.1 ? "NACK" : "ACK";
    let reply;
    delivery[verb === "ACK" ? "ackSentAt" : "nackSentAt"] = now();
    while (history.working && (reply = await call(verb, "q", delivery.receipt)) === undefined);
    if (verb === "ACK" && reply === 1) delivery.ackedAt = now();
  }
  call.close();
}
