// Judges what producers and workers saw. Times are this process's, in milliseconds.
//
//   job:      {id, sentAt, delay, confirmed}
//   delivery: {id, receipt, attempt, askedAt, gotAt, lease, ackSentAt?, ackedAt?, nackSentAt?}

export function faultsIn(jobs, deliveries) {
  const faults = [];
  const byId = new Map(jobs.map((job) => [job.id, { ...job, deliveries: [] }]));
  const receipts = new Set();
  for (const delivery of deliveries) {
    if (receipts.has(delivery.receipt)) faults.push(`receipt repeated: ${delivery.id}`);
    receipts.add(delivery.receipt);
    byId.get(delivery.id)?.deliveries.push(delivery) ?? faults.push(`never added: ${delivery.id}`);
  }
  for (const job of byId.values()) {
    const due = job.sentAt + job.delay;
    if (job.confirmed && !job.deliveries.some((delivery) => delivery.ackSentAt)) faults.push(`lost: ${job.id}`);
    if (job.deliveries.some((delivery) => delivery.gotAt < due)) faults.push(`early: ${job.id}`);
    if (job.deliveries.filter((delivery) => delivery.ackedAt).length > 1) faults.push(`acknowledged twice: ${job.id}`);

    // A lease began no sooner than it was asked for, and a later attempt has a higher number.
    for (const first of job.deliveries) {
      const endsBy = Math.min(Math.max(first.askedAt, due) + first.lease, first.nackSentAt ?? Infinity);
      for (const second of job.deliveries.filter((each) => each !== first && each.attempt >= first.attempt)) {
        if (first.ackedAt) faults.push(`back after its acknowledgement: ${job.id}`);
        else if (second.gotAt < endsBy || second.attempt === first.attempt) faults.push(`two leases: ${job.id}`);
      }
    }
  }
  return faults;
}
