/*
 * The desk: what the loop and the log's two threads share, under one lock.
 *
 * The keeper follows the log or leads it. The janitor has a connection of its own, so that keeping
 * up with the other nodes and deleting trimmed rows delay no commit.
 */
#pragma once

#include "log/postgres/database.h"
#include "log/postgres/ledger.h"

#include <pthread.h>

/* The columns of a page: the shard's row, and one of its batches if there are any. */
enum page_column {
    PAGE_STORE_ID,
    PAGE_EPOCH,
    PAGE_LEADER,
    PAGE_LEASE_LEFT_US,
    PAGE_UPTIME_US,
    PAGE_SILENCE_US,
    PAGE_FIRST_BATCH,
    PAGE_LAST_BATCH,
    PAGE_LAST_HASH,
    PAGE_REPLICATES,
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

struct desk {
    struct log log;
    struct postgres_options options;
    char *place;
    int changed;   /* an eventfd for the loop */
    int interrupt; /* and one for the threads */

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t for_keeper;
    pthread_cond_t for_janitor;
    struct cluster_status cluster;
    GArray *peers;
    struct ledger ledger;
    uint64_t unread_bytes; /* an estimate of what the ledger lacks */

    GQueue pages;    /* fetched, for the loop to read and then free */
    bool must_reset; /* the keeper does nothing until the loop has read LOG_RESET */

    struct bytes batch; /* absent unless one is in flight */
    uint64_t committed;
    uint64_t trim_before;
    uint64_t trimmed;

    bool renewal_unseen;     /* the loop has not looked at the standing since the latest renewal */
    bool keeper_troubled;    /* its latest statement failed, and that has been reported */
    const char *slow_commit; /* what the janitor has seen a commit stalled by, or NULL */
    bool has_tables;
    bool peers_changed;
    bool resigning;
    bool keeper_done;
    bool failed;
    struct failure failure;
};

static inline void desk_lock(struct desk *desk)
{
    pthread_mutex_lock(&desk->lock);
}

static inline void desk_unlock(struct desk *desk)
{
    pthread_mutex_unlock(&desk->lock);
}

static inline int64_t desk_now_us(const struct desk *desk)
{
    return desk->options.uptime_us();
}

/* Tells the loop that something has changed. */
void desk_announce(struct desk *desk);

/* The rest are called with the lock. */

/* Returns when signalled, or after this long. */
void desk_wait(struct desk *desk, pthread_cond_t *condition, int64_t duration_us);

/* Stops the server. */
void desk_fail(struct desk *desk, const char *cause);

void desk_note_new_leader(struct desk *desk);
