/*
 * The log: batches of bytes, numbered one after another from 1. It knows nothing of jobs.
 *
 * A log is read once from its oldest batch, then started, then appended to. One thread makes all
 * the calls here; after log_start none of them waits for the disk, except log_close.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "log/cluster_status.h"

/* A wait for the disk or the database that lasts this long is a stall. */
#define LOG_STALL_US SECONDS(5)

enum log_sync {
    LOG_SYNC_ALWAYS,
    LOG_SYNC_EVERYSEC,
    LOG_SYNC_NO
};

struct log_batch {
    uint64_t number;
    struct bytes body; /* good until the next read */
    const char *where; /* for messages: the file and offset */
};

enum log_read {
    LOG_BATCH,
    LOG_END,
    LOG_DAMAGED, /* or unreadable. Nothing on disk has been changed */

    /* Only from a shared log. */
    LOG_WAIT, /* read again when the status has changed */
    LOG_RESET /* all that has been read or appended is void; reading starts again */
};

struct log_status {
    uint64_t committed;  /* the newest batch that may be acknowledged; 0 in a new log */
    uint64_t trimmed;    /* the `before` of the latest trim that has finished */
    uint64_t used_bytes; /* of the segments that hold batches, the last as far as it is written */
    uint64_t read_bytes; /* how much of that has been read, while reading */
    uint64_t held_bytes; /* all that the log occupies, spare space included */
    uint64_t room_bytes; /* what batches after `committed` can add up to with no new space */
    uint64_t segment_bytes; /* the unit in which space is taken and freed */
    unsigned format;        /* the newest format of records that may be appended */
    bool full;              /* no more room can be had for now */
    const char *stall;      /* NULL, or a static text that says what the log is stalled by */
};

struct log {
    const struct log_methods *methods;
};

struct log_methods {
    enum log_read (*read)(struct log *log, struct log_batch *batch, struct failure *failure);

    /* After LOG_END: mends a torn tail and gets ready to append. Needs no new space. */
    bool (*start)(struct log *log, struct failure *failure);

    /*
     * Starts to commit the batch numbered `committed` + 1. Only one is in flight, and its bytes,
     * which are never empty, stay in place until it is committed.
     */
    void (*append)(struct log *log, struct bytes body);

    /*
     * The lowest `before` for which a trim frees at least `bytes`, or as much as any trim can;
     * 0 if no trim would free anything.
     */
    uint64_t (*trim_point)(struct log *log, uint64_t bytes);

    /*
     * Starts to drop the batches before a trim point. Whatever the sync mode, all that has been
     * committed is made durable first. Only one trim is in flight.
     */
    void (*trim)(struct log *log, uint64_t before);

    /* Asks the log to keep `room_bytes` at or above this from now on, as far as the disk allows. */
    void (*keep_room)(struct log *log, uint64_t bytes);

    void (*set_sync)(struct log *log, enum log_sync sync);

    /* A descriptor to watch edge-triggered, and never to read: an edge means a new status. */
    int (*descriptor)(struct log *log);

    /* Gets the status. False once a write or sync has failed: nothing more will be committed. */
    bool (*poll)(struct log *log, struct log_status *status, struct failure *failure);

    /* Finishes what is in flight, syncs, and frees the log. One that never started is unchanged. */
    bool (*close)(struct log *log, struct failure *failure);

    /*
     * These two are NULL unless the log is shared. The first also returns a reference to the known
     * nodes, as struct peer_node. Once the status no longer `leads`, read again.
     */
    GArray *(*get_cluster_status)(struct log *log, struct cluster_status *cluster);

    /* Gives up the lead, or the wish for it, for good. Nothing may be in flight that matters. */
    void (*resign)(struct log *log);
};
