// Sends a worker's answers, for as long as it takes. Every answer names a receipt, which works
// once, so all of them are safe to repeat.
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs, isLoginRefusal, isPassing } from "./connection.js";
import { ServerError } from "./errors.js";

/** @import { Job } from "../types/index.js" */
/** @import { Connection, Request } from "./connection.js" */
/** @import { Delivery } from "./job.js" */
/** @import { Word } from "./words.js" */

export class Responder {
  /** Answers that the server has yet to confirm. */
  unanswered = 0;
  giveUpAt = Infinity;
  /** @type {Map<string, string[]>} */
  #receipts = new Map();
  #connection;
  #report;
  #onAnswered;

  /**
   * @param {Connection} connection
   * @param {(error: unknown, job?: Job) => void} report
   * @param {() => void} onAnswered
   */
  constructor(connection, report, onAnswered) {
    this.#connection = connection;
    this.#report = report;
    this.#onAnswered = onAnswered;
  }

  /** @type {(delivery: Delivery, job: Job, result: unknown) => void} */
  succeed(delivery, job, result) {
    if (result === undefined && delivery.additions.length === 0) this.#acknowledge(delivery);
    else this.#track(1, this.#commit(delivery, job, result));
  }

  /** @type {(delivery: Delivery, job: Job, thrown: unknown) => void} */
  fail(delivery, job, thrown) {
    this.#track(1, this.#deliver(delivery.nackFor(thrown)).catch((error) => this.#failFor(error, delivery, job)));
  }

  /** @type {(delivery: Delivery) => void} */
  release(delivery) {
    this.#track(1, this.#deliver(delivery.command("NACK", "RELEASE")));
  }

  /**
   * The jobs that end in one turn of the event loop share one ACK.
   * @type {(delivery: Delivery) => void}
   */
  #acknowledge({ queue, receipt }) {
    this.unanswered++;
    const receipts = this.#receipts.get(queue);
    if (receipts) return void receipts.push(receipt);

    const batch = [receipt];
    this.#receipts.set(queue, batch);
    setImmediate(() => {
      this.#receipts.delete(queue);
      this.unanswered -= batch.length;
      this.#track(batch.length, this.#deliver(["ACK", queue, ...batch]));
    });
  }

  /** @type {(delivery: Delivery, job: Job, result: unknown) => Promise<void>} */
  async #commit(delivery, job, result) {
    const { additions, hasChildren } = delivery;
    /** @type {(answer: Word[]) => Promise<unknown>} */
    const send = (answer) => {
      if (additions.length === 0) return this.#deliver(answer);
      // A child must be there before its parent waits, and an ACK frees its id for a follow-up.
      const rest = hasChildren ? [...additions, answer] : [answer, ...additions];
      return this.#deliver({ transaction: [delivery.command("GUARD"), ...rest] });
    };

    // The work is done, so a result that cannot be stored is no reason to do it again.
    let leftOut;
    if (result !== undefined && !hasChildren) {
      try {
        return void (await send(delivery.command("ACK", "RESULT", delivery.codec.encode(result))));
      } catch (cause) {
        if (isPassing(cause)) throw cause;
        leftOut = new Error(`the job's result is left out: ${cause}`, { cause });
      }
    }
    try {
      const replies = await send(hasChildren ? delivery.command("NACK", "SNOOZE") : delivery.command("ACK"));
      if (Array.isArray(replies) && hasChildren && replies.includes(null)) {
        this.#report(new Error("a job that the handler added is left out, as its id is taken"), job);
      }
      if (leftOut) this.#report(leftOut, job);
    } catch (error) {
      await this.#failFor(error, delivery, job);
    }
  }

  /**
   * An answer that the server refuses becomes a failed attempt, with the refusal as its error.
   * @type {(error: unknown, delivery: Delivery, job: Job) => Promise<void>}
   */
  async #failFor(error, delivery, job) {
    if (!(error instanceof ServerError)) throw error;
    this.#report(error, job);
    await this.#deliver(delivery.command("NACK", "ERROR", `the worker's answer was refused: ${error.message}`));
  }

  /** @type {(request: Request) => Promise<unknown>} */
  async #deliver(request) {
    for (let failures = 0; ; failures++) {
      try {
        return await this.#connection.once(request);
      } catch (error) {
        if (!(isPassing(error) || isLoginRefusal(error)) || performance.now() >= this.giveUpAt) throw error;
        if (failures > 0) this.#report(error);
      }
      await sleep(backoffMs(failures));
    }
  }

  /** @type {(count: number, answer: Promise<unknown>) => Promise<void>} */
  async #track(count, answer) {
    this.unanswered += count;
    try {
      await answer;
    } catch (cause) {
      this.#report(new Error(`an answer was not accepted, so its jobs come again after their lease: ${cause}`, { cause }));
    }
    this.unanswered -= count;
    this.#onAnswered();
  }
}
