// What a scenario plays with: a directory, a server or two nodes, and workers of one kind.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { BUILD, Node, freePorts, mapOf, until } from "../cluster/rig.js";

const PYTHON_WORKER = resolve("tests/workers/worker.py");
const NEWEST_PYTHON = resolve("build/python-tools/bin/python3");

export const KINDS = {
  c: [resolve(BUILD, "tests/workers/worker")],
  command: [resolve("tests/workers/worker.sh")],
  threads: ["/usr/bin/python3", PYTHON_WORKER, "threads"],
  asyncio: ["/usr/bin/python3", PYTHON_WORKER, "asyncio"],
  "threads-newest": [NEWEST_PYTHON, PYTHON_WORKER, "threads"],
  "asyncio-newest": [NEWEST_PYTHON, PYTHON_WORKER, "asyncio"],
  node: [process.execPath, resolve("tests/workers/worker.js")],
};

const ENVIRONMENT = { ...process.env, DELAYQ: resolve(BUILD, "delayq"), PYTHONPATH: resolve("client-lib/python/src") };

export const eventually = (what, attempt) => until(what, attempt, 30);

class Worker {
  complaints = "";

  constructor([program, ...words], directory) {
    this.process = spawn(program, words, { cwd: directory, env: ENVIRONMENT, stdio: ["ignore", "ignore", "pipe"] });
    this.process.stderr.on("data", (text) => (this.complaints += text));
    this.exit = once(this.process, "exit");
  }

  signal = (name) => this.process.kill(name);

  kill = () => (this.signal("SIGKILL"), this.exit);

  isRunning = () => this.process.exitCode === null && this.process.signalCode === null;

  async exitsCleanly() {
    await eventually("the worker exits", () => !this.isRunning());
    assert.deepEqual(await this.exit, [0, null]);
  }
}

export class Rig {
  directory = mkdtempSync(`${tmpdir()}/delayq-test-`);
  discovery = "single";
  nodes = [];
  workers = [];

  constructor(kind) {
    this.kind = kind;
    this.write("events", "");
    this.write("password", "first\n");
    this.writeUsers("first");
  }

  write(name, text) {
    writeFileSync(`${this.directory}/new`, text);
    renameSync(`${this.directory}/new`, `${this.directory}/${name}`);
  }

  writeUsers(...passwords) {
    const rules = passwords.map((password) => `>${password}`).join(" ");
    this.write("users", `user default on nopass ~* +@all\nuser worker on ${rules} ~jobs +@consume\n`);
  }

  /** The server accepts only these from now on. Connections that are logged in stay so. */
  accept = (...passwords) => (this.writeUsers(...passwords), this.call("ACL", "LOAD"));

  async startServer() {
    const [port] = await freePorts(1);
    const words = ["--port", port, "--dir", `${this.directory}/data`, "--segment-size", "64kb", "--aclfile", `${this.directory}/users`];
    this.server = Object.assign(new Node(), { port, words });
    this.nodes.push(this.server);
    await this.restartServer();
  }

  async restartServer() {
    this.server.log = "";
    await this.server.restart().says(": ready, ");
  }

  /** A leader, which becomes `server`, and a standby, on a database of their own. */
  async startNodes(postgres, discovery) {
    const name = this.directory.split("-").pop();
    await postgres.sql(`CREATE DATABASE "${name}"`);
    const database = { ports: postgres.ports, conninfo: `${postgres.conninfo} dbname=${name}` };
    const flags = ["--discovery", discovery, "--aclfile", `${this.directory}/users`];
    this.discovery = discovery;
    this.nodes.push((this.server = await Node.start(database, ...flags)));
    this.nodes.push((this.standby = await Node.start(database, ...flags)));
    await this.standby.follows(this.server);
  }

  startWorker(leaseMs) {
    const addresses = this.nodes.map((node) => `127.0.0.1:${node.port}`).join();
    const worker = new Worker([...KINDS[this.kind], this.discovery, addresses, leaseMs], this.directory);
    this.workers.push(worker);
    return worker;
  }

  call = (...words) => this.server.call(...words);

  job = async (id) => mapOf(await this.call("JOB", "jobs", id));

  outcomes = async (id) => (await this.call("HISTORY", "jobs", id)).map((entry) => mapOf(entry).outcome).reverse();

  /** Its handler will run until `letEnd`. */
  add = (id, payload = id) => this.call("ENQUEUE", "jobs", JSON.stringify(payload), "ID", id, "KEEP", "1h", "BACKOFF", "1ms", "ATTEMPTS", 2);

  letEnd = (id) => this.write(`${id}.go`, "");

  /** What handlers have recorded of the job, such as "start 1". */
  events = (id) => readFileSync(`${this.directory}/events`, "utf8").split("\n").map((line) => line.split(" "))
    .filter((words) => words[1] === id).map(([event, , attempt]) => `${event} ${attempt}`);

  sees = (id, event) => eventually(`job ${id} has the event "${event}"`, () => this.events(id).includes(event));

  reaches = (id, state) => eventually(`job ${id} is ${state}`, async () => (await this.job(id)).state === state);

  hasWaiter = () => eventually("a worker waits", async () => mapOf(await this.call("QSTAT", "jobs")).waiters > 0);

  report = () => [
    `events:\n${readFileSync(`${this.directory}/events`, "utf8")}`,
    ...this.workers.map((worker) => `a worker said:\n${worker.complaints.slice(-1500)}`),
  ].join("\n");

  async close() {
    await Promise.all([...this.workers, ...this.nodes].map((each) => each.kill()));
    this.nodes.forEach((node) => node.wire?.close());
    rmSync(this.directory, { recursive: true });
  }
}
