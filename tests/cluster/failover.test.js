// Leaders and standbys, and each trap of keeping a log in PostgreSQL.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { after, afterEach, test } from "node:test";
import { Database, Node, dial, mapOf, run, until } from "./rig.js";

const database = await Database.up();
const QUICK = ["--failover-timeout", "1500ms"];
const PATIENT = ["--failover-timeout", "10m"];
// Where a test claims a shard itself, its token is 4, as that of a node that knows version 2.

afterEach(async () => {
  const findings = await Node.stopAll();
  await database.control("start");
  await database.wipe();
  assert.deepEqual(findings, []);
});
after(() => database.control("down"));

const pair = async (...flags) => [await Node.start(database, ...flags), await Node.start(database, ...flags)];
const outcome = (promise) => promise.then((reply) => reply, (error) => error.message);
const stillWaits = async (promise) => assert.equal(await Promise.race([promise, sleep(700, "waits")]), "waits");
const [APPEND, CLAIM, BEAT] = ["WITH fence%", "UPDATE delayq_shards SET epoch%", "UPDATE delayq_shards SET heartbeat%"];
const waitsFor = (event, statement = APPEND) => until(`"${statement}" waits for ${event}`, () =>
  database.sql(`SELECT pid FROM pg_stat_activity WHERE wait_event = '${event}' AND query LIKE '${statement}'`));
const health = (node) => fetch(`${node.site}/healthz`).then(async (answer) => `${answer.status} ${await answer.text()}`);
const configure = (change) => database.sql(`ALTER SYSTEM ${change}`).then(() => database.sql("SELECT pg_reload_conf()"));

async function refusal(...flags) {
  const node = await Node.spawn(database, ...flags);
  assert.equal(await node.exit, 1);
  return node.log;
}

test("a standby keeps its payloads on disk, and gives them after a takeover", async () => {
  const [first, second] = await pair(...QUICK, "--payload-memory", "10kb", "--payload-dir", tmpdir());
  const payloads = Array.from({ length: 1000 }, (_, i) => `${i}`.padEnd(1000, "."));
  const producer = await dial(first.port);
  await Promise.all(payloads.map((payload) => producer.call("ENQUEUE", "q", payload)));
  producer.disconnect();
  await until("the standby's payloads are cold", async () => Number((await second.info()).payloads_cold) >= 990);

  await first.kill();
  await second.leads();
  assert.deepEqual((await second.call("TAKE", "q", "COUNT", 1000)).map((job) => job[2]), payloads);
});

test("receipts, leases, schedules and their phase carry over to a standby", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x", "ID", "held", "LEASE", "1h");
  await first.call("ENQUEUE", "q", "x", "ID", "hourly", "EVERY", "1h", "DELAY", "10m");
  const [, , , receipt] = await first.call("TAKE", "q");
  const before = mapOf(await first.call("JOB", "q", "hourly"));
  assert.equal(await outcome(second.call("QLEN", "q")), `MOVED 11958 127.0.0.1:${first.port}`);

  await first.kill();
  await second.leads();
  assert.equal(await second.call("TAKE", "q"), null);
  assert.equal(await second.call("ACK", "q", receipt), 1);
  const { slot, every } = mapOf(await second.call("JOB", "q", "hourly"));
  assert.equal(every, 3600000);
  assert.ok(slot >= before.slot - 1 && slot < before.slot + 5000, `${slot} against ${before.slot}`);
  await first.restart().follows(second);
});

test("a leader that is told to stop hands over without waiting for the timeout", async () => {
  const [first, second] = await pair("--failover-timeout", "6s");
  await first.call("ENQUEUE", "q", "x");
  first.signal("SIGTERM");
  assert.equal(await first.exit, 0);
  assert.equal(await database.sql("SELECT epoch > 1 OR expires <= now() FROM delayq_shards"), "t");
  await second.leads();
  assert.equal(await second.call("QLEN", "q"), 1);
});

