/*
 * What the loop and the log's two threads share, under one lock.
 *
 * The log thread follows the log or leads it. The maintenance thread has a connection of its own,
 * so that keeping up with the other nodes and deleting trimmed rows delay no commit.
 */
#pragma once

#include "log/postgres/batch_sizes.h"
#include "log/postgres/database.h"

#include <pthread.h>

/* The columns of a page: the shard's row, and one of its batches if there are any. */
enum page_column {
    PAGE_STORE_ID,
    PAGE_EPOCH,
    PAGE_LEADER,
    PAGE_EXPIRES_IN_US,
    PAGE_UPTIME_US,
    PAGE_SILENCE_US,
    PAGE_FIRST_BATCH,
    PAGE_LAST_BATCH,
    PAGE_LAST_HASH,
    PAGE_REPLICATES,
    PAGE_VERSION,
    PAGE_NUMBER,
    PAGE_PREVIOUS_HASH,
    PAGE_HASH,
    PAGE_BODY
};

struct page {
    PGresult *rows;
    int next_row;
    int64_t current_at_us; /* 0 unless it reaches the end of the log */
};

struct shared_state {
    struct log log;
    struct postgres_options options;
    char *place;
    int changed;   /* an eventfd for the loop */
    int interrupt; /* and one for the threads */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t for_log_thread;
    pthread_cond_t for_maintenance;
    struct cluster_status cluster;
    GArray *peers;
    struct batch_sizes sizes;
    uint64_t unread_bytes; /* an estimate of what `sizes` lacks */

    GQueue pages;    /* fetched, for the loop to read and then free */
    bool must_reset; /* the log thread does nothing until the loop has read LOG_RESET */

    struct bytes batch; /* absent unless one is in flight */
    uint64_t committed;
    uint64_t trim_before;
    uint64_t trimmed;

    bool
        renewal_unseen; /* the loop has not looked at the cluster status since the latest renewal */
    bool log_thread_troubled; /* its latest statement failed, and that has been reported */
    const char *slow_commit; /* what the maintenance thread has seen a commit stalled by, or NULL */
    bool has_tables;
    bool peers_changed;
    bool resigning;
    bool log_thread_done;
    bool failed;
    struct failure failure;
};

static inline void shared_lock(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->lock);
}

static inline void shared_unlock(struct shared_state *shared)
{
    pthread_mutex_unlock(&shared->lock);
}

static inline int64_t shared_now_us(const struct shared_state *shared)
{
    return shared->options.uptime_us();
}

/* Tells the loop that something has changed. */
void shared_announce(struct shared_state *shared);

/* The rest are called with the lock. */

/* Returns when signalled, or after this long. */
void shared_wait(struct shared_state *shared, pthread_cond_t *condition, int64_t duration_us);

/* Stops the server. */
void shared_fail(struct shared_state *shared, const char *cause);

void shared_note_new_leader(struct shared_state *shared);
