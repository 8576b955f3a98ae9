// Works until its input ends: ioredis.js HOST:PORT,... QUEUE...
import { setTimeout as sleep } from "node:timers/promises";
import Redis from "ioredis";

const [addresses, ...queues] = process.argv.slice(2);
const cluster = new Redis.Cluster(addresses.split(","), { redisOptions: { socketTimeout: 3000 } })
  .on("error", (error) => console.error(error.message));

process.stdin.on("end", () => process.exit()).resume();
for (;;) {
  for (const queue of queues) {
    try {
      await cluster.call("ENQUEUE", queue, "x");
      const job = await cluster.call("BTAKE", queue, "TIMEOUT", "1s");
      if (job && (await cluster.call("ACK", queue, job[3]))) console.log(queue);
    } catch (error) {
      console.error(error.message);
    }
    await sleep(5);
  }
}
