// A throwaway server on the test clock, for the tests of programs that use delayq.
import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Connection } from "./connection.js";
import { Endpoint } from "./endpoint.js";
import { checkNames, duration, time } from "./words.js";

/** @import * as api from "../types/testing.js" */
/** @import { Socket } from "node:net" */

/** @type {Set<() => void>} */
const cleanUps = new Set();
process.on("exit", () => cleanUps.forEach((cleanUp) => cleanUp()));

/** @type {typeof api.startServer} */
export async function startServer(options = {}) {
  checkNames(options, ["at", "program", "flags"]);
  const { at = new Date(), program = process.env.DELAYQ_SERVER || "delayq-server", flags = [] } = options;
  const clock = time(at, "at");
  const directory = await mkdtemp(join(tmpdir(), "delayq-"));
  const socket = join(directory, "socket");
  const server = spawn(program, [
    "--port", "0", "--unixsocket", socket, "--dir", join(directory, "data"), "--appendfsync", "no",
    "--segment-size", "1mb", "--test-clock", clock, ...flags, "--loglevel", "notice",
  ], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = new Promise((resolve) => server.on("close", resolve));
  const cleanUp = () => {
    cleanUps.delete(cleanUp);
    server.kill("SIGKILL");
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  };
  cleanUps.add(cleanUp);

  await new Promise((resolve, reject) => {
    let log = "";
    server.stderr.on("data", function listen(text) {
      if ((log += text).includes(": ready, ")) resolve(server.stderr.off("data", listen).resume());
    });
    server.on("error", (cause) => reject(new Error(`cannot run ${program}: install it, or set DELAYQ_SERVER`, { cause })));
    ended.then(() => reject(new Error(`${program} did not start: ${log.trim()}`)));
  }).catch((error) => {
    cleanUp();
    throw error;
  });
  server.unref();
  /** @type {Socket} */ (server.stderr).unref();

  const url = `unix://${socket}`;
  const connection = new Connection(new Endpoint("", { connection: url }));
  return {
    url,
    advance: async (span) => new Date(await connection.once(["CLOCK", "ADVANCE", duration(span, "the duration")])),
    async stop() {
      connection.close();
      server.ref();
      /** @type {Socket} */ (server.stderr).ref();
      cleanUp();
      await ended;
    },
  };
}
