/* Rebuilds a core from the records of an earlier one. Replay enforces no limit and logs nothing. */
#pragma once

#include "core/format2.h"

/*
 * Replays records, and moves past them, until the steps are used up. A sweep takes a step for each
 * job. The core's time and batch number must be those of the batch.
 */
enum decoding replay_records(struct core *core, struct bytes *records, size_t *steps,
                             struct failure *failure);

/* Whether the latest record needs more steps. */
bool replay_is_midway(const struct core *core);

/* Call with the time set to the present: gives open leases time for their workers to reconnect. */
void replay_finish(struct core *core);
