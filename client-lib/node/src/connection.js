// One connection to a queue's leader, made again when it is lost. A request that may have
// happened is repeated only if its caller says that this is safe.
import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, OutcomeUnknown, ServerError } from "./errors.js";

/** @import { Redis } from "ioredis" */
/** @import { Endpoint } from "./endpoint.js" */
/** @import { Word } from "./words.js" */
/** @typedef {Word[] | { transaction: Word[][] }} Request */

const TICK_MS = 100;
const NOT_SERVING = /^(LOADING|MOVED|READONLY|CLUSTERDOWN) /;
const LOGIN_REFUSED = /^(WRONGPASS|NOAUTH|DENIED) /;

/** @type {(failures: number) => number} */
export const backoffMs = (failures) => Math.min(500, 5 * 2 ** failures) * (0.5 + Math.random() / 2);

/** @type {(error: unknown) => boolean} */
export const isPassing = (error) => error instanceof ConnectionError || error instanceof OutcomeUnknown;

/** @type {(error: unknown) => boolean} */
export const isLoginRefusal = (error) => error instanceof ServerError && LOGIN_REFUSED.test(error.message);

/**
 * Encoders such as MessagePack's give a Uint8Array, which ioredis would send as "1,2,3".
 * @type {(word: Word) => string | number | Buffer}
 */
const sendable = (word) =>
  typeof word !== "object" || !(word instanceof Uint8Array) ? word : Buffer.from(word.buffer, word.byteOffset, word.byteLength);

/** One socket's life. */
class Session {
  /** @type {Error | undefined} */
  cause;
  ended = false;
  #pending = 0;
  #allowedMs = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #watchdog;

  /** @param {Awaited<ReturnType<Endpoint["open"]>>} opened */
  constructor({ redis, leave }) {
    this.redis = redis.on("error", (error) => (this.cause ??= error));
    this.leave = leave;
  }

  get isOpen() {
    return !this.ended && this.redis.status === "ready" && this.redis.stream.writable;
  }

  /** Sends nothing more. Replies that the server already owes still arrive. */
  end() {
    if (!this.ended && this.redis.status !== "end") this.redis.disconnect();
    this.ended = true;
  }

  /**
   * Cuts the socket if it stays silent. Counts ticks and not time, since a handler that holds up
   * the event loop is no fault of the server's.
   * @template T
   * @param {Promise<T>} reply
   * @param {number} allowedMs
   */
  async watch(reply, allowedMs) {
    this.#allowedMs = allowedMs;
    if (this.#pending++ === 0) {
      let [silentMs, bytesRead] = [0, this.redis.stream?.bytesRead];
      this.#watchdog = setInterval(() => {
        silentMs = bytesRead === this.redis.stream?.bytesRead ? silentMs + TICK_MS : 0;
        bytesRead = this.redis.stream?.bytesRead;
        if (silentMs < this.#allowedMs) return;
        this.cause ??= new Error(`the server was silent for ${this.#allowedMs} ms`);
        this.end();
        this.redis.stream?.destroy();
      }, TICK_MS);
    }
    try {
      return await reply;
    } finally {
      if (--this.#pending === 0) clearInterval(this.#watchdog);
    }
  }

  /** @type {(request: Request) => Promise<any>} */
  write(request) {
    const { stream } = this.redis;
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    if (Array.isArray(request)) return this.redis.callBuffer(`${request[0]}`, request.slice(1).map(sendable));

    // The first error is the cause, where EXEC's own would only say that there was one.
    const replies = [["MULTI"], ...request.transaction, ["EXEC"]].map((words) => this.write(words));
    return Promise.all(replies).then((all) => all.at(-1));
  }
}

export class Connection {
  #endpoint;
  #replyTimeoutMs;
  /** @type {Session | undefined} */
  #session;
  /** @type {Promise<Session> | undefined} */
  #dialling;
  /** @type {Promise<void> | undefined} */
  #backoff;
  #closed = false;

