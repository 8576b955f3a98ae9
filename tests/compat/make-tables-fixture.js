// Has the earlier release fill a database, and records it and what that release shows on opening it
// again. This made tests/data/tables-1.sql and tables-1.maps, which must never change.
//
//   node tests/compat/make-tables-fixture.js PREFIX
import { writeFileSync } from "node:fs";
import { Database, Node, run, until } from "../cluster/rig.js";
import { OldNode } from "./old_node.js";

const prefix = process.argv[2];
const database = await Database.up();
try {
  const writer = await OldNode.start(database, "--test-clock", "2027-01-01T00:00:00Z");
  await writer.leads();
  await run("tests/compat/fill.sh", [writer.port]);
  await until("trimmed rows are deleted", async () =>
    (await database.sql("SELECT min(number) = min(first_batch) FROM delayq_batches, delayq_shards")) === "t");
  await Node.stopAll();

  // The fixture must open whatever the date is.
  await database.sql("UPDATE delayq_shards SET expires = '2000-01-01', heartbeat = '2000-01-01'; DELETE FROM delayq_nodes");
  const dump = await run("pg_dump", ["--no-owner", "--no-privileges", database.conninfo], { maxBuffer: 1e8 });
  writeFileSync(`${prefix}.sql`, `${dump.split("\n").filter((line) => !/^(--|\\(un)?restrict|$)/.test(line)).join("\n")}\n`);

  const reader = await OldNode.start(database, "--test-clock", "2027-01-01T00:10:00Z");
  await reader.leads();
  writeFileSync(`${prefix}.maps`, `${await run("tests/compat/dump.sh", [reader.port], { maxBuffer: 1e8 })}\n`);
} finally {
  await Node.stopAll();
  await database.control("down");
}
