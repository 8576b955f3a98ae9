// The parts of a job's page that show its tree: its ancestors, what holds it, and its children.
import { jobButtons, skipButton, treeButtons } from "./actions.js";
import { nullIfForbidden } from "./api.js";
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { ancestorsOf, childrenOf, holdersOf } from "./family.js";
import { count, counted, relative } from "./format.js";
import { PAGE_JOBS, cursorPager, cursorsIn } from "./paging.js";
import {
  REASONS, STATES, badge, childCount, empty, errorExcerpt, excerpt, isInTrouble, jobKey, jobLink, name, pauseEnd, queueLink, stateBadge,
  table, tabs, unfinishedChildren, whyOf,
} from "./parts.js";
import { linkTo, linkWith } from "./route.js";
import { may, queueLimits } from "./user.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./family.js").Holder} Holder */
/** @typedef {{job: Job, depth: number, isOpen: boolean, shown: number}} Row */

const SHOWN_HOLDERS = 3;

/** A row unfolds to this many children, and to this depth. The rest are on their parent's own page. */
const UNFOLDED_JOBS = 10;
const UNFOLDED_LEVELS = 4;

/** A longer line of ancestors keeps only its ends. */
const SHOWN_ANCESTORS = 4;

/** @param {Job} job */
const placed = (job) => [jobLink(job), " in ", name(job.queue)];

/** @param {Job} job */
export async function ancestry(job) {
  if (!job["parent-id"]) return null;
  const parent = { queue: job["parent-queue"], id: job["parent-id"] };
  const ancestors = (await ancestorsOf(job)) ?? [];
  const hidden = ancestors.length - SHOWN_ANCESTORS;
  const steps = ancestors.map(jobLink);
  if (hidden > 0) steps.splice(1, hidden, h("span", {}, `${count(hidden)} more`));
  return h("nav.ancestry", { "aria-label": "Ancestors" },
    job.optional ? "An optional child of " : "A child of ", placed(parent), ".",
    ancestors.length > 1 && h("div", {}, steps.map((step) => [step, " › "]), name(job.id)));
}

/**
 * @param {Job} child
 * @param {number} now
 * @returns {import("./dom.js").Part[]}
 */
function plight(child, now) {
  const [state, why] = [show(child.state), whyOf(child)];
  const error = child.error?.length ? [": ", errorExcerpt(child.error)] : ["."];
  if (state === "dead") return [", which is dead", ...error];
  if (state === "expired") return [", which was too late to run, and expired."];
  if (state === "leased") return [", which a worker has now."];
  if (why === "job-paused") return [`, which is paused${pauseEnd(child, now)}.`];
  if (why === "backoff") return [`, which failed and is tried again ${relative(child["ready-at"], now)}`, ...error];
  if (why === "not-due") return [`, which is due ${relative(child["ready-at"], now)}.`];
  if (why === "paused") return [". ", h("a", { href: linkTo(child.queue) }, "That queue"), " is paused."];
  return [`. ${REASONS[why]}`];
}

/** @param {Job} parent */
function absentChildren(parent) {
  const [removed, missing] = [parent["children-removed"], parent["children-missing"]];
  return [
    removed > 0 && `${childCount(removed)} that ${removed === 1 ? "was" : "were"} removed unfinished`,
    missing > 0 && `${childCount(missing)} that an import has not loaded yet`,
  ].filter(Boolean).join(" and ") || "a child that failed";
}

/**
 * @param {Holder} holder
 * @param {number} now
 */
function holderLine({ kind, parent, child, depth }, now) {
  return h("div", { "data-key": jobKey(child ?? parent) },
    kind === "blocked" || kind === "paused" ? "Held by " : "Waits for ",
    child ? [...placed(child), ...plight(child, now)] : `${absentChildren(parent)}.`,
    depth > 1 && h("span.faint", {}, ` (${counted(depth, "level")} down, under `, jobLink(parent), ")"));
}

/**
 * @param {{holders: Holder[], isWhole: boolean}} search
 * @param {number} now
 */
function holdersNotice({ holders, isWhole }, now) {
  const kind = holders[0]?.kind;
  const shown = holders.slice(0, kind === "waiting" ? 1 : SHOWN_HOLDERS);
  const skip = kind === "blocked" && skipButton(holders[0].parent);
  return (holders.length > 0 || !isWhole) && h("div.notice.holders", { class: kind, "data-key": "holders" },
    shown.map((holder) => holderLine(holder, now)),
    kind !== "waiting" && holders.length > shown.length &&
      h("div.faint", {}, `And ${isWhole ? "" : "at least "}${count(holders.length - shown.length)} more.`),
    !isWhole && kind !== "blocked" && h("div.faint", {}, "The tree is large, and only a part of it was searched."),
    skip && h("div.buttons", {}, skip));
}

/**
 * @param {Job} parent
 * @param {boolean} [withWords]
 */
