// Takes jobs on one connection, runs their handlers, and extends and answers on another.
import { types } from "node:util";
import { json } from "./codecs.js";
import { backoffMs, Connection, isPassing } from "./connection.js";
import { CONNECTION_OPTIONS, Endpoint } from "./endpoint.js";
import { GiveUp, OutcomeUnknown, ServerError, Snooze } from "./errors.js";
import { Delivery, Job } from "./job.js";
import { Queue, targetOf } from "./queue.js";
import { Responder } from "./responder.js";
import { checkCodec, checkNames, milliseconds, refuse } from "./words.js";

/** @import * as api from "../types/index.js" */
/** @import { Word } from "./words.js" */

const OPTIONS = [...CONNECTION_OPTIONS, "concurrency", "lease", "fair", "grace", "signals", "onError"];
const MOST_AT_ONCE = 10000;
const BLOCK_MS = 1000;
const EXTEND_EVERY_MS = 1000;
const CLEAN_UP_MS = 1000;
const LEAST_PATIENCE_MS = 2000;
const REPEAT_REPORT_MS = 60000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @type {NonNullable<api.WorkerOptions["onError"]>} */
function printError(error, job) {
  if (!job) return console.error("delayq: %s", error instanceof Error ? error.message : error);
  const text = error instanceof Error ? error.stack : error;
  console.error("delayq: queue %j, job %j, attempt %d: %s", job.queue, job.id, job.attempt, text);
}

/**
 * Rights, passwords and memory can change, but a malformed take stays so.
 * @type {(error: unknown) => boolean}
 */
const isFinal = (error) => error instanceof ServerError && ["ERR", "CROSSSLOT"].includes(error.code);

/**
 * A password is meant for one connection, so it is not passed on to another.
 * @type {(queue: api.ConnectionOptions, own: api.ConnectionOptions) => api.ConnectionOptions}
 */
function inherit(queue, own) {
  const { password, passwordFile } = own.connection || own.password || own.passwordFile ? own : queue;
  const [connection, replyTimeout] = [own.connection ?? queue.connection, own.replyTimeout ?? queue.replyTimeout];
  return { connection, password, passwordFile, replyTimeout, retryFor: own.retryFor ?? queue.retryFor };
}

/**
 * @typedef {object} Settings
 * @property {Endpoint} endpoint
 * @property {Map<string, api.Codec>} codecs
 * @property {api.Handler} handler
 * @property {Word[]} take what follows the name of the command
 * @property {number} concurrency
 * @property {number} leaseMs
 * @property {NonNullable<api.WorkerOptions["onError"]>} onError
 */

