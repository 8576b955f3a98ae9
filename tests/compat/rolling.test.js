// Today's nodes on the tables of the earlier release, beside its nodes, and raising the version.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import { faultsIn } from "../cluster/history.js";
import { anyNode, produce, work } from "../cluster/load.js";
import { Database, Node, run, until } from "../cluster/rig.js";
import { OldNode } from "./old_node.js";

const database = await Database.up();
const QUICK = ["--failover-timeout", "1500ms"];
const TOO_OLD = "its tables have version 2, and this delayq knows 1; use a newer delayq";
const NEEDS_UPGRADE = "ERR this needs log format 2, and the store is in format 1; " +
  "upgrade every node, then run 'delayq-server upgrade' with a node's settings";

afterEach(async () => {
  const findings = await Node.stopAll();
  await database.wipe();
  assert.deepEqual(findings, []);
});
after(() => database.control("down"));

const upgrade = (words = ["--postgres", database.conninfo]) =>
  run(Node.program, ["upgrade", ...words]).catch((error) => `exit ${error.code}: ${error.stderr}`);
const raise = () => until("the version is raised", async () => (await upgrade()) === "Raised the tables from version 1 to 2.");
const version = () => database.sql("SELECT version FROM delayq_store");
const usesFormat = (node, format) => until(`the node uses format ${format}`, async () => (await node.info()).log_format === format);
const contents = () => database.sql("SELECT s::text FROM delayq_shards s UNION ALL SELECT hash::text FROM delayq_batches ORDER BY 1");

async function stop(node) {
  node.signal("SIGTERM");
  assert.equal(await node.exit, 0, node.log);
}

test("all that the earlier release stored opens, before and after the raise", async () => {
  const expected = readFileSync("tests/data/tables-1.maps", "utf8").trim().split("\n");
  for (const format of ["1", "2"]) {
    await database.wipe();
    await run("psql", [...database.psqlWords(), "-f", "tests/data/tables-1.sql"]);
    if (format === "2") await raise();
    const node = await Node.start(database, "--test-clock", "2027-01-01T00:10:00Z");
    await node.leads();
    const shown = new Set((await run("tests/compat/dump.sh", [node.port], { maxBuffer: 1e8 })).split("\n"));
    assert.deepEqual(expected.filter((line) => !shown.has(line)), []);
    assert.equal((await node.info()).log_format, format);
    await stop(node);
  }
});

test("nodes are upgraded one at a time under load, and no job is lost or repeated", async (context) => {
  const history = { jobs: [], deliveries: [], producing: true, working: true };
  const nodes = [];
  for (let i = 0; i < 3; i++) nodes.push(await OldNode.start(database));
  const producers = [1, 2, 3].map(() => produce(anyNode(nodes), history));
  const workers = [1, 2, 3, 4].map(() => work(anyNode(nodes), history));
  const leader = () => until("a node leads", () => Promise.any(nodes.map(async (node) => (await node.call("DBSIZE"), node))));
  const confirmed = () => history.jobs.filter((job) => job.confirmed).length;
  const serves = (goal = confirmed() + 150) => until("jobs are confirmed", () => confirmed() >= goal);
  const restart = async (node, { program }) => {
    await stop(node);
    await leader();
    Object.assign(node, { program, log: "" }).restart();
    await node.says(": ready, ");
    await serves();
  };

  try {
    const first = await leader();
    const [second, third] = nodes.filter((node) => node !== first);
    await serves();
    await restart(second, Node);
    await restart(third, Node);
    assert.match(await upgrade(), new RegExp(`^exit 1: .*older nodes .*: 127.0.0.1:${first.port} \\(shard 0\\)\n$`));

    // The way back is open: an old node follows a new leader, and takes over from it.
    await restart(first, OldNode);
    await Promise.all([stop(second), stop(third)]);
    await first.leads();
    await serves();
    for (const node of [second, third]) await Object.assign(node, { log: "" }).restart().says("'delayq-server upgrade'");
    await restart(first, Node);
    for (const node of nodes) await usesFormat(node, "1");

    const { epoch } = await (await leader()).info();
    await raise();
    for (const node of nodes) await usesFormat(node, "2");
    await serves();
    assert.equal((await (await leader()).info()).epoch, epoch);
    assert.equal(await upgrade(), "The tables have version 2 already.");
    for (const node of nodes) assert.equal(node.log.split("'delayq-server upgrade'").length, 2, node.log);

    await restart(await leader(), Node);
    history.producing = false;
    await Promise.all(producers);
    await until("all jobs are done", async () => (await (await leader()).call("DBSIZE")) === 0);
  } finally {
    history.producing = history.working = false;
    await Promise.all([...producers, ...workers]);
  }
  context.diagnostic(`${confirmed()} jobs confirmed, ${history.deliveries.length} deliveries`);
  assert.deepEqual(faultsIn(history.jobs, history.deliveries), []);
});

