// Servers for the library's tests, and a proxy that loses replies.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { Queue, Worker } from "../../client-lib/node/src/index.js";
import { startServer } from "../../client-lib/node/src/testing.js";
import { BUILD, freePorts, until } from "../cluster/rig.js";

export * from "../../client-lib/node/src/index.js";
export { startServer, until };
export const START = new Date("2027-01-01T00:00:00Z");
export const after = (ms) => new Date(+START + ms);

process.env.DELAYQ_SERVER = `${BUILD}/delayq-server`;

/** A server on the test clock, with a queue "q" and a maker of workers that keep their errors. */
export async function onTestClock(t) {
  const server = await startServer({ at: START });
  return { server, ...clientsOf(t, { connection: server.url }, () => server.stop()) };
}

export function clientsOf(t, options, stopServer = () => {}) {
  const queue = new Queue("q", options);
  const errors = [];
  const workers = [];
  const worker = (handler, more, queues = queue) => {
    workers.push(new Worker(queues, handler, { ...options, onError: (error) => errors.push(error), ...more }));
    return workers.at(-1);
  };
  t.after(async () => {
    await Promise.all(workers.map((each) => each.stop({ grace: 0 })));
    await queue.close();
    await stopServer();
  });
  return { queue, errors, worker };
}

export function scratch(t) {
  const directory = mkdtempSync(`${tmpdir()}/delayq-node-`);
  t.after(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  return directory;
}

/** A server on the real clock and a port, which can be killed and started again. */
export async function onRealClock(t, flags = [], options = {}) {
  const [port] = await freePorts(1);
  let child;
  const server = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start(...more) {
      let log = "";
      child = spawn(process.env.DELAYQ_SERVER, ["--port", port, "--dir", `${directory}/data`, "--segment-size", "256kb", ...more]);
      child.stderr.on("data", (text) => (log += text));
      await until("the server is ready", () => log.includes(": ready, ") || Promise.reject(log));
    },
    kill: () => child.kill("SIGKILL") && once(child, "close"),
  };
  const clients = clientsOf(t, { connection: server.url, ...options }, server.kill);
  const directory = scratch(t);
  await server.start(...flags);
  return { server, ...clients };
}

/**
 * Passes bytes to the server. After `loseReplyTo(word)`, the next request that has the word is cut off
 * unanswered, or with `staysOn` just gets no reply. Each of `refusals` is the error for one ENQUEUE, which the server never sees.
 */
export async function proxyTo(t, port) {
  const proxy = { sent: "", sockets: [], refuses: false, staysOn: false, refusals: [], loseReplyTo: (word) => (doomed = word) };
  let doomed;
  const listener = createServer((near) => {
    if (proxy.refuses) return near.destroy();
    const far = connect(port, "127.0.0.1");
    let losing = false;
    proxy.sockets.push(near);
    near.on("data", (bytes) => {
      proxy.sent += bytes;
      if (proxy.refusals.length && bytes.includes("ENQUEUE")) return near.write(`-${proxy.refusals.shift()}\r\n`);
      if (doomed && bytes.includes(doomed)) [losing, doomed] = [true, undefined];
      far.write(bytes);
    });
    far.on("data", (bytes) => (losing ? proxy.staysOn || near.destroy() : near.write(bytes)));
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => {}).on("close", () => near.destroy());
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  t.after(() => (listener.close(), proxy.sockets.forEach((socket) => socket.destroy())));
  proxy.url = `redis://127.0.0.1:${listener.address().port}`;
  proxy.count = (word) => proxy.sent.split(`\r\n${word}\r\n`).length - 1;
  return proxy;
}

/** A promise with its resolver as `open`. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