/** A worker from its start to its stop. */
class Session {
  started = 0;
  stopping = false;
  #abandonAt = Infinity;
  #abandoning = false;
  #inHaste = false;
  /** @type {Set<Delivery>} */
  #running = new Set();
  /** @type {Map<string, number>} */
  #reportedAt = new Map();
  #wake = () => {};
  #settings;
  #takes;
  #answers;
  #responder;

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings;
    this.#takes = new Connection(settings.endpoint);
    // A connection that has gone silent must be replaced while the leases still hold.
    this.#answers = new Connection(settings.endpoint, Math.max(settings.leaseMs / 2, LEAST_PATIENCE_MS));
    this.#responder = new Responder(this.#answers, (error, job) => this.#report(error, job), () => this.#wake());
  }

  /** @param {boolean} draining whether to end when no job is ready */
  async work(draining) {
    const extender = setInterval(() => this.#extendLeases(), Math.min(EXTEND_EVERY_MS, this.#settings.leaseMs / 3));
    try {
      await this.#takeJobs(draining);
    } finally {
      this.#takes.close();
      await this.#finish();
      clearInterval(extender);
      this.#answers.close();
    }
  }

  /** @param {number} graceMs */
  stop(graceMs) {
    this.stopping = true;
    this.#abandonAt = Math.min(this.#abandonAt, performance.now() + graceMs);
    this.#takes.close();
    // A try at connecting to a silent server would hold up the stop.
    if (!this.#answers.isOpen) this.#answers.hangUp();
    this.#wake();
  }

  /** Ends the grace, and the wait for a server that is away. */
  hasten() {
    this.#inHaste = true;
    this.stop(0);
  }

  /**
   * Waits until the condition holds or the time has come. Only `work` waits, so one waker will do.
   * @param {() => boolean} condition
   * @param {() => number} deadline
   */
  async #until(condition, deadline = () => Infinity) {
    while (!condition()) {
      const leftMs = deadline() - performance.now();
      if (leftMs <= 0) return;
      const timer = leftMs <= LONGEST_TIMER_MS ? setTimeout(() => this.#wake(), leftMs) : undefined;
      await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      clearTimeout(timer);
    }
  }

  /** @param {boolean} draining */
  async #takeJobs(draining) {
    const { concurrency, endpoint } = this.#settings;
    const held = () => this.#running.size + this.#responder.unanswered;
    let [failures, awaySince] = [0, 0];
    for (;;) {
      await this.#until(() => this.stopping || (this.#running.size < concurrency && held() < 3 * concurrency));
      // Handlers that are about to end get to do so, which makes for fewer and larger takes.
      await new Promise(setImmediate);
      if (this.stopping) return;
      try {
        const heldBefore = held();
        const taken = await this.#take(draining);
        failures = 0;
        if (!draining || taken > 0) continue;
        if (heldBefore === 0) return;
        await this.#until(() => this.stopping || held() < heldBefore);
      } catch (error) {
        if (this.stopping) return;
        if (isFinal(error)) throw error;
        if (failures++ === 0) awaySince = performance.now();
        if (draining && (!isPassing(error) || performance.now() - awaySince >= endpoint.retryForMs)) throw error;
        // One lost connection or redirect is no trouble yet.
        if (!(error instanceof OutcomeUnknown) && (failures > 1 || !isPassing(error))) this.#report(error);
        const retryAt = performance.now() + backoffMs(failures);
        await this.#until(() => this.stopping, () => retryAt);
      }
    }
  }

  /**
   * Starts as many jobs as there is room for, but only if they can be answered.
   * @param {boolean} draining
   */
  async #take(draining) {
    if (!this.#takes.isOpen || !this.#answers.isOpen) await this.#connect();
    const { take, concurrency, codecs } = this.#settings;
    const words = [...take, "COUNT", concurrency - this.#running.size];
    const reply = await this.#takes.once(draining ? ["TAKE", ...words] : ["BTAKE", ...words, "TIMEOUT", `${BLOCK_MS}ms`], BLOCK_MS);
    /** @type {Delivery[]} */
    const deliveries = (reply ?? []).map((/** @type {any} */ fields) => new Delivery(fields, codecs));

    if (deliveries.length > 0 && !this.#answers.isOpen && !this.stopping) {
      await this.#answers.open().catch(async (error) => {
        await Promise.allSettled(deliveries.map((delivery) => this.#takes.once(delivery.command("NACK", "RELEASE"))));
        throw error;
      });
    }
    for (const delivery of deliveries) {
      if (this.stopping) this.#responder.release(delivery);
      else this.#handle(delivery);
    }
    return deliveries.length;
  }

  async #connect() {
    // Answers go first, so that they get the last connection that the server has room for.
    if (!this.#answers.isOpen) this.#takes.hangUp();
    await this.#answers.open();
    await this.#takes.open();
    if (this.#answers.peer === this.#takes.peer) return;
    this.#answers.hangUp();
    await this.#answers.open();
  }

  /** @param {Delivery} delivery */
  async #handle(delivery) {
    const job = new Job(delivery, this.#answers);
    const { handler } = this.#settings;
    this.started++;
    this.#running.add(delivery);
    try {
      job.payload = delivery.decode();
      const result = await handler(job);
      if (result instanceof Snooze || result instanceof GiveUp) throw result;
      if (this.#settle(delivery)) this.#responder.succeed(delivery, job, result);
    } catch (thrown) {
      if (!this.#settle(delivery)) return;
      if (this.#abandoning && !(thrown instanceof Snooze)) return this.#responder.release(delivery);
      this.#responder.fail(delivery, job, thrown);
      if (!(thrown instanceof Snooze || delivery.cancellation)) this.#report(thrown, job);
    }
  }

  /**
   * Frees the job's slot, and tells whether it is still to be answered.
   * @param {Delivery} delivery
   */
  #settle(delivery) {
    delivery.answered = true;
    this.#wake();
    return this.#running.delete(delivery);
  }

  #extendLeases() {
    for (const delivery of this.#running) {
      if (delivery.extending) continue;
      delivery.extending = true;
      this.#answers.once(delivery.command("EXTEND")).then(
        (extended) => {
          if (extended) delivery.extending = false;
          else if (!delivery.answered) delivery.cancel();
        },
        (cause) => {
          delivery.extending = false;
          if (!delivery.answered) this.#report(new Error(`a lease cannot be extended, so its job may run twice: ${cause}`, { cause }));
        },
      );
    }
  }

  async #finish() {
    const idle = () => this.#running.size === 0;
    await this.#until(idle, () => this.#abandonAt);

    this.#abandoning = true;
    for (const delivery of this.#running) delivery.cancel("the worker is stopping");
    const cleanedUpAt = performance.now() + CLEAN_UP_MS;
    await this.#until(idle, () => cleanedUpAt);
    for (const delivery of this.#running) {
      this.#settle(delivery);
      this.#responder.release(delivery);
      const job = `queue ${JSON.stringify(delivery.queue)}, job ${JSON.stringify(delivery.id)}`;
      this.#report(new Error(`${job} is handed back while its handler runs on; a handler should heed job.signal, and not await worker.stop()`));
    }

    const now = performance.now();
    this.#responder.giveUpAt = now + this.#settings.endpoint.retryForMs;
    await this.#until(() => this.#responder.unanswered === 0, () => (this.#inHaste ? now + CLEAN_UP_MS : Infinity));
  }

  /** @type {(error: unknown, job?: api.Job) => void} */
  #report(error, job) {
    if (!job) {
      const now = performance.now();
      for (const [text, at] of this.#reportedAt) if (now - at >= REPEAT_REPORT_MS) this.#reportedAt.delete(text);
      if (this.#reportedAt.has(`${error}`)) return;
      this.#reportedAt.set(`${error}`, now);
    }
    const tell = async () => this.#settings.onError(error, job);
    tell().catch((thrown) => console.error("delayq: onError threw", thrown));
  }
}

/** @implements {api.Worker} */
export class Worker {
  /** @type {Settings} */
  #settings;
  #graceMs;
  #signals;
  /** @type {{ session: Session, ended: Promise<void> } | undefined} */
  #current;

  /**
   * @param {api.QueueName | api.QueueName[]} queues
   * @param {api.Handler} handler
   * @param {api.WorkerOptions} options
   */
  constructor(queues, handler, options = {}) {
    checkNames(options, OPTIONS);
    const { concurrency = 1, lease = "30s", grace = "25s", signals = ["SIGTERM", "SIGINT"], onError = printError } = options;
    const listed = [queues].flat();
    const objects = listed.filter((queue) => queue instanceof Queue);
    const defaults = objects[0]?.options ?? {};
    const targets = listed.map((queue) => targetOf(queue, defaults.codec));
    const leaseMs = milliseconds(lease, "lease");
    if (targets.length === 0) throw new TypeError("a worker needs a queue");
    if (!options.connection && objects.some((queue) => queue.options.connection !== defaults.connection)) {
      throw new TypeError("a worker's queues must have the same connection");
    }
    if (typeof handler !== "function") refuse("the handler", "a function", handler);
    if (types.isGeneratorFunction(handler)) throw new TypeError("the handler is a generator, so a call would not run it");
    checkCodec(options.codec);
    if (!(leaseMs > 0 && leaseMs < Infinity)) refuse("lease", "above 0 and finite", lease);
    if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > MOST_AT_ONCE) {
      refuse("concurrency", `a whole number from 1 to ${MOST_AT_ONCE}`, concurrency);
    }

    const codecs = new Map(targets.map((queue) => [queue.name, options.codec ?? queue.options.codec ?? json]));
    const names = [...codecs.keys()].flatMap((name, i) => (i ? ["OR", name] : [name]));
    const take = [...names, "LEASE", `${leaseMs}ms`, ...(options.fair ? ["FAIR"] : [])];
    const endpoint = new Endpoint(targets[0].name, inherit(defaults, options));
    this.#settings = { endpoint, codecs, handler, take, concurrency, leaseMs, onError };
    this.#graceMs = milliseconds(grace, "grace");
    this.#signals = signals;
  }

  /** @param {boolean} draining */
  async #work(draining) {
    if (this.#current) throw new Error("the worker is already running");
    const session = new Session(this.#settings);
    const signals = draining ? [] : this.#signals;
    const onSignal = () => (session.stopping ? session.hasten() : session.stop(this.#graceMs));
    for (const signal of signals) process.on(signal, onSignal);
    const ended = session.work(draining).finally(() => {
      for (const signal of signals) process.off(signal, onSignal);
      this.#current = undefined;
    });
    this.#current = { session, ended };
    await ended;
    return session.started;
  }

  async run() {
    await this.#work(false);
  }

  drain() {
    return this.#work(true);
  }

  /** @type {api.Worker["stop"]} */
  async stop(options = {}) {
    checkNames(options, ["grace"]);
    this.#current?.session.stop(milliseconds(options.grace ?? this.#graceMs, "grace"));
    // A failure is for the caller of `run` or `drain` to hear of.
    await this.#current?.ended.catch(() => {});
  }
}