test("INFO, ROLE, the metrics and the health check show the role", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x");
  await second.follows(first);
  assert.deepEqual(await second.call("ROLE"), ["slave", "127.0.0.1", first.port, "connected", 1]);
  await until("the leader knows of it", async () => `${await first.call("ROLE")}` === `master,1,127.0.0.1,${second.port},1`);
  const metrics = async (node) => (await fetch(`${node.site}/metrics`)).text();
  assert.match(await metrics(first), /^delayq_leader\{shard="0"\} 1\n(#.*\n)*delayq_epoch 1$/m);
  assert.match(await metrics(second), /^delayq_leader\{shard="0"\} 0$/m);
  assert.doesNotMatch(await metrics(second), /queue="q"/);
  assert.equal((await fetch(`${second.site}/healthz`)).status, 200);

  second.wire.hold("out");
  await until("its lag grows", async () => (await second.info()).standby_lag_ms > 2000);
  assert.equal((await fetch(`${second.site}/healthz`)).status, 503);
  assert.match(await outcome(second.call("CLUSTER", "SLOTS")), /^CLUSTERDOWN/);
  second.wire.hold();
  await second.follows(first);
});

test("a leader that thaws after it was replaced confirms nothing, and follows", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x", "ID", "old");
  const [writer, reader] = [await dial(first.port), await dial(first.port)];
  first.signal("SIGSTOP");
  const replies = [outcome(writer.call("ENQUEUE", "q", "x", "ID", "lost")), outcome(reader.call("JOB", "q", "old"))];
  await second.leads();
  await second.call("CANCEL", "q", "old");
  first.signal("SIGCONT");
  assert.deepEqual(await Promise.all(replies), ["Connection is closed.", "Connection is closed."]);
  await first.follows(second);
  await second.kill();
  await first.leads();
  assert.equal(await first.call("DBSIZE"), 0);
});

test("a leader whose loop is stuck is replaced, though its other threads run", async () => {
  const [first, second] = await pair(...QUICK);
  const makeItLog = () => connect(first.port, "127.0.0.1").on("error", () => {}).end("POST / HTTP/1.1\r\n").unref();
  first.process.stderr.pause();
  try {
    await until("the standby leads", async () => (Array.from({ length: 10 }, makeItLog), (await second.info()).role === "master"));
  } finally {
    first.process.stderr.resume();
  }
  await first.follows(second);
});

test("the fence stops a batch that began before another node's claim was committed", async () => {
  const leader = await Node.start(database, ...PATIENT);
  const commit = await database.begin("UPDATE delayq_shards SET epoch = epoch + 1, leader = 4");
  const reply = outcome(leader.call("ENQUEUE", "q", "x"));
  await waitsFor("transactionid");
  await commit();
  assert.equal(await reply, "Connection is closed.");
  assert.equal(await database.sql("SELECT count(*) FROM delayq_batches"), "0");
});

// Keeps the leader's first trim waiting, after it has begun, until the change is committed.
async function overtakeTrim(leader, change) {
  await database.sql(`CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE TRIGGER hold BEFORE UPDATE OF first_batch ON delayq_shards EXECUTE FUNCTION hold()`);
  const release = await database.begin("DO 'BEGIN PERFORM pg_advisory_xact_lock(1); END'");
  const redis = await dial(leader.port);
  const churn = async () => {
    for (;;) await Promise.all([redis.call("ENQUEUE", "q", "x".repeat(30000)), redis.call("TAKE", "q", "NOACK")]);
  };
  const churned = outcome(churn());
  await waitsFor("advisory", "%first_batch = %");
  await database.sql(change);
  await release();
  redis.disconnect();
  await churned;
}

test("the fence stops a trim, too", async () => {
  const leader = await Node.start(database, ...PATIENT);
  await overtakeTrim(leader, "UPDATE delayq_shards SET epoch = epoch + 1, leader = 4");
  await leader.says("another node has taken over");
  assert.equal(await database.sql("SELECT first_batch, (SELECT min(number) FROM delayq_batches) FROM delayq_shards"), "1|1");
});

