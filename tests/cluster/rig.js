// A real PostgreSQL with a synchronous standby, and nodes whose way to it can be cut.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import Redis from "ioredis";

export const BUILD = process.env.BUILD ?? "build";
export const run = async (program, words, options) => (await promisify(execFile)(program, words, options)).stdout.trim();

const given = new Set();

// From below the kernel's own choices, so that nothing takes one while its server is down.
export async function freePorts(count) {
  for (;;) {
    const first = 10000 + Math.floor(Math.random() * 22000);
    const ports = Array.from({ length: count }, (_, i) => first + i);
    const free = await Promise.all(ports.map((port) => new Promise((resolve) => {
      const probe = createServer().on("error", () => resolve(false));
      probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(!given.has(port))));
    })));
    if (!free.every(Boolean)) continue;
    ports.forEach((port) => given.add(port));
    return ports;
  }
}

/** The first value of `attempt` that is true and throws nothing. */
export async function until(what, attempt, seconds = 60) {
  let last;
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
    try {
      if ((last = await attempt())) return last;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`in ${seconds} s it never came true that ${what}: ${last}`);
}

export class Database {
  static async up() {
    const database = new Database();
    database.ports = await freePorts(2);
    database.env = { ...process.env, CLUSTER_DIR: mkdtempSync(`${tmpdir()}/delayq-test-`), CLUSTER_PORT: database.ports[0] };
    await database.control("up", "0");
    database.conninfo = await database.control("conninfo");
    database.password = /password=(.*)/.exec(database.conninfo)[1];
    return database;
  }

  control = (...words) => run("scripts/cluster", words, { env: this.env });

  psqlWords = () => ["-XqAt", "-v", "ON_ERROR_STOP=1", `${this.conninfo} target_session_attrs=read-write`];

  sql = (text) => run("psql", [...this.psqlWords(), "-c", text]);

  /** Runs the statement in a transaction, which stays open until the function that it gives is called. */
  async begin(text) {
    const session = spawn("psql", this.psqlWords());
    const ended = once(session, "exit");
    session.stdin.on("error", () => {}).write(`BEGIN; ${text}; SELECT 1;\n`);
    await once(session.stdout, "data");
    return async () => (session.stdin.end("COMMIT;\n"), (await ended)[0]);
  }

  wipe = () => this.sql("DROP TABLE IF EXISTS delayq_store, delayq_shards, delayq_batches, delayq_nodes");
}

/** Passes a node's bytes to the database and back, or holds them as a broken network would. */
class Wire {
  sockets = new Map();
  held = [];

  constructor(ports, targets) {
    this.servers = ports.map((port, i) => createServer({ noDelay: true }, (near) => {
      const far = connect({ port: targets[i], host: "127.0.0.1", noDelay: true });
      this.join(near, far, "out");
      this.join(far, near, "back");
    }).listen(port, "127.0.0.1"));
  }

  join(from, to, way) {
    this.sockets.set(from, way);
    from.on("data", (bytes) => to.write(bytes)).on("error", () => {});
    from.on("close", () => (this.sockets.delete(from), to.end(), to.resume()));
    if (this.held.includes(way)) from.pause();
  }

  hold(...ways) {
    this.held = ways;
    for (const [socket, way] of this.sockets) ways.includes(way) ? socket.pause() : socket.resume();
  }

  reset() {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  close() {
    this.reset();
    this.servers.forEach((server) => server.close());
  }
}

/** A connection that neither reconnects nor sends anything twice. */
export async function dial(port, timeout = 60000) {
  const redis = new Redis({
    port, host: "127.0.0.1", protocol: 2, lazyConnect: true, enableReadyCheck: false, disableClientInfo: true,
    retryStrategy: null, maxRetriesPerRequest: 0, commandTimeout: timeout, disconnectTimeout: 0,
  }).on("error", () => {});
  await redis.connect();
  return redis;
}

export const mapOf = (list) => list && Object.fromEntries(list.flatMap((name, i) => (i % 2 ? [] : [[name, list[i + 1]]])));

export class Node {
  static all = new Set();
  log = "";

  static program = `${BUILD}/delayq-server`;
  program = this.constructor.program;

  static async spawn(database, ...flags) {
    const node = new this();
    const [port, httpPort, ...ways] = await freePorts(4);
    Object.assign(node, { port, site: `http://127.0.0.1:${httpPort}`, wire: new Wire(ways, database.ports) });
    node.words = ["--port", port, "--http-port", httpPort, "--segment-size", "64kb", "--postgres", `${database.conninfo} port=${ways}`, ...flags];
    Node.all.add(node);
    return node.restart();
  }

  static async start(database, ...flags) {
    const node = await this.spawn(database, ...flags);
    await node.says(": ready, ");
    return node;
  }

  /** Stops them all, and gives the logs of those that crashed or that a sanitizer faulted. */
  static async stopAll() {
    const nodes = [...Node.all];
    Node.all.clear();
    await Promise.all(nodes.map((node) => (node.signal("SIGCONT"), node.signal("SIGTERM"), node.exit)));
    nodes.forEach((node) => node.wire.close());
    const findings = nodes.map((node) => node.log).filter((log) => /Sanitizer|runtime error|assertion failed|crashed with/.test(log));
    // A test that has failed already is reported with its own error alone.
    findings.forEach((log) => console.error(log));
    return findings;
  }

  restart() {
    this.process = spawn(this.program, this.words);
    this.process.stderr.on("data", (text) => (this.log += text));
    this.exit = once(this.process, "close").then(([code, signal]) => {
      if (signal && signal !== "SIGKILL" && signal !== "SIGTERM") this.log += `crashed with ${signal}\n`;
      return code;
    });
    return this;
  }

  signal = (name) => this.process.kill(name);

  kill = () => (this.signal("SIGKILL"), this.exit);

  says = (text) => until(`the node said "${text}"`, () => this.log.includes(text) || Promise.reject(this.log));

  async call(...words) {
    const redis = await dial(this.port, this.patience);
    return redis.call(...words).finally(() => redis.disconnect());
  }

  info = async () => Object.fromEntries((await this.call("INFO")).split("\r\n").map((line) => line.split(":")));

  leads = () => until("the node leads", async () => (await this.info()).role === "master");

  follows = (leader) => until("the node follows", async () => {
    const [info, theirs] = [await this.info(), await leader.info()];
    return info.loading === "0" && info.master_port === `${leader.port}` && info.master_link_status === "up" &&
      info.master_repl_offset === theirs.master_repl_offset && info.standby_lag_batches === "0";
  });
}
