/// <reference types="node" />
import type { Cluster, Redis } from "ioredis";

/** Milliseconds, or text with units: "250ms", "1.5h", "1h 30m", "3d". */
export type Duration = number | string;

/** A Date, or text such as "2027-03-01 09:00", which needs `tz` if it has no offset. */
export type Time = Date | string;

/** Turns payloads, results and progress into bytes and back. */
export interface Codec {
  encode(value: any): string | Uint8Array;
  decode(bytes: Buffer): any;
}

/** The default. `undefined` is the empty payload. */
export const json: Codec;
/** Strings, in UTF-8. */
export const text: Codec;
/** Buffers. */
export const bytes: Codec;

export interface ConnectionOptions {
  /**
   * A URL, or an ioredis client whose settings the library's own connections copy.
   * By default $DELAYQ_URL, or else redis://127.0.0.1:7479.
   */
  connection?: string | Redis | Cluster;
  /** A function is called for each new connection. */
  password?: string | (() => string | Promise<string>);
  /** A file whose first line is the password. It is read for each new connection. */
  passwordFile?: string;
  /** Silence after which a connection is given up: 30 s, or 5 s if there are several nodes. */
  replyTimeout?: Duration;
  /** How long a call keeps trying while the server is away: 30 s. */
  retryFor?: Duration;
  codec?: Codec;
}

/** What a job can have of its own, or take from its queue. */
export interface RunOptions {
  lease?: Duration;
  /** Infinity is unlimited. */
  attempts?: number;
  /** The first wait, which doubles, or a list of waits. */
  backoff?: Duration | Duration[];
  /** How long the job stays when it is done. It also makes a lost request safe to send again. */
  keep?: Duration;
  history?: number;
}

export interface JobOptions extends RunOptions {
  id?: string;
  replace?: boolean;
  delay?: Duration;
  at?: Time;
  tz?: string;
  priority?: number;
  group?: string;
  maxLate?: Duration;
  maxWait?: Duration;
  spread?: Duration;
  paused?: boolean;
  parent?: { queue: string; id: string };
  /** Its parent goes on even if it fails. */
  optional?: boolean;
}

export interface TreeOptions extends JobOptions {
  /** The job is delivered once these are done. */
  children?: Child[];
}

export interface Child extends Omit<TreeOptions, "parent" | "replace"> {
  /** By default, its parent's. */
  queue?: QueueName;
  payload?: unknown;
}

export type ScheduleOptions = Omit<JobOptions, "id" | "replace" | "maxWait" | "parent" | "optional"> & {
  catchUp?: boolean;
  times?: number;
  until?: Time;
  stopOnFail?: boolean;
} & ({ cron: string } | { every: Duration; from?: "due" | "take" | "ack"; calendar?: boolean });

export interface Limits {
  concurrency?: number | null;
  /** Deliveries in a span of time, such as "100/1m". */
  rate?: string | null;
  maxLen?: number | null;
}

/** null resets a setting. */
export type QueueSettings = Limits & { [Name in keyof RunOptions]?: RunOptions[Name] | null } & {
  keepDead?: Duration | null;
  ordered?: boolean | "no" | "yes" | "strict" | null;
  groupConcurrency?: number | null;
  groupRate?: string | null;
  groupMaxLen?: number | null;
};

export type State = "delayed" | "ready" | "leased" | "dead" | "done" | "expired";

/** A job's map, with names in camel case and times as Dates. */
export interface JobInfo<Payload = unknown, Result = unknown> {
  queue: string;
  id: string;
  state: State;
  payload: Payload;
  result: Result | null;
  progress: unknown;
  error: string | null;
  why: string | null;
  group: string | null;
  attempt: number;
  created: Date;
  due: Date;
  children: number | null;
  childrenDone: number | null;
  childrenFailed: number | null;
  [field: string]: unknown;
}

/** A queue's or a group's map, likewise. */
export type Stats = Record<State, number> & Record<string, unknown>;

/** A Queue brings its own codec and defaults. */
export type QueueName<Payload = any> = string | Queue<Payload, any>;

export interface QueueOptions extends ConnectionOptions {
  /** For each job that this Queue adds, unless it has its own. */
  defaults?: JobOptions;
}

export class Queue<Payload = any, Result = any> {
  /** Connects when it is first used. An idle Queue does not keep the process alive. */
  constructor(name: string, options?: QueueOptions);
  readonly name: string;
  readonly options: Readonly<QueueOptions>;