  /** @param {Endpoint} endpoint */
  constructor(endpoint, longestSilenceMs = Infinity) {
    this.#endpoint = endpoint;
    this.#replyTimeoutMs = Math.min(endpoint.replyTimeoutMs, longestSilenceMs);
  }

  get isOpen() {
    return !this.#dialling && Boolean(this.#session?.isOpen);
  }

  /** The node's address, while it is open. */
  get peer() {
    const stream = this.#session?.redis.stream;
    return `${stream?.remoteAddress}:${stream?.remotePort}`;
  }

  /** Makes one try at being connected and logged in. */
  async open() {
    if (!this.#dialling && this.#session?.isOpen) return this.#session;
    return (this.#dialling ??= this.#dial().finally(() => (this.#dialling = undefined)));
  }

  async #dial() {
    /** @type {Session | undefined} */
    let session;
    try {
      this.#checkNotClosed();
      const opened = await this.#endpoint.open();
      this.#checkNotClosed();
      session = this.#session = new Session(opened);
      const { redis } = session;
      await session.watch(redis.connect().then(() => redis.ping()), this.#replyTimeoutMs);
      redis.stream.unref();
      return session;
    } catch (error) {
      session?.end();
      session?.leave();
      this.#checkNotClosed();
      const cause = session?.cause ?? error;
      const message = cause instanceof Error ? cause.message || `${Object(cause).code}` : `${cause}`;
      if (LOGIN_REFUSED.test(message)) throw new ServerError(message);
      throw new ConnectionError(`cannot connect to delayq: ${message}`, { cause });
    }
  }

  #checkNotClosed() {
    if (this.#closed) throw new Error("the connection to delayq has been closed");
  }

  /**
   * Makes one try. Replies hold Buffers.
   * @param {Request} request
   * @param {number} blockMs how long the request is meant to block
   * @returns {Promise<any>}
   */
  async once(request, blockMs = 0) {
    const session = this.isOpen && this.#session ? this.#session : await this.open();
    if (!session.isOpen) throw new ConnectionError("delayq closed the connection");
    try {
      return await session.watch(session.write(request), this.#replyTimeoutMs + blockMs);
    } catch (thrown) {
      const { name, message } = /** @type {Error} */ (thrown);
      if (name === "ReplyError" && !NOT_SERVING.test(message)) throw new ServerError(message);
      if (!session.ended || session.cause) session.leave(message);
      session.end();
      if (name === "ReplyError") throw new ConnectionError(`delayq is not serving: ${message}`);
      const cause = session.cause ?? thrown;
      throw new OutcomeUnknown("no reply came from delayq, so the request may or may not have happened", { cause });
    }
  }

  /**
   * Keeps trying while the server is away.
   * @param {Request} request
   * @param {number} safeForMs for how long after it was first sent a repeat does no harm
   */
  async send(request, safeForMs = Infinity) {
    const deadline = performance.now() + this.#endpoint.retryForMs;
    /** @type {{ error: OutcomeUnknown, safeUntil: number } | undefined} */
    let lost;
    for (let failures = 0; ; failures++) {
      if (this.#backoff) await this.#backoff;
      let sentAt = performance.now();
      try {
        if (!this.isOpen) await this.open();
        sentAt = performance.now();
        if (lost && sentAt >= lost.safeUntil) throw lost.error;
        return await this.once(request);
      } catch (error) {
        // The other half is for the repeat's way there.
        if (error instanceof OutcomeUnknown) lost ??= { error, safeUntil: sentAt + safeForMs / 2 };
        const late = performance.now() >= Math.min(deadline, lost?.safeUntil ?? Infinity);
        if (late || !isPassing(error)) throw lost?.error ?? error;
      }
      // All requests share one wait, so that they go out again in their order.
      this.#backoff ??= sleep(backoffMs(failures)).then(() => (this.#backoff = undefined));
    }
  }

  /** Ends the socket, which also ends a blocked command. The next request connects again. */
  hangUp() {
    this.#session?.end();
  }

  close() {
    this.#closed = true;
    this.hangUp();
  }
}
