// A delivery: what its handler sees, and the answer that the handler's outcome makes.
import { inspect } from "node:util";
import { Cancelled, GiveUp, RateLimited, Snooze } from "./errors.js";
import { childrenOf, entryOf, targetOf } from "./queue.js";
import { duration, objectOf } from "./words.js";

/** @import * as api from "../types/index.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Word } from "./words.js" */

const ERROR_CHARACTERS = 4096;

/** The worker's side of a delivery. */
export class Delivery {
  /** @type {Word[][]} */
  additions = [];
  hasChildren = false;
  answered = false;
  extending = false;
  /** @type {Cancelled | undefined} */
  cancellation;
  /** @type {AbortController | undefined} */
  #controller;

  /**
   * @param {[Buffer, Buffer, Buffer, Buffer, number, number]} reply
   * @param {Map<string, api.Codec>} codecs by queue
   */
  constructor([queue, id, payload, receipt, attempt, due], codecs) {
    this.queue = queue.toString();
    this.id = id.toString();
    this.payload = payload;
    this.receipt = receipt.toString();
    this.attempt = attempt;
    this.due = due;
    this.codec = /** @type {api.Codec} */ (codecs.get(this.queue));
  }

  // Made on demand, as it costs more than all the rest of an empty job.
  get signal() {
    this.#controller ??= new AbortController();
    if (this.cancellation) this.#controller.abort(this.cancellation);
    return this.#controller.signal;
  }

  cancel(why = "the job was cancelled, or its lease was lost") {
    this.cancellation ??= new Cancelled(why);
    this.#controller?.abort(this.cancellation);
    return this.cancellation;
  }

  decode() {
    try {
      return this.codec.decode(this.payload);
    } catch (cause) {
      throw new GiveUp(`the worker's codec cannot read the payload: ${cause}`, { cause });
    }
  }

  /** @type {(command: string, ...words: Word[]) => Word[]} */
  command(command, ...words) {
    return [command, this.queue, this.receipt, ...words];
  }

  /** @type {(thrown: unknown) => Word[]} */
  nackFor(thrown) {
    if (thrown instanceof Snooze) {
      try {
        const pause = thrown instanceof RateLimited ? ["PAUSEGROUP"] : [];
        return this.command("NACK", "SNOOZE", "DELAY", duration(thrown.delay, `the delay of ${thrown.name}`), ...pause);
      } catch (error) {
        return this.nackFor(error);
      }
    }
    return this.command("NACK", "ERROR", describe(thrown).slice(0, ERROR_CHARACTERS), ...(thrown instanceof GiveUp ? ["DEAD"] : []));
  }
}

/**
 * Leaves out an error's other properties, which often hold whole requests with their credentials.
 * @type {(thrown: unknown) => string}
 */
function describe(thrown) {
  try {
    return textOf(thrown);
  } catch (error) {
    return `the handler threw something that cannot be shown (${error instanceof Error ? error.name : typeof error})`;
  }
}

/** @type {(thrown: unknown) => string} */
function textOf(thrown) {
  if (!(thrown instanceof Error)) return typeof thrown === "string" ? thrown : inspect(thrown);
  const cause = thrown.cause instanceof Error && !`${thrown}`.includes(thrown.cause.message) ? [`caused by ${thrown.cause}`] : [];
  return [`${thrown}`, ...cause, ...(`${thrown.stack}`.match(/^ +at .*/gm) ?? [])].join("\n");
}

/** @implements {api.Job} */
export class Job {
  #delivery;
  #connection;
  /** @type {any} */
  payload;

  /**
   * @param {Delivery} delivery
   * @param {Connection} connection
   */
  constructor(delivery, connection) {
    this.#delivery = delivery;
    this.#connection = connection;
    this.queue = delivery.queue;
    this.id = delivery.id;
    this.attempt = delivery.attempt;
    this.due = new Date(delivery.due);
  }

  get signal() {
    return this.#delivery.signal;
  }

  /** @type {api.Job["info"]} */
  async info() {
    const map = await this.#connection.send(["JOB", this.queue, this.id]);
    if (!map) throw this.#delivery.cancel();
    return objectOf(map, this.#delivery.codec);
  }

  /** @type {api.Job["saveProgress"]} */
  async saveProgress(progress) {
    const extend = this.#delivery.command("EXTEND", "PROGRESS", this.#delivery.codec.encode(progress));
    if (!(await this.#connection.send(extend))) throw this.#delivery.cancel();
  }

  /** @type {api.Job["followUp"]} */
  followUp(queue, payload, options) {
    if (this.#delivery.answered) throw this.#delivery.cancellation ?? new Error("the job's handler has already ended");
    this.#delivery.additions.push(entryOf(targetOf(queue, this.#delivery.codec), payload, options).command);
  }

  /** @type {api.Job["addChild"]} */
  addChild(queue, payload, options) {
    this.followUp(queue, payload, { ...options, parent: { queue: this.queue, id: this.id } });
    this.#delivery.hasChildren = true;
  }

  /** @type {api.Job["children"]} */
  children(options) {
    return childrenOf(this.#connection, this.#delivery.codec, this.queue, this.id, options);
  }
}
