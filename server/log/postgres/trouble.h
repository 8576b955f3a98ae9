/* What the log thread does when a statement fails: it says so once, waits, and frees the row. */
#pragma once

#include "log/postgres/log_thread_state.h"

/* Runs a statement. NULL after a failure, which is noted as trouble. */
PGresult *ask_or_note_trouble(struct log_thread *thread, const char *sql,
                              const struct parameter *parameters, int64_t patience_us);

/* After a statement has failed: notes the trouble, and frees the shard's row if that was why. */
void trouble_note_failure(struct log_thread *thread, int64_t patience_us);

/* Reports the database's failure, once, and waits a little. */
void trouble_note(struct log_thread *thread);

/* Reports that the trouble is over, if there was any. Called with the lock. */
void trouble_note_end(struct log_thread *thread);
