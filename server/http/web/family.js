// Reads a job's tree: its ancestors, its children, and the descendants that hold it.
// However wide the tree is, each of these reads a bounded part of it.
import { call, nullIfForbidden, runIfThere } from "./api.js";
import { show, toUrl } from "./bytes.js";
import { jobKey, unfinishedChildren, whyOf } from "./parts.js";
import { refresh } from "./route.js";
import { may, mayName } from "./user.js";

/** @typedef {import("./api.js").Job} Job */

/**
 * A job that a parent waits for or, with no `child`, children that are removed or not loaded.
 * `depth` is 1 for those of the job that was asked about.
 * @typedef {{kind: string, parent: Job, child: Job | null, depth: number}} Holder
 */

/** The kinds of holder. Those that need somebody to act come first. */
const URGENCY = ["blocked", "paused", "retrying", "waiting"];

const MAX_LEVELS = 100;

/** The server looks at 65,536 children for each page, so these cover two million. */
const MAX_PAGES = 32;

/** A search reads this many children of a parent in each state, and ends after this many parents or jobs. */
const SAMPLE_JOBS = 50;
const SEARCH_PARENTS = 2 * MAX_LEVELS;
const SEARCH_JOBS = 2000;

/** How long a page waits for a search, which takes a round trip for each level. */
const WAIT_MS = 500;

/**
 * Lets a slow search go on behind the page. Meanwhile it gives the last result for that job, or null.
 * @template Result
 * @param {(job: Job) => Promise<Result>} search
 * @returns {(job: Job) => Promise<Result | null>}
 */
function inBackground(search) {
  /** @type {{key: string, result: Result | null, running: Promise<void> | null}} */
  let latest = { key: "", result: null, running: null };
  return async (job) => {
    if (latest.key !== jobKey(job)) latest = { key: jobKey(job), result: null, running: null };
    const state = latest;
    state.running ??= search(job).then((result) => void (state.result = result)).finally(() => (state.running = null));
    await Promise.race([state.running, new Promise((resolve) => setTimeout(resolve, WAIT_MS))]);
    if (!state.result) state.running?.then(refresh, () => {});
    return state.result;
  };
}

/**
 * The root comes first, or else the highest that the user's queues lead to.
 * @param {Job} job
 */
async function findAncestors(job) {
  /** @type {Job[]} */
  const ancestors = [];
  for (let child = job; child?.["parent-id"] && mayName(child["parent-queue"]) && ancestors.length < MAX_LEVELS; ) {
    child = await call("JOB", child["parent-queue"], child["parent-id"], "NOPAYLOAD");
    if (child) ancestors.unshift(child);
  }
  return ancestors;
}

export const ancestorsOf = inBackground(findAncestors);

/**
 * Some children, and the cursor to go on from, which is "0" after the last.
 * @param {Job} parent
 * @param {{most: number, state?: string, cursor?: string}} wanted
 */
export async function childrenOf(parent, { most, state, cursor = "0" }) {
  /** @type {Job[]} */
  const jobs = [];
  let pages = 0;
  do {
    const [reply] = await runIfThere([
      ["CHILDREN", parent.queue, parent.id, ...(state ? ["STATE", state] : []), "CURSOR", cursor, "COUNT", most - jobs.length]]);
    jobs.push(...(reply?.[1] ?? []));
    cursor = reply ? show(reply[0]) : "0";
  } while (cursor !== "0" && jobs.length < most && ++pages < MAX_PAGES);
  return { jobs, cursor };
}

/**
 * Its children in the states that can hold it. `isWhole` is false if there may be more.
 * @param {Job} parent
 */
