/*
 * The payloads that live apart: which are in memory, and which are next to leave it or come back.
 * The log stays the only truth; the scratch file has copies. Nothing here touches that file. The
 * owner takes away `transfers`, has them done, and brings them back (core/payload_transfers.h).
 */
#pragma once

#include "core/queue.h"
#include "core/regions.h"

enum {
    /* What a held payload takes besides its bytes. */
    PAYLOAD_OVERHEAD_BYTES = sizeof(struct payload) + 24,

    /* A smaller one would save little over its handle. */
    PAYLOAD_APART_BYTES = 2 * sizeof(struct payload_handle)
};

/* It outlives any core that uses it, as a reply may still wait for a payload. */
struct payloads {
    int64_t limit; /* payload-memory */
    GQueue lists[PAYLOAD_STATES];
    int64_t list_bytes[PAYLOAD_STATES];
    struct regions regions;
    GQueue transfers;

    int64_t cold; /* jobs whose payload is not in memory */
    int64_t cold_bytes;
    int64_t unreadable; /* of those */
    int64_t owed;       /* payloads that are owed and have not come */
    int64_t moving;
    bool has_lost_owed;
    bool is_awaited;        /* not all that are wanted are for jobs that are not due yet */
    bool has_dropped_read;  /* one that was not begun; for the owner to clear */
    int write_error;        /* an errno, until a write succeeds or none is needed */
    int read_error;         /* the latest; EBADMSG for a wrong checksum */
    int64_t write_again_us; /* both on the clock that payloads_start_transfers is given */
    int64_t read_again_us;
    int64_t reads; /* these two count since start-up */
    int64_t failures;
};

void payloads_init(struct payloads *all, uint32_t region_bytes);

/* No job, pin or transfer under way may be left. */
void payloads_fini(struct payloads *all);

/* Whether a new payload of this size lives apart. `all` may be NULL. */
static inline bool payloads_keep_apart(const struct payloads *all, size_t size)
{
    return all && all->limit > 0 && (int64_t)size >= MIN(all->limit, PAYLOAD_APART_BYTES);
}

/* These three set up and end the handle of a job whose payload is apart. */
void payload_add(struct job *job, struct bytes bytes);
void payload_hand_over(struct job *from, struct job *to);
void payload_remove(struct job *job);

/* Says when it is needed, if it is in memory. */
void payload_expect(struct job *job, bool soon);

/* Has it read, if it is cold. */
void payload_want(const struct job *job);

/* Likewise, and keeps it from then on, even if the job goes. */
struct payload *payload_pin(const struct job *job);
void payload_unpin(void *payload);

/* An empty array that unpins its payloads when it is freed. */
GPtrArray *payload_pins_new(void);

/* Lets go of all but those that are in memory, for a job that is ready. */
void payload_pins_keep_ready(GPtrArray *pins);

/* Has it read before the others, if it is still to be read. */
void payload_hurry(struct payload *payload);

/* For one that is pinned and has not come. */
void payload_owe(struct payload *payload);

/* Has the job's copy leave its place, if its region is sparse. */
void payload_move_if_sparse(const struct job *job);

/* For payload_transfers.c. */

void payload_set_state(struct payload *payload, enum payload_state state);

/* For one that has no transfer under way: puts it in the list that it belongs in, or frees it. */
void payload_refile(struct payload *payload);

/* For one that has a job, a copy and no pin. */
void payload_make_cold(struct payload *payload);
void payload_count_cold(const struct job *job, int sign);
void payload_release_place(struct payload *payload);

/* What they take in memory, with those that are being read. */
static inline int64_t payloads_memory_bytes(const struct payloads *all)
{
    int64_t bytes = 0;

    for (enum payload_state state = 0; state <= PAYLOAD_READING; state++)
        bytes += all->list_bytes[state];
    return bytes;
}

/* What maxmemory counts of that: the rest is about to leave. `all` may be NULL. */
static inline int64_t payloads_counted_bytes(const struct payloads *all)
{
    if (!all)
        return 0;
    return all->limit > 0 ? MIN(payloads_memory_bytes(all), all->limit)
                          : payloads_memory_bytes(all);
}
