// Where the server is, and how to log in: makes ioredis clients that are aimed at a queue's leader.
//
// Left to itself, ioredis sends a command again when its reply is lost, which would double a job.
// So each client made here lasts for one connection, and connection.js decides what to repeat.
import { readFile } from "node:fs/promises";
import { Command, Redis } from "ioredis";
import { milliseconds, refuse } from "./words.js";

/** @import { Cluster, RedisOptions } from "ioredis" */
/** @import { ConnectionOptions } from "../types/index.js" */
/** @typedef {{ host?: string, port?: number, path?: string }} Address */

export const CONNECTION_OPTIONS = ["connection", "password", "passwordFile", "replyTimeout", "retryFor", "codec"];

const DEFAULT_PORT = 7479;
const SINGLE_USE = /** @type {const} */ ({
  lazyConnect: true, retryStrategy: null, sentinelRetryStrategy: () => null, reconnectOnError: null,
  failoverDetector: false, enableOfflineQueue: true, enableReadyCheck: false,
  enableAutoPipelining: false, commandTimeout: undefined, socketTimeout: undefined,
  protocol: 2, replyMapping: "legacy", stringNumbers: false, maintNotifications: "disabled", disconnectTimeout: 2000,
});

/** @type {(text: string) => Address} */
function parseAddress(text) {
  const [, bracketed, host, port = DEFAULT_PORT] = /^(?:\[(.+)\]|([^\s/:]+))(?::(\d{1,5}))?$/.exec(text.trim()) ?? [];
  // The URL is not quoted, as a mistyped one may have its password anywhere.
  if (!(bracketed ?? host) || Number(port) > 65535) throw new TypeError("the URL needs addresses of the form host:port");
  return { host: bracketed ?? host, port: Number(port) };
}

/** @type {(url: string, hasPassword: boolean) => { addresses: Address[], settings: RedisOptions }} */
function parseUrl(url, hasPassword) {
  // Each address may repeat the scheme and the login.
  const [head, ...others] = url.trim().split(",");
  const start = /^\w+:\/\/.*@/.exec(head)?.[0] ?? "";
  const joined = [head, ...others.map((other) => (start && other.trim().startsWith(start) ? other.trim().slice(start.length) : other))].join();
  const [, given, login = "", place] = /^(?:(\w+):\/\/)?(?:(.*)@)?(.*)$/s.exec(joined) ?? [];
  const scheme = given?.toLowerCase() ?? (place.startsWith("/") ? "unix" : "redis");
  if (!["redis", "rediss", "unix"].includes(scheme)) refuse("the URL's scheme", "redis, rediss or unix", given);
  if (/%(?![0-9a-f]{2})/i.test(login)) throw new TypeError("a % in the URL's password must be written %25");

  const [first, ...rest] = login.split(":").map(decodeURIComponent);
  const [username, password] = rest.length || hasPassword ? [first, rest.join(":")] : ["", first];
  const places = place.split(",").map((address) => address.trim().replace(new RegExp(`^${scheme}://|/0?$`, "gi"), ""));
  if (scheme !== "unix" && /\/\d+$/.test(places.join())) throw new TypeError("delayq has no numbered databases, so leave the /N off the URL");
  return {
    addresses: scheme === "unix" ? [{ path: place }] : places.map(parseAddress),
    settings: { username, password, tls: scheme === "rediss" ? {} : undefined },
  };
}

/** @type {(path: string) => Promise<string>} */
async function readPassword(path) {
  const password = (await readFile(path, "utf8")).replace(/^\uFEFF/, "").split(/[\r\n]/, 1)[0];
  if (!password) throw new Error(`the first line of ${path} has no password`);
  return password;
}

/**
 * Asks the cluster anew, since the user's client learns of a takeover only by using it.
 * @type {(cluster: Cluster, queue: string, login: RedisOptions) => Promise<Redis>}
 */
