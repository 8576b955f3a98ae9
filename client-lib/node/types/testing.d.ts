import type { Duration, Time } from "./index.js";

export interface ServerOptions {
  /** Where its clock stands at first. By default, now. */
  at?: Time;
  /** By default $DELAYQ_SERVER, or else delayq-server from the PATH. */
  program?: string;
  /** More of the server's flags, such as ["--max-payload", "1kb"]. */
  flags?: string[];
}

export interface TestServer {
  /** For `connection`. */
  readonly url: string;
  /** Lets time pass, and gives the new time. */
  advance(duration: Duration): Promise<Date>;
  /** Ends the server, and removes its data. */
  stop(): Promise<void>;
}

/** Starts an empty server whose time stands still. It is stopped when this process exits. */
export function startServer(options?: ServerOptions): Promise<TestServer>;