function progress(parent, withWords = false) {
  /** @type {[string, string, number][]} */
  const all = [
    ["done", "done", parent["children-done"]],
    ["failed", "dead", parent["children-failed"]],
    ["removed", "dead", parent["children-removed"]],
    ["not loaded", "paused", parent["children-missing"]],
    ["to go", "unfinished", unfinishedChildren(parent)],
  ];
  const shares = all.filter(([, , number]) => number > 0);
  const total = shares.reduce((sum, [, , number]) => sum + number, 0);
  const words = `${count(parent["children-done"])} of ${count(total)} done`;
  let before = 0;
  const bars = shares.map(([, kind, number]) => h("line", { class: kind, x1: `${(100 * before) / total}%`, x2: `${(100 * (before += number)) / total}%` }));
  return total > 0 && h("div.progress", {},
    h("svg", { role: "progressbar", "aria-label": words, "aria-valuenow": parent["children-done"], "aria-valuemax": total }, bars.reverse()),
    h("span", {}, words),
    withWords && shares.filter(([word]) => word !== "done").map(([word, kind, number]) => h("span.legend", { class: kind }, `${count(number)} ${word}`)));
}

/**
 * The jobs, each followed by its children if it is unfolded.
 * @param {Job[]} jobs
 * @param {string[]} unfolded
 * @returns {Promise<Row[]>}
 */
async function rowsOf(jobs, unfolded, depth = 0) {
  const branches = await Promise.all(jobs.map(async (job) => {
    const isOpen = depth < UNFOLDED_LEVELS && job.children > 0 && unfolded.includes(jobKey(job));
    const children = isOpen ? (await childrenOf(job, { most: UNFOLDED_JOBS }).catch(nullIfForbidden))?.jobs ?? [] : [];
    return [{ job, depth, isOpen, shown: children.length }, ...(await rowsOf(children, unfolded, depth + 1))];
  }));
  return branches.flat();
}

/**
 * @param {Job} parent
 * @param {import("./route.js").Route} route
 */
async function childList(parent, route) {
  const { options } = route;
  const state = STATES.find((each) => each === options.get("tab")) ?? "";
  const unfolded = options.get("open")?.split(" ") ?? [];
  const { jobs, cursor } = await childrenOf(parent, { most: PAGE_JOBS, state, cursor: cursorsIn(route).at(-1) });

  /** @param {Row} row */
  function lead({ job, depth, isOpen, shown }) {
    const open = (isOpen ? unfolded.filter((key) => key !== jobKey(job)) : [...unfolded, jobKey(job)]).join(" ");
    return h("div.branch", { "data-depth": depth },
      job.children > 0 && depth < UNFOLDED_LEVELS
        ? h("a.fold", { href: linkWith(route, { open }), "aria-label": isOpen ? "Fold" : "Unfold" }, isOpen ? "▾" : "▸")
        : h("span.fold"),
      h("div", {}, jobLink(job), isOpen && shown < job.children && h("small.faint", {}, `${shown} of ${count(job.children)} shown`)));
  }

  return [
    h("div.heading", { "data-key": "tabs" },
      tabs("Children", ["", ...STATES].map((tab) => [linkWith(route, { tab, cursor: "", open: "" }), tab || "All", tab === state])), h("span")),
    jobs.length
      ? table(await rowsOf(jobs, unfolded), ({ job }) => jobKey(job), [
          ["Job", "lead", lead],
          ["Queue", "group", ({ job }) => queueLink(job.queue)],
          ["State", "", ({ job }) => [stateBadge(job), " ", job.optional > 0 && badge("optional")]],
          ["Progress, result or error", "wide", ({ job }) =>
            job.error?.length && isInTrouble(job)
              ? h("span.error", {}, errorExcerpt(job.error))
              : progress(job) || ((job.result ?? job.progress) && excerpt(job.result ?? job.progress))],
          ["Actions", "actions", ({ job }) => show(job.state) !== "done" && jobButtons(job)],
        ])
      : empty(`No ${options.has("cursor") || cursor !== "0" ? "more " : ""}${state && `${state} `}children${cursor === "0" ? "" : " on this page"}.`),
    cursorPager(route, cursor !== "0" && cursor, !state && jobs.length < parent.children ? `${jobs.length} of ${count(parent.children)}.` : ""),
  ];
}

/**
 * What holds a parent, and its children. Nothing for any other job.
 * @param {Job} job
 * @param {import("./route.js").Context} context
 */
export async function treeParts(job, context) {
  if (!job.children && !job["children-removed"] && !job["children-missing"] && whyOf(job) !== "child-failed") return [];
  const [search, list] = await Promise.all([
    job.why && may("CHILDREN") ? holdersOf(job) : { holders: [], isWhole: true, isInReach: true },
    job.children > 0 && may("CHILDREN") ? childList(job, context).catch(nullIfForbidden) : [],
  ]);
  const isInReach = list !== null && search?.isInReach !== false;
  const hasDead = job["children-failed"] > 0 || Boolean(search?.holders.some(({ child }) => child && show(child.state) === "dead"));
  return [
    search ? holdersNotice(search, context.now) : h("p.notice", {}, "Looking for what holds it…"),
    h("section.card.children", { "data-key": "children" },
      h("div.heading", {}, h("h2", {}, "Children"), treeButtons(job, { hasDead, isInReach: isInReach && Boolean(search || !queueLimits()) })),
      progress(job, true),
      !isInReach && h("p.faint", {}, "A part of this tree is in queues that are not yours, so you cannot see all of it or act on the whole."),
      list),
  ];
}
