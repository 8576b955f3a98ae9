import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";
import Redis from "ioredis";
import { Database, Node, run } from "../cluster/rig.js";
import { clientsOf, gate, Queue } from "./rig.js";

let database;
before(async () => (database = await Database.up()));
after(() => database.control("down"));
afterEach(async () => {
  assert.deepEqual(await Node.stopAll(), []);
  await database.wipe();
});

const addressesOf = (nodes) => nodes.map(({ port }) => ({ host: "127.0.0.1", port }));
const urlOf = (nodes) => `redis://${nodes.map(({ port }) => `127.0.0.1:${port}`)}`;
const clusterOf = (nodes) => new Redis.Cluster(addressesOf(nodes), { lazyConnect: true });
const sentinelOf = (nodes) => new Redis({ sentinels: addressesOf(nodes), name: "delayq", lazyConnect: true });

for (const [name, discovery, connectionTo] of [["a URL", "cluster", urlOf], ["a Cluster", "cluster", clusterOf], ["sentinels", "sentinel", sentinelOf]]) {
  test(`with ${name}, a job that runs while the leader freezes is answered at the next`, async (t) => {
    const flags = ["--failover-timeout", "1s", "--discovery", discovery];
    const leader = await Node.start(database, ...flags);
    await leader.leads();
    const standby = await Node.start(database, ...flags);
    const { queue, worker } = clientsOf(t, { connection: connectionTo([standby, leader]), replyTimeout: 700 });
    const [running, frozen] = [gate(), gate()];
    const steady = worker(async (job) => (running.open(), await frozen, job.attempt));
    const id = await queue.enqueue(0, { keep: "1h" });
    steady.run();
    await running;
    leader.signal("SIGSTOP");
    frozen.open();
    const next = await queue.enqueue(0, { keep: "1h" });
    assert.equal(await queue.result(id), 1);
    assert.ok((await queue.result(next)) >= 1);
    await steady.stop();
    await leader.kill();
  });
}

test("each queue finds its shard, and logs in there", async (t) => {
  const nodes = await Promise.all(["0/2", "1/2"].map((shard) => Node.start(database, "--shard", shard, "--requirepass", "secret")));
  const password = () => "secret";
  for (const connection of [clusterOf(nodes.slice(0, 1)), urlOf(nodes.slice(0, 1))]) {
    const { worker } = clientsOf(t, { connection, password });
    for (const name of ["{a}1", "{b}1"]) {
      const queue = new Queue(name, { connection, password });
      await queue.enqueue(0);
      assert.equal(await worker((job) => job.followUp(name.replace("1", "2"), 0), {}, queue).drain(), 1);
    }
  }
  await assert.rejects(new Queue("q", { connection: clusterOf(nodes), password: "wrong" }).stats(), { code: "WRONGPASS" });
  const sizes = nodes.map(({ port }) => run("redis-cli", ["-p", port, "-a", "secret", "DBSIZE"]));
  assert.deepEqual(await Promise.all(sizes), ["2", "2"]);
});
