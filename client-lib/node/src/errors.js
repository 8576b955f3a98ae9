// What the library throws, and what handlers throw to it. types/index.d.ts says what each means.
/** @import * as api from "../types/index.js" */

export class Snooze extends Error {
  name = "Snooze";

  /** @param {api.Duration} delay */
  constructor(delay) {
    super(`the job is to run again after ${delay}${typeof delay === "number" ? "ms" : ""}`);
    this.delay = delay;
  }
}

export class RateLimited extends Snooze {
  name = "RateLimited";
}

export class GiveUp extends Error {
  name = "GiveUp";
}

export class Cancelled extends Error {
  name = "Cancelled";
}

export class ServerError extends Error {
  name = "ServerError";
  code = this.message.split(" ", 1)[0];
}

export class ConnectionError extends Error {
  name = "ConnectionError";
}

export class OutcomeUnknown extends Error {
  name = "OutcomeUnknown";
}

export class JobFailed extends Error {
  name = "JobFailed";

  /**
   * @param {api.JobFailed["state"]} state
   * @param {string | null} error
   */
  constructor(state, error) {
    super(`the job is ${state}${error ? `: ${error}` : ""}`);
    this.state = state;
    this.error = error;
  }
}

export class BulkError extends Error {
  name = "BulkError";

  /** @param {api.BulkError["outcomes"]} outcomes */
  constructor(outcomes) {
    const errors = outcomes.filter((outcome) => outcome instanceof Error);
    super(`${errors.length} of ${outcomes.length} jobs failed, the first with: ${errors[0].message}`, {
      cause: errors[0],
    });
    this.outcomes = outcomes;
  }
}
