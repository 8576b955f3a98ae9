/* A standby's work: it fetches new batches, and claims the shard when its leader has timed out. */
#pragma once

#include "log/postgres/log_thread_state.h"

/* Does one thing, or waits a little for one. Called without the lock. */
void standby_step(struct log_thread *thread);
