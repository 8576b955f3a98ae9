/* The janitor: says that this node is there, finds the others, and deletes trimmed batches. */
#pragma once

void *janitor_run(void *desk);
