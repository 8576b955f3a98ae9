// Judges what the workers of an ORDERED queue saw, where only an ACK ends a run.
//
//   group:    the ids of its jobs, in the order of their enqueuing
//   delivery: {id, attempt, askedAt, gotAt, lease, answer?, answeredAt?}
//
// The server made a delivery between askedAt and gotAt, and heard its answer after answeredAt.
// Only what those times prove is a fault, so a slow worker causes none.

const surelyHeldUntil = (delivery) => Math.min(delivery.askedAt + delivery.lease, delivery.answeredAt ?? Infinity);

export function faultsInGroups(groups, deliveries) {
  const faults = [];
  const byId = new Map(groups.flat().map((id) => [id, []]));
  for (const delivery of deliveries) byId.get(delivery.id)?.push(delivery) ?? faults.push(`never added: ${delivery.id}`);
  for (const ids of groups) {
    let earlierEndedAt = -Infinity;
    for (const id of ids) {
      const attempts = byId.get(id).sort((a, b) => a.attempt - b.attempt);
      if (attempts.some((delivery) => delivery.gotAt < earlierEndedAt)) faults.push(`out of order: ${id}`);
      if (attempts.at(-1)?.answer === "ACK") earlierEndedAt = Math.max(earlierEndedAt, attempts.at(-1).answeredAt);
      else faults.push(`unfinished: ${id}`);
    }

    let heldUntil = -Infinity;
    for (const delivery of ids.flatMap((id) => byId.get(id)).sort((a, b) => a.gotAt - b.gotAt)) {
      if (delivery.gotAt < Math.min(heldUntil, surelyHeldUntil(delivery))) faults.push(`two leases: ${delivery.id}`);
      heldUntil = Math.max(heldUntil, surelyHeldUntil(delivery));
    }
  }
  return faults;
}
