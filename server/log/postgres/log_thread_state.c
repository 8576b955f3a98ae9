#include "log/postgres/log_thread_state.h"

#include "base/report.h"

#include <xxhash.h>

uint64_t batch_hash(uint64_t previous_hash, struct bytes body)
{
    return XXH3_64bits_withSeed(body.data, body.size, previous_hash);
}

void log_thread_note_version(struct log_thread *thread, unsigned version)
{
    struct shared_state *shared = thread->shared;

    if (version == shared->cluster.format)
        return;
    if (version < TABLES_VERSION)
        report(REPORT_NOTICE,
               "the tables have version %u. Once every node runs this release, 'delayq-server "
               "upgrade' with the nodes' settings raises them to %d",
               version, TABLES_VERSION);
    else if (shared->cluster.format)
        report(REPORT_NOTICE, "the tables have been raised to version %u", version);
    shared->cluster.format = version;
}

void log_thread_start_over(struct log_thread *thread, const char *cause)
{
    struct shared_state *shared = thread->shared;

    report(REPORT_WARNING, "%s; loading the jobs again", cause);
    *thread = (struct log_thread){shared, thread->database, .random = thread->random};
    shared_lock(shared);
    shared->cluster.leads = shared->cluster.warm = false;
    shared->cluster.serves_until_us = 0;
    shared->batch = NO_BYTES;
    shared->must_reset = true;
    batch_sizes_trim(&shared->sizes, UINT64_MAX);
    shared_note_new_leader(shared);
    shared_unlock(shared);
    shared_announce(shared);
}
