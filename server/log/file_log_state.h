/* What the file log's methods and its threads share. Nothing else includes this. */
#pragma once

#include "log/disk_watchdog.h"
#include "log/file_log.h"
#include "log/writer.h"

#include <pthread.h>

/* The one sync that runs beside the commits. The committer begins and ends it. */
struct background_sync {
    enum {
        BACKGROUND_NONE,
        BACKGROUND_BEGUN,
        BACKGROUND_DONE
    } state;
    struct writer_sync sync;
    int64_t unsynced_since_us; /* of the batches that it covers */
    uint64_t trim_segment;     /* of the trim that it covers, or 0 */
    bool wants_mark;
};

struct file_log {
    struct log log;
    struct disk *disk;
    struct file_log_options options;
    struct reader *reader; /* NULL once started */
    struct segment_pool *pool;
    struct writer writer;      /* the committer's alone */
    int changed;               /* an eventfd */
    struct watchdog *watchdog; /* NULL if stepwise */
    pthread_t committer;
    pthread_t syncer;
    pthread_t housekeeper;
    bool threads_run;

    pthread_mutex_t lock; /* for all below, and for options.sync */
    pthread_cond_t has_commit;
    pthread_cond_t has_sync;
    pthread_cond_t has_chore;
    struct background_sync background;
    struct bytes batch;    /* absent unless one waits or is being written */
    uint64_t trim_before;  /* of the latest trim */
    uint64_t trim_segment; /* the oldest that it needs; 0 until it is synced */
    uint64_t trimmed;
    uint64_t committed;
    uint64_t tail_bytes;
    uint64_t tail_room_bytes;
    unsigned tail_format;
    int64_t idle_at_us;        /* when to sync and vouch */
    int64_t unsynced_since_us; /* the first everysec commit that no sync covers yet, or NEVER_US */
    bool chores_pending;
    bool upgrade_pending; /* the tail is in an older format, and space may have come free */
    bool stopping;
    bool failed;
    struct failure failure;
};

static inline struct file_log *lock(struct log *log)
{
    struct file_log *self = (struct file_log *)log;

    pthread_mutex_lock(&self->lock);
    return self;
}

static inline void unlock(struct file_log *self)
{
    pthread_mutex_unlock(&self->lock);
}
