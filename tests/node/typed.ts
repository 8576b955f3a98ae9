// Compiled against the installed package. Each @ts-expect-error is a mistake that the types must catch.
import { Redis } from "ioredis";
import { Queue, Snooze, Worker } from "delayq";
import { startServer } from "delayq/testing";

const mail = new Queue<{ to: string }, number>("mail", { connection: new Redis() });
const id: string = await mail.enqueue({ to: "ann" }, { at: new Date() });
export const length: number = await mail.result(id);
export const ids: string[] = await mail.enqueueMany([{ payload: { to: "bob" } }], { delay: "1s" });
export const now: Date = await (await startServer()).advance("3d");

new Worker(mail, async (job) => {
  if (job.signal.aborted) throw new Snooze("1m");
  // @ts-expect-error
  job.followUp(mail, { from: "ann" });
  return job.payload.to.length;
});

// @ts-expect-error
export const taken: string[] = await mail.enqueueMany([{ payload: { to: "bob" }, id: "a" }]);
// @ts-expect-error
await mail.enqueue({ to: 5 });
// @ts-expect-error
await mail.enqueue({ to: "ann" }, { jobId: "a" });
// @ts-expect-error
await mail.schedule("daily", { to: "ann" }, { tz: "UTC" });
// @ts-expect-error
new Worker(mail, (job) => job.payload.from);
