// A node's place in a cluster.
import { h } from "./dom.js";
import { duration } from "./format.js";
import { empty, facts } from "./parts.js";

/**
 * For the header. A server on files has no role to speak of.
 * @param {Record<string, string>} server
 */
export function roleWords(server) {
  if (!server.epoch) return [];
  const shard = server.shards === "1" ? "" : ` of shard ${server.shard}/${server.shards}`;
  return [`${server.role === "master" ? "leader" : "standby"}${shard}`, `epoch ${server.epoch}`];
}

/** @param {Record<string, string>} server */
export function standbyPage(server) {
  const leader = `${server.master_host}:${server.master_port}`;
  const isInformed = server.database_up === "1";
  const hasLeader = server.master_link_status === "up";

  // Nodes with the same settings have their dashboards the same distance from their Redis ports.
  const port = Number(server.master_port) + Number(server.http_port) - Number(server.tcp_port);
  const host = server.master_host.includes(":") ? `[${server.master_host}]` : server.master_host;
  return h("section.card", {},
    !isInformed
      ? empty("The database is away", h("p", {}, "This node confirms nothing until it is back."))
      : hasLeader
        ? empty("This node is a standby", h("p", {}, "The queues are on ", h("a", { href: `http://${host}:${port}/${location.hash}` }, "the leader's dashboard"), "."))
        : empty("No node leads", h("p", {}, "One takes over as soon as the database can commit.")),
    facts([
      ["Leader", hasLeader && leader],
      ["Epoch", server.epoch],
      ["Behind by", isInformed ? duration(Number(server.standby_lag_ms)) : "not known"],
      ["Batches to apply", isInformed && server.standby_lag_batches],
    ]));
}