test("what needs format 2 is refused, and changes nothing, until the version is raised", async () => {
  const old = await OldNode.start(database);
  await old.leads();
  await old.call("ENQUEUE", "q", "plain");
  await old.call("ENQUEUE", "albums", "x", "ID", "parent");
  await stop(old);
  const node = await Node.start(database);
  await node.leads();
  const requests = [
    ["ENQUEUE", "q", "x", "ID", "grouped", "GROUP", "g"],
    ["ENQUEUE", "unborn", "x", "GROUP", "g"],
    ["QSET", "q", "MAXLEN", "7", "ORDERED", "yes"],
    ["PAUSE", "q", "FOR", "1h"],
    ["ENQUEUE", "kids", "x", "PARENT", "albums", "parent"],
  ];
  const map = async (...words) => {
    const list = await node.call(...words);
    return Object.fromEntries(list.flatMap((name, i) => (i % 2 ? [] : [[name, list[i + 1]]])));
  };
  const queue = async () => {
    const { ready, maxlen, ordered, paused } = await map("QSTAT", "q");
    return { ready, maxlen, ordered, paused };
  };
  const state = async () => [await queue(), await node.call("QUEUES"), await database.sql("SELECT last_batch, last_hash FROM delayq_shards")];

  const before = await state();
  for (const words of requests) await assert.rejects(node.call(...words), { message: NEEDS_UPGRADE }, words.join(" "));
  assert.deepEqual(await state(), before);

  await raise();
  await usesFormat(node, "2");
  for (const words of requests) await node.call(...words);
  await stop(node);
  await node.restart().leads();
  assert.deepEqual(await queue(), { ready: 2, maxlen: 7, ordered: "yes", paused: 1 });
  assert.equal((await map("JOB", "q", "grouped")).group, "g");
  assert.equal(await node.call("QLEN", "unborn"), 1);
  assert.equal((await map("JOB", "albums", "parent")).why, "children");
});

test("a dump from before the raise is a way back", async () => {
  const old = await OldNode.start(database);
  await old.leads();
  await old.call("ENQUEUE", "q", "before");
  const dump = `${database.env.CLUSTER_DIR}/before.sql`;
  await run("pg_dump", ["--clean", "--if-exists", "--table", "delayq_*", "--file", dump, database.psqlWords().at(-1)]);
  await stop(old);
  await raise();
  const node = await Node.start(database);
  await node.leads();
  await node.call("ENQUEUE", "q", "after", "GROUP", "g");
  await stop(node);

  await run("psql", [...database.psqlWords(), "--single-transaction", "--file", dump]);
  assert.equal(await version(), "1");
  await old.restart().leads();
  assert.equal((await old.call("TAKE", "q"))[2], "before");
  assert.equal(await old.call("QLEN", "q"), 0);
});

test("a new store starts at 2, which the earlier release refuses and leaves alone", async () => {
  assert.match(await upgrade(), /^exit 1: .*it has no tables of delayq/);
  assert.match(await upgrade([]), /^exit 1: .*postgres is not set/);
  const node = await Node.start(database);
  await node.leads();
  await node.call("ENQUEUE", "q", "x");
  assert.equal((await node.info()).log_format, "2");
  await stop(node);
  const before = await contents();
  const old = await OldNode.spawn(database);
  assert.equal(await old.exit, 1);
  assert.ok(old.log.includes(TOO_OLD), old.log);
  assert.equal(await contents(), before);
});

test("old nodes of any shard stop the raise, and those that were cut off never lead again", async () => {
  const olds = [await OldNode.start(database, "--shard", "1/2", ...QUICK), await OldNode.start(database, "--shard", "1/2", ...QUICK)];
  const other = await Node.start(database, "--shard", "0/2");
  await olds[1].follows(olds[0]);
  const refusal = await upgrade(other.words);
  for (const old of olds) assert.ok(refusal.includes(`127.0.0.1:${old.port} (shard 1)`), refusal);
  assert.equal(await version(), "1");

  for (const old of olds) old.signal("SIGSTOP");
  await raise();
  await usesFormat(other, "2");
  const shard = () => database.sql("SELECT s::text FROM delayq_shards s WHERE shard = 1");
  const before = await shard();
  for (const old of olds) old.signal("SIGCONT");
  for (const old of olds) await old.says(TOO_OLD);
  assert.equal(await shard(), before);
  await (await Node.start(database, "--shard", "1/2")).leads();
});

test("a leader writes format 2 once it is raised, and an old standby that comes back exits", async () => {
  const old = await OldNode.start(database);
  await old.leads();
  const leader = await Node.start(database);
  await stop(old);
  await leader.leads();
  await leader.call("ENQUEUE", "q", "x");
  await old.restart().follows(leader);
  old.signal("SIGSTOP");
  await raise();
  await usesFormat(leader, "2");
  await leader.call("ENQUEUE", "q", "y");
  old.signal("SIGCONT");
  await until("the old node exits", () => old.process.exitCode === 1);
  assert.equal(await leader.call("QLEN", "q"), 2);
});

test("an old node's claim that commits during the raise stops it", async () => {
  await stop(await OldNode.start(database).then(async (node) => (await node.leads(), node)));
  await database.sql("DELETE FROM delayq_nodes");
  const commit = await database.begin("UPDATE delayq_shards SET epoch = epoch + 1, leader = 7, host = 'late', port = 1, expires = now() + '1h'");
  const outcome = upgrade();
  await until("the raise waits for the claim", () => database.sql("SELECT pid FROM pg_locks WHERE NOT granted"));
  await commit();
  assert.match(await outcome, /^exit 1: .*late:1 \(shard 0\)/);
  assert.equal(await version(), "1");
});

test("running nodes exit when a later release raises the version", async () => {
  const nodes = [await Node.start(database, ...QUICK), await Node.start(database, ...QUICK)];
  await nodes[1].follows(nodes[0]);
  await database.sql("UPDATE delayq_store SET version = 3; UPDATE delayq_shards SET leader = 0");
  for (const node of nodes) {
    assert.equal(await node.exit, 1);
    assert.match(node.log, /version 3, and this delayq knows 2/);
  }
});
