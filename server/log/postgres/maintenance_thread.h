/* The maintenance thread: says that this node is there, finds the others, and deletes trimmed
 * batches. */
#pragma once

void *maintenance_run(void *shared);
