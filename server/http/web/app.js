// Draws the page that the address names, and again every two seconds while it is visible.
import { openAddDialog } from "./add.js";
import { Refusal, info, whoIsLoggedIn } from "./api.js";
import { showName } from "./bytes.js";
import { find, h, patch } from "./dom.js";
import { absolute, counted, size } from "./format.js";
import { groupPage } from "./group.js";
import { jobPage } from "./job.js";
import { ignoreDoublePresses, keepingFocus } from "./keyboard.js";
import { emptyOverview, overviewPage } from "./overview.js";
import { empty, limitWords, name, trail } from "./parts.js";
import { queuePage } from "./queue.js";
import { roleWords, standbyPage } from "./role.js";
import { currentRoute, linkTo, linkWith, rememberPlace } from "./route.js";
import { PAGE_NEEDS, isReadOnly, may, mayAdd, mayName, setUser } from "./user.js";

const REFRESH_MS = 2000;

/** Without an answer for this long, the page says that it is out of date. */
const SILENCE_MS = 4000;

let latest = 0;
let timer = 0;
let drawnAt = 0;

/** @type {import("./route.js").Route | undefined} */
let drawn;

/**
 * How far each address was scrolled when it was left. The browser's own record is of no use, as it
 * scrolls before the page is there.
 * @type {Map<string, number>}
 */
const scrolls = new Map();

/**
 * The same for all the tabs and lists of one page.
 * @param {import("./route.js").Route} route
 */
const pageKey = ({ queue, id, options }) => linkTo(queue, id, { group: options.get("group") ?? "" });

/**
 * @param {string} state
 * @param {string} status
 * @param {string} warning
 */
function showStatus(state, status, warning) {
  document.body.dataset.state = state;
  patch(find("#status"), [new Text(status)]);
  patch(find("#banner"), warning ? [h("p", {}, warning)] : []);
}

/** An old page may stay up without the server, but not under another address. */
function dropOtherPage() {
  const route = currentRoute();
  if (drawn && linkWith(drawn) === linkWith(route)) return;
  const notice = empty("This page will show when the server answers.");
  showPage(route.queue ? h("div", {}, trail(), h("section.card", {}, notice)) : emptyOverview(route, notice), route);
  drawnAt = 0;
}

function showLost() {
  dropOtherPage();
  showStatus("lost", "Disconnected", `Connection lost. Trying again…${drawnAt ? ` This page is as of ${absolute(drawnAt)}.` : ""}`);
}

/**
 * Why a server that answers does not serve, or "".
 * @param {Record<string, string>} server
 */
const outageOf = (server) =>
  server.database_up === "0" ? "Database away"
  : server.log_stalled === "1" ? "Stalled"
  : server.loading === "1" ? "Loading"
  : server.master_link_status === "down" ? "No leader"
  : "";

/** @param {Record<string, string>} server */
function showServer(server) {
  const unreadable = Number(server.payloads_unreadable);
  const warnings = [
    server.log_disk_full === "1" && "The disk is full. New jobs are refused, and workers can still take and answer.",
    server.payloads_refused === "1" && "Payloads cannot be written to disk. New jobs are refused, and workers can still take and answer.",
    unreadable > 0 && `${counted(unreadable, "payload")} cannot be read from disk. No job is lost, and a restart mends every copy.`,
    server.draining === "1" && "The server is draining. It delivers nothing, and stops when the open leases have ended.",
  ];
  const outage = outageOf(server);
  showStatus(outage ? "impaired" : "live", [outage || "Live", ...roleWords(server), server.delayq_version].join(" · "), warnings.filter(Boolean).join(" "));
}

/**
 * @param {import("./user.js").User} user
 * @param {Record<string, string>} server
 */
function showUser(user, server) {
  setUser(user);
  patch(find("#user"), [h("span", {}, "Logged in as ", name(user.name), isReadOnly() && " · read-only")]);
  find("#add").hidden = !mayAdd() || server.role === "slave";
}

/**
 * Why the server would refuse the page, if it would.
 * @param {import("./route.js").Route} route
 */