  /** Gives the job's id, or null if `id` is taken. */
  enqueue(payload: Payload, options?: TreeOptions & { id?: undefined }): Promise<string>;
  enqueue(payload: Payload, options?: TreeOptions): Promise<string | null>;
  /** Gives what `enqueue` would for each. If any fails, it throws BulkError. `options` are for those that lack their own. */
  enqueueMany(jobs: Iterable<JobOptions & { payload: Payload; id?: undefined }>, options?: Omit<JobOptions, "id">): Promise<string[]>;
  enqueueMany(jobs: Iterable<JobOptions & { payload: Payload }>, options?: Omit<JobOptions, "id">): Promise<(string | null)[]>;
  /** Declares a periodic job. Declaring it again keeps its phase. */
  schedule(id: string, payload: Payload, options: ScheduleOptions): Promise<void>;
  /** Waits for the job's end, and throws JobFailed unless it is done. The job needs `keep`. */
  result(id: string, options?: { timeout?: Duration; signal?: AbortSignal }): Promise<Result>;
  get(id: string): Promise<JobInfo<Payload, Result> | null>;
  children(id: string, options?: { state?: State }): AsyncIterable<JobInfo<any, any>>;
  /** Gives the state that the job was in, or null if there was none. */
  cancel(id: string, options?: { children?: boolean }): Promise<State | null>;
  /** Gives a dead job, or its dead descendants, fresh attempts. Tells how many. */
  retry(id: string, options?: { children?: boolean }): Promise<number>;
  configure(settings: QueueSettings): Promise<void>;
  configureGroup(group: string, limits: Limits): Promise<void>;
  pause(options?: { group?: string; id?: string; for?: Duration }): Promise<void>;
  resume(options?: { group?: string; id?: string }): Promise<void>;
  stats(options?: { group?: string }): Promise<Stats>;
  /** Any other command, with the queue's name put in as its first argument. */
  call(command: string, ...words: (string | number | Buffer)[]): Promise<unknown>;
  /** Hangs up. Calls that are still under way fail. */
  close(): Promise<void>;
}

/** One delivery, as a handler sees it. */
export interface Job<Payload = any> {
  readonly queue: string;
  readonly id: string;
  readonly payload: Payload;
  /** From 1. */
  readonly attempt: number;
  /** With `id`, it names a run across its retries. */
  readonly due: Date;
  /** Aborts with Cancelled when the handler should stop. */
  readonly signal: AbortSignal;

  /** Asks the server for the job's group, saved progress, counts of children and the rest. */
  info(): Promise<JobInfo<Payload>>;
  /** Progress outlasts a failed attempt. Throws Cancelled if the job is no longer this worker's. */
  saveProgress(progress: unknown): Promise<void>;
  /** Enqueues a job in the commit that acknowledges this one, if the handler returns. */
  followUp<Next>(queue: QueueName<Next>, payload: Next, options?: JobOptions): void;
  /** If the handler returns, the child is added, and this job comes again when its children are done. */
  addChild<Next>(queue: QueueName<Next>, payload: Next, options?: Omit<JobOptions, "parent">): void;
  children(options?: { state?: State }): AsyncIterable<JobInfo<any, any>>;
}

export type Handler<Payload = any, Result = any> = (job: Job<Payload>) => Result | Promise<Result>;

export interface WorkerOptions extends ConnectionOptions {
  /** How many jobs run at once: 1. */
  concurrency?: number;
  /** In place of the job's own: 30 s. It is extended while the handler runs. */
  lease?: Duration;
  /** Serve several queues in turn, and not the first that has a job. */
  fair?: boolean;
  /** How long running handlers get to finish when the worker stops: 25 s. */
  grace?: Duration;
  /** Signals that stop `run`: SIGTERM and SIGINT. A second one ends the grace. */
  signals?: NodeJS.Signals[];
  /** Hears of failed jobs, and of trouble with the server. By default they go to standard error. */
  onError?: (error: unknown, job?: Job) => void;
}

export class Worker<Payload = any, Result = any> {
  /** It takes its first Queue's connection options and codec as its defaults. */
  constructor(
    queues: string | Queue<Payload, Result> | QueueName<Payload>[],
    handler: Handler<Payload, Result>,
    options?: WorkerOptions,
  );

  /** Works until it is stopped, through any trouble with the server. It throws if its take is malformed. */
  run(): Promise<void>;
  /** Works until no job is ready or running, and tells how many it ran. */
  drain(): Promise<number>;
  /**
   * Takes no more jobs, lets the running ones finish within the grace, and hands back the rest.
   * It waits for the handlers, so a handler calls it without `await`.
   */
  stop(options?: { grace?: Duration }): Promise<void>;
}

/** Thrown by a handler: run the job again after `delay`, without using an attempt. */
export class Snooze extends Error {
  constructor(delay: Duration);
  readonly delay: Duration;
}

/** Thrown by a handler: snooze the job, and pause its whole group for as long. */
export class RateLimited extends Snooze {}

/** Thrown by a handler: fail with no retry. */
export class GiveUp extends Error {}

/** The reason of `job.signal`. */
export class Cancelled extends Error {}

/** The server refused, and nothing changed. */
export class ServerError extends Error {
  /** The first word of the reply, such as FULL or NOPERM. */
  readonly code: string;
}

/** The server could not be reached. The call is safe to make again. */
export class ConnectionError extends Error {}

/** The request was sent and no reply came, so it may or may not have happened. */
export class OutcomeUnknown extends Error {}

/** A job that was waited for did not end as done. */
export class JobFailed extends Error {
  readonly state: "dead" | "expired" | "cancelled";
  /** The error of a dead job's last attempt. */
  readonly error: string | null;
}

export class BulkError extends Error {
  /** For each job in order: its id, null if that was taken, or its error. */
  readonly outcomes: (string | null | Error)[];
}