async function sampleOf(parent) {
  const states = [
    ...(parent["children-failed"] > 0 ? ["dead", "expired"] : []),
    ...(unfinishedChildren(parent) > 0 ? ["delayed", "ready", "leased"] : []),
  ];
  const replies = await runIfThere(states.map((state) => ["CHILDREN", parent.queue, parent.id, "STATE", state, "COUNT", SAMPLE_JOBS]));
  const pages = await Promise.all(replies.map((reply, i) => {
    /** @type {{jobs: Job[], cursor: string}} */
    const first = { jobs: reply?.[1] ?? [], cursor: reply ? show(reply[0]) : "0" };
    const most = SAMPLE_JOBS - first.jobs.length;
    if (first.cursor === "0" || most <= 0) return first;
    return childrenOf(parent, { state: states[i], most, cursor: first.cursor }).then(({ jobs, cursor }) => ({ jobs: [...first.jobs, ...jobs], cursor }));
  }));
  return { jobs: pages.flatMap((page) => page.jobs), isWhole: pages.every((page) => page.cursor === "0") };
}

/**
 * One child in thousands that a failure holds is seldom in a sample, but its queue lists it as failing.
 * @param {Job} parent
 * @param {Job[]} sample
 * @returns {Promise<Job[]>}
 */
async function failingChildren(parent, sample) {
  if (!may("FAILING")) return [];
  const queues = new Map(sample.filter((child) => child.children > 0).map((child) => [toUrl(child.queue), child.queue]));
  const lists = await runIfThere([...queues.values()].slice(0, 3).map((queue) => ["FAILING", queue, "NOPAYLOAD"]));
  return lists.flat().filter((job) => job["parent-id"] && jobKey({ queue: job["parent-queue"], id: job["parent-id"] }) === jobKey(parent));
}

/**
 * Null if it does not hold its parent, or only passes on what holds itself.
 * @param {Job} child
 */
function kindOf(child) {
  const why = whyOf(child);
  if (child.ended !== null) return child.optional ? null : "blocked";
  if (why.endsWith("paused")) return "paused";
  if (why.startsWith("child")) return null;
  return why === "backoff" ? "retrying" : "waiting";
}

/**
 * The most urgent kind of what holds a waiting job, on any level below it. `isInReach` is false if
 * the search met a child in another user's queue.
 * @param {Job} job
 */
async function findHolders(job) {
  /** @type {Holder[]} */
  const found = [];
  const stack = [{ parent: job, depth: 1 }];
  let isWhole = true;
  let isInReach = true;
  for (let parents = 0, read = 0; parents < SEARCH_PARENTS && read < SEARCH_JOBS; parents++) {
    const next = stack.pop();
    if (!next) break;
    const { parent, depth } = next;
    const sample = await sampleOf(parent).catch(nullIfForbidden);
    if (!sample) {
      isInReach = false;
      continue;
    }
    const jobs = sample.isWhole ? sample.jobs : [...sample.jobs, ...(await failingChildren(parent, sample.jobs))];
    const children = [...new Map(jobs.map((child) => [jobKey(child), child])).values()];
    read += jobs.length;
    isWhole &&= sample.isWhole;

    const holders = children.flatMap((child) => {
      const kind = kindOf(child);
      return kind ? [{ kind, parent, child, depth }] : [];
    });
    const isUnexplained = whyOf(parent) === "child-failed" && !holders.some(({ kind }) => kind === "blocked");
    if (parent["children-removed"] || parent["children-missing"] || isUnexplained) found.push({ kind: "blocked", parent, child: null, depth });
    found.push(...holders);

    const below = children.filter((child) => /^(child|job-paused)/.test(whyOf(child)) && (child.children > 0 || whyOf(child) === "child-failed"));
    below.sort((a, b) => Number(whyOf(a) === "child-failed") - Number(whyOf(b) === "child-failed"));
    stack.push(...below.map((child) => ({ parent: child, depth: depth + 1 })));
  }
  const worst = URGENCY.find((kind) => found.some((holder) => holder.kind === kind));
  return { holders: found.filter(({ kind }) => kind === worst), isWhole: isWhole && !stack.length, isInReach };
}

export const holdersOf = inBackground(findHolders);
