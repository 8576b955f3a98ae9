// Adding jobs to one queue, looking at them, and managing it.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { json } from "./codecs.js";
import { backoffMs, Connection, isPassing } from "./connection.js";
import { CONNECTION_OPTIONS, Endpoint } from "./endpoint.js";
import { BulkError, ConnectionError, JobFailed, ServerError } from "./errors.js";
import * as words from "./words.js";

/** @import * as api from "../types/index.js" */
/** @import { Word } from "./words.js" */
/** @typedef {Pick<api.Queue, "name" | "options">} Target */
/** @typedef {{ command: Word[], queue: string, id?: string, madeId?: string, paused: boolean, safeForMs: number }} Entry */

const BULK_SLICE = 1000;
const RESULT_BLOCK_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const TREE_PAUSE = "10s";

/**
 * @param {api.QueueName} queue
 * @param {api.Codec | undefined} codec for a queue that is only named
 * @returns {Target}
 */
export const targetOf = (queue, codec) =>
  queue instanceof Queue ? queue : { name: words.queueName(/** @type {string} */ (queue)), options: { codec } };

/**
 * An ENQUEUE can be repeated for as long as the server is sure to remember its id.
 * @type {(queue: Target, payload: unknown, options?: api.JobOptions, needsId?: boolean) => Entry}
 */
export function entryOf(queue, payload, options, needsId = false) {
  const all = withDefaults(queue, options);
  const madeId = all.id === undefined && (needsId || all.keep) ? (all.id = randomUUID()) : undefined;
  const command = ["ENQUEUE", queue.name, (queue.options.codec ?? json).encode(payload), ...words.wordsOf(words.JOB, all)];
  const safeForMs = all.keep && !all.replace ? words.milliseconds(all.keep, "keep") : 0;
  return { command, queue: queue.name, id: all.id, madeId, paused: Boolean(all.paused), safeForMs };
}

/** @type {<T extends object>(queue: Target, options?: T) => T & api.JobOptions} */
function withDefaults(queue, options) {
  if (options !== undefined && typeof options !== "object") words.refuse("options", "an object", options);
  const given = Object.entries(options ?? {}).filter(([, value]) => value !== undefined);
  return /** @type {any} */ ({ ...queue.options.defaults, ...Object.fromEntries(given) });
}

/**
 * Parents come before their children, whose ids follow from theirs so that a repeat adds none.
 * @type {(queue: Target, payload: unknown, options: api.TreeOptions) => (Entry & { isParent: boolean })[]}
 */
function treeOf(queue, payload, { children = [], ...options }) {
  if (withDefaults(queue, options).replace) throw new TypeError("replace cannot be used in a tree of jobs");
  const entry = entryOf(queue, payload, options, true);
  const parent = { queue: queue.name, id: `${entry.id}` };
  return [{ ...entry, isParent: children.length > 0 }].concat(
    children.flatMap(({ queue: other, payload, id, ...child }, i) => {
      const target = other === undefined || other === queue.name ? queue : targetOf(other, queue.options.codec);
      return treeOf(target, payload, { ...child, parent, id: id ?? `${parent.id}/${i}` });
    }),
  );
}

/** @type {(connection: Connection, codec: api.Codec, queue: string, id: string, options?: object) => AsyncGenerator<api.JobInfo<any, any>>} */
export async function* childrenOf(connection, codec, queue, id, options) {
  const seen = new Set();
  let cursor = "0";
  do {
    const [next, maps] = await connection.send(["CHILDREN", queue, id, "CURSOR", cursor, ...words.wordsOf(words.IN_STATE, options)]);
    for (const map of maps) {
      const child = words.objectOf(map, codec);
      const key = JSON.stringify([child.queue, child.id]);
      if (!seen.has(key)) yield child;
      seen.add(key);
    }
    cursor = `${next}`;
  } while (cursor !== "0");
}

/** @implements {api.Queue} */
export class Queue {
  #endpoint;
  #connection;
  #codec;
  /** @type {Set<Connection>} */
  #waits = new Set();

  /**
   * @param {string} name
   * @param {api.QueueOptions} options
   */
  constructor(name, options = {}) {
    words.checkNames(options, [...CONNECTION_OPTIONS, "defaults"]);
    words.wordsOf(words.JOB, options.defaults);
    words.checkCodec(options.codec);
    this.name = words.queueName(name);
    // Not enumerable, so that logging a Queue shows no password.
    this.options = options;
    Object.defineProperty(this, "options", { enumerable: false });
    this.#codec = options.codec ?? json;
    this.#endpoint = new Endpoint(name, options);
    this.#connection = new Connection(this.#endpoint);
  }