test("a batch that is first visible once the claim has been made is replayed", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x");
  await second.follows(first);
  second.signal("SIGSTOP");
  await first.call("ENQUEUE", "q", "x");
  await first.kill();
  await database.sql(`CREATE TABLE hidden AS SELECT * FROM delayq_batches WHERE number = 2;
    DELETE FROM delayq_batches WHERE number = 2;
    UPDATE delayq_shards SET last_batch = 1, last_hash = previous_hash FROM hidden;
    CREATE OR REPLACE FUNCTION overtake() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
      INSERT INTO delayq_batches SELECT * FROM hidden; DROP TABLE hidden;
      UPDATE delayq_shards SET last_batch = 2, last_hash = hash FROM delayq_batches WHERE number = 2; RETURN NULL; END';
    CREATE TRIGGER overtake AFTER UPDATE OF epoch ON delayq_shards EXECUTE FUNCTION overtake()`);
  second.signal("SIGCONT");
  await second.leads();
  assert.equal(await second.call("QLEN", "q"), 2);
  assert.doesNotMatch(second.log, /loading the jobs again/);
});

test("a session that holds the shard's row for ever is ended", async () => {
  const [first, second] = await pair(...QUICK);
  await first.kill();
  const commit = await database.begin("UPDATE delayq_shards SET port = port");
  await second.leads();
  assert.notEqual(await commit(), 0);
});

test("a commit whose wait for the replica is cancelled is not confirmed until it is replicated", async () => {
  const leader = await Node.start(database, ...PATIENT);
  await database.control("standby", "stop");
  const reply = leader.call("ENQUEUE", "q", "x", "ID", "one");
  await database.sql(`SELECT pg_cancel_backend(${await waitsFor("SyncRep")})`);
  await until("it shows", async () => (await database.sql("SELECT count(*) FROM delayq_batches")) === "1");
  await stillWaits(reply);
  await database.control("standby", "start");
  assert.equal(await reply, "one");
});

test("a commit whose answer is lost is found, and confirmed once", async () => {
  const leader = await Node.start(database, ...PATIENT);
  await leader.call("ENQUEUE", "q", "x");
  leader.wire.hold("back");
  const reply = leader.call("ENQUEUE", "q", "x", "ID", "two");
  await until("it is committed", async () => (await database.sql("SELECT last_batch FROM delayq_shards")) === "2");
  await stillWaits(reply);
  leader.wire.reset();
  leader.wire.hold();
  assert.equal(await reply, "two");
  assert.equal(await database.sql("SELECT count(*) FROM delayq_batches"), "2");
});

test("while the database is away nothing is confirmed or piled up, and then service resumes", async () => {
  const leader = await Node.start(database, ...QUICK);
  await leader.call("ENQUEUE", "q", "x", "ID", "kept");
  const worker = outcome(leader.call("BTAKE", "idle"));
  await database.control("primary", "stop");
  const flood = await dial(leader.port);
  const replies = await Promise.all(Array.from({ length: 300 }, () => outcome(flood.call("ENQUEUE", "flood", "x".repeat(100000)))));
  assert.deepEqual(replies.filter((reply) => reply.startsWith("@")), []);
  assert.equal(await worker, "Connection is closed.");
  assert.match(await outcome(leader.call("JOB", "q", "kept")), /^CLUSTERDOWN .*database/);
  assert.ok((await leader.info()).used_memory < 1 << 20);
  await database.control("primary", "start");
  await leader.leads();
  assert.equal((await leader.call("TAKE", "q"))[1], "kept");
});

test("after the database is rewound, the leader stops and a standby loads again", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x", "ID", "kept");
  await first.call("ENQUEUE", "q", "x", "ID", "lost");
  await second.follows(first);
  await database.sql(`UPDATE delayq_shards SET last_batch = 1, last_hash = (SELECT hash FROM delayq_batches WHERE number = 1);
    DELETE FROM delayq_batches WHERE number > 1`);
  assert.equal(await first.exit, 1);
  assert.match(first.log, /lost changes that this node had confirmed/);
  await second.leads();
  assert.match(second.log, /lost or replaced batches/);
  assert.deepEqual((await second.call("PEEK", "q", "COUNT", 9)).map((job) => mapOf(job).id), ["kept"]);
});

test("a node whose claim is lost in a database failover claims again", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x");
  second.signal("SIGSTOP");
  await first.kill();
  await database.control("standby", "stop");
  second.signal("SIGCONT");
  await database.sql(`SELECT pg_cancel_backend(${await waitsFor("SyncRep", CLAIM)})`);
  await waitsFor("SyncRep", BEAT);
  await database.control("primary", "stop");
  await database.control("standby", "start");
  await database.control("promote");
  await second.says("before this node's claim");
  await second.leads();
  assert.equal(await second.call("QLEN", "q"), 1);
});

