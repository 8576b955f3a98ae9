// A worker leaves a frozen leader about when a standby has taken over.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, afterEach, test } from "node:test";
import { BUILD, Database, Node, until } from "./rig.js";

const database = await Database.up();

afterEach(async () => {
  const findings = await Node.stopAll();
  await database.wipe();
  assert.deepEqual(findings, []);
});
after(() => database.control("down"));

// The library's reply timeout. A worker that sits it out does not know of failover-timeout.
const REPLY_TIMEOUT_MS = 5000;

async function leavesFrozenLeader(context, host, start) {
  const leader = await Node.start(database, "--failover-timeout", "1500ms");
  const standby = await Node.start(database, "--failover-timeout", "1500ms");
  await standby.follows(leader);
  const { worker, stop } = start([leader, standby].map((node) => `${host}:${node.port}`).join());
  const exit = once(worker, "close");
  try {
    await leader.call("ENQUEUE", "q", "x");
    await until("the worker has answered", async () => (await leader.info()).total_acked >= 1);
    leader.signal("SIGSTOP");
    const frozenAt = performance.now();
    await standby.leads();
    const takeover = performance.now() - frozenAt;
    await standby.call("ENQUEUE", "q", "x");
    await until("the worker answers again", async () => (await standby.info()).total_acked >= 1);
    const stall = performance.now() - frozenAt;
    context.diagnostic(`the takeover took ${Math.round(takeover)} ms, and the stall ${Math.round(stall)} ms`);
    assert.ok(stall < takeover + REPLY_TIMEOUT_MS - 1500, `${stall} ms after a takeover of ${takeover} ms`);
  } finally {
    leader.signal("SIGCONT");
    stop();
  }
  assert.deepEqual(await exit, [0, null]);
}

const STDIO = { stdio: ["pipe", "ignore", "inherit"] };

// The nodes announce 127.0.0.1, so by name the worker knows each under two addresses.
for (const host of ["127.0.0.1", "localhost"]) {
  test(`an idle delayq work, given ${host}`, (context) => leavesFrozenLeader(context, host, (url) => {
    const worker = spawn(`${BUILD}/delayq`, ["--url", url, "work", "q", "--", "true"], STDIO);
    return { worker, stop: () => worker.kill("SIGTERM") };
  }));
}

for (const [name, flags] of [["executor", []], ["consumer", ["--consume"]]]) {
  test(`a busy ${name}`, (context) => leavesFrozenLeader(context, "127.0.0.1", (url) => {
    const worker = spawn(`${BUILD}/tests/cluster/pilot`, [...flags, url, "q"], STDIO);
    return { worker, stop: () => worker.stdin.end() };
  }));
}