function missingRight({ queue, id }) {
  const missing = PAGE_NEEDS[queue ? (id ? "job" : "queue") : "overview"].filter((command) => !may(command));
  if (missing.length) return h("p", {}, `You may not run ${missing.join(" or ")}. The category read has all that the pages need.`);
  return queue && !mayName(queue) && h("p", {}, name(queue), " is not one of your queues. ", limitWords());
}

/** @param {Element} cause */
const refusedPage = (cause) => h("div", {}, trail(), h("section.card", {}, empty("This page cannot be shown", cause)));

/** @param {import("./route.js").Context} context */
async function pageFor(context) {
  const { queue, id, group, server } = context;
  if (server.loading === "1") {
    return empty("Loading jobs", h("p", {}, `${size(Number(server.loading_loaded_bytes))} of ${size(Number(server.loading_total_bytes))}`));
  }
  if (server.role === "slave") return standbyPage(server);
  const cause = missingRight(context);
  if (cause) return refusedPage(cause);
  try {
    if (!queue) return await overviewPage(context);
    return await (id ? jobPage(context, queue, id) : group ? groupPage(context, queue, group) : queuePage(context, queue));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return refusedPage(h("p", {}, error.message));
  }
}

/**
 * @param {import("./route.js").Route} from
 * @param {import("./route.js").Route} to
 */
function moveView(from, to) {
  const isOtherPage = pageKey(from) !== pageKey(to);
  const isPaging = ["skip", "cursor", "after"].some((key) => from.options.get(key) !== to.options.get(key));
  const asksForList = to.options.has("tab") && (isOtherPage || from.options.get("tab") !== to.options.get("tab"));
  if (isOtherPage) find("main").focus({ preventScroll: true });
  if (history.state === "seen") scrollTo(0, scrolls.get(linkWith(to)) ?? 0);
  else if (asksForList && find(".groups")) find("[data-key=jobs]").scrollIntoView();
  else if (isOtherPage) scrollTo(0, 0);
  else if (isPaging) (find("[data-key=tabs]") ?? find("#filter"))?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {Element} page
 * @param {import("./route.js").Route} route
 */
function showPage(page, route) {
  const { queue, id, group } = route;
  if (drawn) scrolls.set(linkWith(drawn), scrollY);
  page.setAttribute("data-key", pageKey(route));
  keepingFocus(() => patch(find("main"), [page]));
  rememberPlace(route);
  document.title = [...[id ?? group, queue].flatMap((bytes) => (bytes?.length ? [showName(bytes)] : [])), "delayq"].join(" · ");
  if (drawn && linkWith(drawn) !== linkWith(route)) moveView(drawn, route);
  // Only Back and Forward come to an entry that has this mark.
  if (!history.state) history.replaceState("seen", "");
  drawn = route;
  drawnAt = Date.now();
}

async function draw() {
  const turn = ++latest;
  const route = currentRoute();
  clearTimeout(timer);
  timer = setTimeout(showLost, SILENCE_MS);
  try {
    const [server, user] = await Promise.all([info(), whoIsLoggedIn()]);
    if (turn !== latest) return;
    showUser(user, server);
    const page = await pageFor({ ...route, server, user, now: Number(server.server_time_usec) / 1000 });
    if (turn !== latest) return;
    showServer(server);
    showPage(page, route);
  } catch (error) {
    if (turn !== latest) return;
    dropOtherPage();
    if (error instanceof Refusal) showStatus("lost", "Refused", error.message);
    else showLost();
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || draw(), REFRESH_MS);
}

function onNewAddress() {
  const filter = /** @type {HTMLInputElement | null} */ (find("#filter"));
  const match = currentRoute().options.get("match") ?? "";
  if (filter && filter.value !== match) filter.value = match;
  document.querySelector("dialog")?.close();
  draw();
}

/** @param {string | null} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
}

find("#add").onclick = () => {
  const { queue, group } = currentRoute();
  openAddDialog(queue && mayName(queue) ? queue : null, group);
};
find("#theme").onclick = () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
};
matchMedia("(prefers-color-scheme: dark)").onchange = () => setTheme(localStorage.getItem("theme"));
setTheme(localStorage.getItem("theme"));
ignoreDoublePresses();
history.scrollRestoration = "manual";
addEventListener("hashchange", onNewAddress);
for (const event of ["refresh", "visibilitychange"]) addEventListener(event, draw);
draw();
