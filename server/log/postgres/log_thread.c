#include "log/postgres/log_thread.h"

#include "log/postgres/leader.h"
#include "log/postgres/schema.h"
#include "log/postgres/standby.h"
#include "log/postgres/trouble.h"

static void prepare_tables(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;
    enum schema_state state = schema_prepare(&thread->database, random_next(&thread->random) | 1);

    if (state == SCHEMA_LATER)
        trouble_note(thread);
    shared_lock(shared);
    if (state == SCHEMA_REFUSED)
        shared_fail(shared, thread->database.failure.text);
    shared->has_tables = state == SCHEMA_READY;
    shared_note_new_leader(shared);
    shared_unlock(shared);
}

void *log_thread_run(void *argument)
{
    struct shared_state *shared = argument;
    struct log_thread thread = {shared,
                                {&shared->options, true, .interrupt = shared->interrupt},
                                .random = {shared->options.seed}};

    shared_lock(shared);
    while (!shared->resigning && !shared->failed) {
        void (*step)(struct log_thread *) = !shared->has_tables ? prepare_tables
                                            : thread.has_won    ? leader_step
                                                                : standby_step;

        shared_unlock(shared);
        step(&thread);
        shared_lock(shared);
    }
    shared->cluster.serves_until_us = 0;
    shared_unlock(shared);
    leader_resign(&thread);
    database_close(&thread.database);
    shared_lock(shared);
    shared->log_thread_done = true;
    pthread_cond_broadcast(&shared->for_maintenance);
    shared_unlock(shared);
    return NULL;
}
