/* The leader's work: it commits batches, trims the log, and renews its hold on the shard. */
#pragma once

#include "log/postgres/log_thread_state.h"

/* Does one thing, or waits a little for one. Called without the lock. */
void leader_step(struct log_thread *thread);

/* Lets another node take over at once, if this one holds the shard. */
void leader_resign(struct log_thread *thread);