test("a standby that missed a rewind notices by the hash that the numbers are another log's", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "q", "x", "ID", "lost");
  await second.follows(first);
  second.signal("SIGSTOP");
  await first.kill();
  await database.sql("UPDATE delayq_shards SET last_batch = 0, last_hash = store_id; DELETE FROM delayq_batches");
  await first.restart().leads();
  for (const id of ["a", "b"]) await first.call("ENQUEUE", "q", "x", "ID", id);
  second.signal("SIGCONT");
  await second.says("lost or replaced batches");
  await first.kill();
  await second.leads();
  assert.deepEqual((await second.call("PEEK", "q", "COUNT", 9)).map((job) => mapOf(job).id), ["a", "b"]);
});

test("the log is trimmed as it is compacted, and a standby that is left behind loads again", async () => {
  const [first, second] = await pair(...QUICK);
  await first.call("ENQUEUE", "far", "x", "ID", "kept", "DELAY", "1w");
  await first.call("ENQUEUE", "far", "x", "ID", "gone", "DELAY", "1w");
  await second.follows(first);
  second.signal("SIGSTOP");
  await first.call("CANCEL", "far", "gone");
  const redis = await dial(first.port);
  for (let i = 0; i < 100; i++) await Promise.all([redis.call("ENQUEUE", "q", "x".repeat(30000)), redis.call("TAKE", "q", "NOACK")]);
  redis.disconnect();
  await until("the rows are deleted", async () => (await database.sql("SELECT sum(length(body)) FROM delayq_batches")) < 400000);
  second.signal("SIGCONT");
  await second.says("trimmed batches that this node has not read");
  await first.kill();
  await second.leads();
  assert.deepEqual([await second.call("DBSIZE"), mapOf(await second.call("PEEK", "far")).id], [1, "kept"]);
});

test("time across a takeover is the database's, and its clock going back stops no takeover", async () => {
  const first = await Node.start(database, ...QUICK);
  await first.call("ENQUEUE", "q", "x", "ID", "soon", "DELAY", "50m");
  await first.call("ENQUEUE", "q", "x", "ID", "later", "DELAY", "70m");
  await first.kill();
  await database.sql("UPDATE delayq_shards SET heartbeat = heartbeat - interval '1h', expires = expires - interval '1h'");
  await first.restart().leads();
  assert.deepEqual((await first.call("TAKE", "q", "COUNT", 9, "NOACK")).map(([, id]) => id), ["soon"]);

  await first.kill();
  await database.sql("UPDATE delayq_shards SET heartbeat = heartbeat + interval '1h', expires = expires + interval '1h'");
  await first.restart().leads();
  assert.equal(Math.round(mapOf(await first.call("JOB", "q", "later")).remaining / 120000), 5);
});

test("a payload that is larger than a page goes through", async () => {
  const [first, second] = await pair(...QUICK, "--max-payload", "32mb");
  await first.call("ENQUEUE", "q", "x".repeat(20 << 20));
  await first.call("ENQUEUE", "q", "y");
  await first.kill();
  await second.leads();
  assert.equal((await second.call("TAKE", "q"))[2].length, 20 << 20);
  assert.equal((await second.call("TAKE", "q"))[2], "y");
});

