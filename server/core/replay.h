/* Rebuilds a core from the records of an earlier one. Replay enforces no limit and logs nothing. */
#pragma once

#include "core/format2.h"

/* The core's time and batch number must be those of the batch. */
enum decoding replay_records(struct core *core, struct bytes records, struct failure *failure);

/* Call with the time set to the present: gives open leases time for their workers to reconnect. */
void replay_finish(struct core *core);