  /** @type {(payload: unknown, options?: api.TreeOptions) => Promise<any>} */
  async enqueue(payload, options) {
    const { children, ...rest } = withDefaults(this, options);
    return children?.length ? this.#addTree(treeOf(this, payload, { ...rest, children })) : this.#add(entryOf(this, payload, rest));
  }

  /** @type {(entry: Entry) => Promise<string | null>} */
  async #add({ command, madeId, safeForMs }) {
    return words.asText(await this.#connection.send(command, safeForMs)) ?? madeId ?? null;
  }

  /**
   * EXEC keeps the jobs that it accepted even if it refuses others. So parents start with a short
   * pause, in which a tree that is not whole is taken back, and which ends even if this process does.
   * @param {ReturnType<typeof treeOf>} tree
   */
  async #addTree(tree) {
    const [root] = tree;
    if (!root.madeId && (await this.#isTaken(`${root.id}`))) return null;

    const parents = tree.filter(({ isParent }) => isParent);
    const pauses = parents.map(({ queue, id }) => ["PAUSE", queue, "ID", `${id}`, "FOR", TREE_PAUSE]);
    /** @type {(Buffer | Error | null)[]} */
    const replies = await this.#connection.send({ transaction: [...tree.map(({ command }) => command), ...pauses] }, root.safeForMs);
    if (replies[0] instanceof Error) throw new ServerError(replies[0].message);

    // With a null for the root, the same tree was added a moment ago, and may have run already.
    const refusal = tree
      .map(({ id }, i) => (replies[i] instanceof Error ? replies[i].message : replies[i] ? "" : `ERR the child's id ${id} is taken`))
      .find((message) => (replies[0] ? message : /^(FULL|OOM) /.test(message)));
    if (refusal) {
      await this.#connection.send(["CANCEL", root.queue, `${root.id}`, "CHILDREN"]);
      throw new ServerError(refusal);
    }
    const held = parents.filter(({ paused }) => !paused);
    await Promise.allSettled(held.map(({ queue, id }) => this.#connection.once(["RESUME", queue, "ID", `${id}`])));
    return replies[0] ? root.id : (root.madeId ?? null);
  }

  /**
   * Asks with BRESULT, which a producer may run where JOB is refused, and which does not block in a transaction.
   * @param {string} id
   */
  async #isTaken(id) {
    const [end] = await this.#connection.send({ transaction: [["BRESULT", this.name, id]] });
    if (`${end?.[0]}` === "dead") throw new ServerError(`DEAD a dead job has the id ${id}`);
    return !(end instanceof Error && end.message.startsWith("NOJOB "));
  }

  /** @type {(jobs: Iterable<api.JobOptions & { payload: unknown }>, options?: api.JobOptions) => Promise<any[]>} */
  async enqueueMany(jobs, shared) {
    const target = { name: this.name, options: { codec: this.#codec, defaults: withDefaults(this, shared) } };
    const entries = Array.from(jobs, (job) => {
      if (typeof job !== "object" || !job || !("payload" in job)) words.refuse("each job", "an object with a payload", job);
      const { payload, ...options } = job;
      return entryOf(target, payload, options);
    });
    /** @type {(string | null | Error)[]} */
    const outcomes = [];
    /** @type {Error | undefined} */
    let unreachable;
    for (let first = 0; first < entries.length; first += BULK_SLICE) {
      const slice = entries.slice(first, first + BULK_SLICE);
      const replies = await Promise.all(slice.map((entry) => unreachable ?? this.#add(entry).catch((error) => error)));
      unreachable = replies.find((reply) => reply instanceof ConnectionError);
      outcomes.push(...replies);
    }
    if (outcomes.some((outcome) => outcome instanceof Error)) throw new BulkError(outcomes);
    return outcomes;
  }

  /** @type {api.Queue["schedule"]} */
  async schedule(id, payload, options) {
    const all = { ...withDefaults(this, options), id: words.jobId(id), replace: true };
    if (!Object(all).every && !Object(all).cron) throw new TypeError("a schedule needs every or cron");
    await this.#connection.send(["ENQUEUE", this.name, this.#codec.encode(payload), ...words.wordsOf(words.SCHEDULE, all)]);
  }

  /** @type {api.Queue["result"]} */
  async result(id, options = {}) {
    words.checkNames(options, ["timeout", "signal"]);
    const { timeout = Infinity, signal } = options;
    const timeoutMs = words.milliseconds(timeout, "timeout");
    signal?.throwIfAborted();

    // A blocked command holds up all behind it, so each wait has a connection to itself.
    const connection = new Connection(this.#endpoint);
    /** @type {() => void} */
    let onAbort = () => {};
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    /** @type {Promise<never>} */
    const interrupted = new Promise((_, reject) => {
      signal?.addEventListener("abort", (onAbort = () => reject(signal.reason)));
      if (timeoutMs > LONGEST_TIMER_MS) return;
      timer = setTimeout(() => reject(new DOMException(`job ${id} did not end in time`, "TimeoutError")), timeoutMs);
    });
    this.#waits.add(connection);
    try {
      const [state, value] = await Promise.race([this.#awaitEnd(connection, words.jobId(id)), interrupted]);
      if (`${state}` !== "done") throw new JobFailed(words.asText(state), words.asText(value));
      return value === null ? undefined : this.#codec.decode(value);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      this.#waits.delete(connection);
      connection.close();
    }
  }

  /** @type {(connection: Connection, id: string) => Promise<[Buffer, Buffer | null]>} */
  async #awaitEnd(connection, id) {
    for (let failures = 0, awaySince = 0; ; ) {
      try {
        const end = await connection.once(["BRESULT", this.name, id, "TIMEOUT", `${RESULT_BLOCK_MS}ms`], RESULT_BLOCK_MS);
        if (end) return end;
        failures = 0;
      } catch (error) {
        if (failures++ === 0) awaySince = performance.now();
        if (error instanceof ServerError && error.code === "NOJOB") {
          throw new ServerError(`${error.message}; a job that is done stays only for as long as its keep`);
        }
        if (!isPassing(error)) throw error;
        if (error instanceof ConnectionError && performance.now() - awaySince >= this.#endpoint.retryForMs) throw error;
        await sleep(backoffMs(failures));
      }
    }
  }

  /** @type {api.Queue["get"]} */
  async get(id) {
    const map = await this.#connection.send(["JOB", this.name, words.jobId(id)]);
    return map && words.objectOf(map, this.#codec);
  }

  /** @type {api.Queue["children"]} */
  children(id, options) {
    return childrenOf(this.#connection, this.#codec, this.name, words.jobId(id), options);
  }

  /** @type {api.Queue["cancel"]} */
  async cancel(id, options) {
    return this.call("CANCEL", words.jobId(id), ...words.wordsOf(words.WITH_CHILDREN, options));
  }

  /** @type {api.Queue["retry"]} */
  async retry(id, options) {
    return this.call("RETRY", words.jobId(id), ...words.wordsOf(words.WITH_CHILDREN, options));
  }

  /** @type {api.Queue["configure"]} */
  async configure(settings) {
    await this.#connection.send(["QSET", this.name, ...words.wordsOf(words.SETTINGS, settings)]);
  }

  /** @type {api.Queue["configureGroup"]} */
  async configureGroup(group, limits) {
    await this.#connection.send(["QSET", this.name, "GROUP", group, ...words.wordsOf(words.LIMITS, limits)]);
  }

  /** @type {api.Queue["pause"]} */
  async pause(options) {
    await this.#connection.send(["PAUSE", this.name, ...words.wordsOf(words.PAUSE, options)]);
  }

  /** @type {api.Queue["resume"]} */
  async resume(options) {
    await this.#connection.send(["RESUME", this.name, ...words.wordsOf(words.PAUSE, options)]);
  }

  /** @type {api.Queue["stats"]} */
  async stats(options) {
    const map = await this.#connection.send(["QSTAT", this.name, ...words.wordsOf(words.OF_GROUP, options)]);
    return words.objectOf(map, this.#codec);
  }

  /** @type {(command: string, ...rest: Word[]) => Promise<any>} */
  async call(command, ...rest) {
    return words.asText(await this.#connection.send([command, this.name, ...rest], 0));
  }

  async close() {
    for (const connection of [this.#connection, ...this.#waits]) connection.close();
  }
}