test("the database can be reached over TLS, and its silence is still noticed", async () => {
  const [key, certificate] = ["key", "crt"].map((ending) => `${database.env.CLUSTER_DIR}/db/tls.${ending}`);
  await run("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-keyout", key, "-out", certificate]);
  await run("chown", [`--reference=${database.env.CLUSTER_DIR}/db`, key, certificate]);
  for (const change of [`ssl_key_file = '${key}'`, `ssl_cert_file = '${certificate}'`, "ssl = on"]) await configure(`SET ${change}`);
  try {
    await until("it speaks TLS", async () => (await database.sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")) === "t");
    const [first, second] = await pair(...QUICK);
    assert.equal(await database.sql("SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'delayq'"), "t");
    await first.call("ENQUEUE", "q", "x".repeat(1 << 20));
    first.wire.hold("back");
    await first.says("did not answer in time");
    await second.leads();
    first.wire.hold();
    assert.equal((await second.call("TAKE", "q"))[2].length, 1 << 20);
  } finally {
    await configure("RESET ssl");
  }
});

test("a damaged or missing batch is refused", async () => {
  const node = await Node.start(database, ...QUICK);
  for (let i = 0; i < 3; i++) await node.call("ENQUEUE", "q", "x");
  await node.kill();
  await database.sql("DELETE FROM delayq_batches WHERE number = 3");
  assert.match(await refusal(), /batch 3 of shard 0 is missing or damaged/);
  await database.sql("UPDATE delayq_batches SET body = set_byte(body, 3, 99) WHERE number = 2");
  assert.match(await refusal(), /batch 2 of shard 0 is missing or damaged/);
});

test("without synchronous replication it neither starts nor confirms, unless that is waived", async () => {
  const leader = await Node.start(database, ...PATIENT);
  try {
    await configure("SET synchronous_standby_names = ''");
    assert.match(await refusal(), /no synchronous replication.*postgres-require-sync no/);
    const reply = leader.call("ENQUEUE", "q", "x", "ID", "one");
    await leader.says("no synchronous replication");
    await stillWaits(reply);
    await configure("RESET synchronous_standby_names");
    assert.equal(await reply, "one");

    leader.signal("SIGTERM");
    await configure("SET synchronous_standby_names = ''");
    const daring = await Node.start(database, "--postgres-require-sync", "no");
    assert.equal((await daring.call("TAKE", "q"))[1], "one");
  } finally {
    await configure("RESET synchronous_standby_names");
  }
});

for (const [what, ...flags] of [["a superuser"], ["a plain role", "user=plain password=x"]]) {
  test(`a batch that waits when synchronous_standby_names is emptied is not confirmed to ${what}`, async () => {
    await database.sql("DROP ROLE IF EXISTS plain; CREATE ROLE plain LOGIN PASSWORD 'x'; GRANT CREATE ON SCHEMA public TO plain");
    const leader = await Node.start({ ports: database.ports, conninfo: `${database.conninfo} ${flags}` }, ...PATIENT);
    await database.control("standby", "stop");
    const reply = leader.call("ENQUEUE", "q", "x", "ID", "one");
    await waitsFor("SyncRep");
    try {
      await configure("SET synchronous_standby_names = ''");
      await until("it shows", async () => (await database.sql("SELECT count(*) FROM delayq_batches")) === "1");
      await stillWaits(reply);
      await leader.says("no synchronous replication");
    } finally {
      await configure("RESET synchronous_standby_names");
    }
    await stillWaits(reply);
    await database.control("standby", "start");
    assert.equal(await reply, "one");
    assert.equal(await database.sql("SELECT count(*) FROM delayq_batches"), "1");
    await database.sql("REVOKE CREATE ON SCHEMA public FROM plain");
  });
}

test("a reload of the database's settings is no trouble", async () => {
  const leader = await Node.start(database, ...PATIENT);
  await database.sql("SELECT pg_reload_conf()");
  for (let i = 0; i < 3; i++) await leader.call("ENQUEUE", "q", "x");
  assert.equal(await database.sql("SELECT count(*) FROM delayq_batches"), "3");
  assert.doesNotMatch(leader.log, /waiting for/);
});

test("a standby says why it does not take over without synchronous replication", async () => {
  const [first, second] = await pair("--failover-timeout", "6s");
  try {
    await configure("SET synchronous_standby_names = ''");
    await first.kill();
    await second.says("so no node may take over");
    assert.equal(await database.sql("SELECT epoch FROM delayq_shards"), "1");
  } finally {
    await configure("RESET synchronous_standby_names");
  }
  await second.leads();
});

test("another number of shards, or newer tables, are refused", async () => {
  await Node.start(database, "--shard", "1/2");
  assert.match(await refusal("--shard", "1/3"), /holds 2 shards, and this node was told of 3/);
  assert.match(await refusal(), /holds 2 shards/);
  await database.sql("UPDATE delayq_store SET version = 3");
  assert.match(await refusal("--shard", "0/2"), /version 3/);
});

test("the password is never shown, however it is mistyped", async () => {
  const [port] = database.ports;
  assert.match(await refusal("--postgres", `${database.conninfo}-secret`), /^(?![^]*secret)[^]*authentication failed/);
  for (const login of ["se@cret", "se/cret", "se%cret"]) {
    assert.match(await refusal("--postgres", `postgresql://delayq:${login}@127.0.0.1:${port}/postgres`), /^(?![^]*cret)[^]*percent-encode/);
  }
  assert.match(await refusal("--postgres", `host=127.0.0.1 port=${port} password=se cret`), /^(?![^]*cret)[^]*single quotes/);
  for (const slip of ["dbname= password=secret", "user= password=secret", "sslmode=disable;Password=secret"]) {
    assert.match(await refusal("--postgres", `${database.conninfo} ${slip}`), /^(?![^]*secret)[^]*inside another value/);
  }
  const node = await Node.start(database);
  assert.doesNotMatch(`${node.log} ${await node.call("CONFIG", "GET", "*")} ${await node.call("INFO")}`, RegExp(database.password));
});

test("a node that starts before its database waits for it, and can be stopped meanwhile", async () => {
  await database.control("primary", "stop");
  const [early, impatient] = [await Node.spawn(database), await Node.spawn(database)];
  await Promise.all([early.says("waiting for PostgreSQL"), impatient.says("waiting for PostgreSQL")]);
  assert.match(await outcome(early.call("PING")), /^LOADING/);
  impatient.signal("SIGTERM");
  assert.equal(await impatient.exit, 0);
  await database.control("primary", "start");
  await early.leads();
});

test("two nodes that announce one address say so", async () => {
  for (const node of await pair("--announce", "jobs.invalid:7000")) await node.says("another node also announces jobs.invalid port 7000");
});

test("a node that starts while the database has no connection to spare waits for one", async () => {
  await database.sql("CREATE ROLE late LOGIN PASSWORD 'x' CONNECTION LIMIT 0; GRANT CREATE ON SCHEMA public TO late");
  const node = await Node.spawn({ ports: database.ports, conninfo: `${database.conninfo} user=late password=x` });
  await node.says("too many connections");
  await stillWaits(node.exit);
  await database.sql("ALTER ROLE late CONNECTION LIMIT 2");
  await node.leads();
  assert.match(await refusal("--postgres", `${database.conninfo} dbname=none`), /"none" does not exist/);
});

test("a node whose second connection is refused says why", async () => {
  await database.sql("CREATE ROLE scarce LOGIN PASSWORD 'x' CONNECTION LIMIT 1; GRANT CREATE ON SCHEMA public TO scarce");
  const node = await Node.start({ ports: database.ports, conninfo: `${database.conninfo} user=scarce password=x` });
  await node.says('too many connections for role "scarce"');
  await database.sql("ALTER ROLE scarce CONNECTION LIMIT 2");
  await node.says("the nodes are listed again");
});

test("while the database's standby is down, each node names that", async () => {
  const nodes = await pair(...QUICK);
  await database.control("standby", "stop");
  for (const node of nodes) await node.says("is a synchronous standby of");
  for (const node of nodes) await until("it is unhealthy", async () => /^503/.test(await health(node)), 10);
  await database.control("standby", "start");
  for (const node of nodes) await until("it is healthy", async () => (await health(node)) === "200 ok\n");
});

test("a commit that waits for the database's standby is reported long before the leadership ends", async () => {
  const [first, second] = await pair("--failover-timeout", "1m");
  await until("the standby is healthy", async () => (await first.call("ENQUEUE", "q", "x"), (await health(second)) === "200 ok\n"));
  await database.control("standby", "stop");
  const reply = first.call("ENQUEUE", "q", "x", "ID", "one");
  for (const node of [first, second]) {
    await until("it is unhealthy", async () => (await health(node)) === "503 the database waits for a synchronous standby\n", 30);
    await node.says("waits for a synchronous standby");
    assert.match(await (await fetch(`${node.site}/metrics`)).text(), /^delayq_log_stalled 1$/m);
  }
  await database.control("standby", "start");
  assert.equal(await reply, "one");
  for (const node of [first, second]) await until("it is healthy", async () => (await health(node)) === "200 ok\n");
});

test("a data directory that is not used is pointed out", async () => {
  await (await Node.start(database, "--dir", "tests")).says("any jobs in tests are not used");
});