async function leaderIn(cluster, queue, login) {
  const finder = cluster.duplicate([], {
    lazyConnect: true, clusterRetryStrategy: null, enableReadyCheck: false,
    redisOptions: { ...cluster.options.redisOptions, ...login, disconnectTimeout: 0 },
  });
  /** @type {unknown} */
  let cause;
  finder.on("error", () => {}).on("node error", (error) => (cause = error));
  try {
    await finder.connect().catch((error) => Promise.reject(cause ?? error));
    const address = finder.slots[Number(new Command("get", [queue]).getSlot())]?.[0];
    const leader = finder.nodes().find(({ options }) => `${options.host}:${options.port}` === address);
    if (!leader) throw new Error("no node leads at the moment");
    return leader.duplicate(SINGLE_USE);
  } finally {
    finder.disconnect();
  }
}

export class Endpoint {
  /** @type {Redis | Cluster | undefined} */
  #client;
  /** @type {RedisOptions} */
  #settings = {};
  /** @type {Address[]} */
  #addresses = [{}];
  #turn = 0;
  /** @type {Address} */
  #address;
  #password;
  #queue;

  /**
   * @param {string} queue
   * @param {ConnectionOptions} options
   */
  constructor(queue, { connection, password, passwordFile, replyTimeout, retryFor }) {
    connection ??= process.env.DELAYQ_URL || "127.0.0.1";
    if (typeof connection === "string") {
      ({ addresses: this.#addresses, settings: this.#settings } = parseUrl(connection, Boolean(password ?? passwordFile)));
    } else if (typeof connection.duplicate === "function" && "isCluster" in connection) {
      this.#client = connection;
    } else {
      throw new TypeError("connection must be a URL or an ioredis client, such as new Redis(options)");
    }
    if (password && passwordFile) throw new TypeError("give password or passwordFile, not both");

    this.#queue = queue;
    this.#address = this.#addresses[0];
    this.#password = passwordFile ? () => readPassword(passwordFile) : password;
    const several = this.#addresses.length > 1 || this.#client?.isCluster || this.#sentinelOptions();
    this.replyTimeoutMs = milliseconds(replyTimeout ?? (several ? "5s" : "30s"), "replyTimeout");
    this.retryForMs = milliseconds(retryFor ?? "30s", "retryFor");
  }

  #sentinelOptions() {
    const options = /** @type {RedisOptions | undefined} */ (this.#client?.options);
    return options?.sentinels ? options : undefined;
  }

  /**
   * A client that is not yet connected, and a function to call if its node turns out not to serve.
   * @returns {Promise<{ redis: Redis, leave: (reply?: string) => void }>}
   */
  async open() {
    const password = typeof this.#password === "function" ? await this.#password() : this.#password;
    const address = this.#address;
    const redis = await this.#clientFor(address, password ? { password } : {});
    return { redis, leave: (reply) => this.#leave(address, reply) };
  }

  /** @type {(address: Address, login: { password?: string }) => Redis | Promise<Redis>} */
  #clientFor(address, login) {
    if (this.#client?.isCluster) return leaderIn(/** @type {Cluster} */ (this.#client), this.#queue, login);

    const client = /** @type {Redis | undefined} */ (this.#client);
    const sentinels = this.#sentinelOptions();
    const settings = { ...SINGLE_USE, ...login };
    if (!client) return new Redis({ ...this.#settings, ...address, ...settings });
    if (!sentinels) return client.duplicate({ ...address, ...settings });
    return client.duplicate({
      ...settings,
      sentinelCommandTimeout: sentinels.sentinelCommandTimeout ?? 2000,
      sentinelUsername: sentinels.sentinelUsername ?? sentinels.username,
      sentinelPassword: login.password ?? sentinels.sentinelPassword ?? sentinels.password,
    });
  }

  /** @type {(address: Address, reply?: string) => void} */
  #leave(address, reply = "") {
    const [, host, port] = /^MOVED \d+ \[?(.+?)\]?:(\d+)$/.exec(reply) ?? [];
    if (host) this.#address = { host, port: Number(port), path: undefined };
    else if (address === this.#address) this.#address = this.#addresses[++this.#turn % this.#addresses.length];
  }
}
