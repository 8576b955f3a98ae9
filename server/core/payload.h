/*
 * A payload that lives apart from its job, as those do that are made under payload-memory. The job
 * holds a handle. A cold payload is no more than that: its place in the scratch file and its
 * checksum.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each is also a list, oldest first. Those up to PAYLOAD_WRITING have their bytes. */
enum payload_state {
    PAYLOAD_LATER,     /* not needed soon, so the first to leave memory */
    PAYLOAD_SOON,      /* leaves only when there is none of those */
    PAYLOAD_PINNED,    /* stays */
    PAYLOAD_UNWRITTEN, /* is to leave, and has no copy yet */
    PAYLOAD_WRITING,
    PAYLOAD_READING,
    PAYLOAD_URGENT, /* is to be read, before those that are only wanted */
    PAYLOAD_WANTED,
    PAYLOAD_UNREADABLE, /* waits for another try */
    PAYLOAD_STATES
};

/* One that is in memory, or on its way there. */
struct payload {
    GList link;
    struct payloads *all;
    struct job *job; /* NULL once that has gone */
    char *bytes;     /* NULL until they have been read and checked */
    uint64_t place;  /* of its copy, or NO_PLACE */
    uint64_t checksum;
    uint32_t size;
    uint32_t pins;
    uint8_t state;
    bool is_needed_soon;
    bool is_unreadable; /* the latest try failed */
    bool goes_last;     /* among its queue's ready jobs, for that reason */
    bool is_moving;     /* gives up its place once it has been read */
    bool is_owed;       /* to a worker, and its job has been acknowledged already */
};

struct __attribute__((packed)) payload_handle {
    union {
        struct payload *held;
        uint64_t place;
    };
    uint64_t checksum : 63;
    uint64_t is_held : 1;
};

/* Whether waiting for it is over, for better or worse. */
static inline bool payload_has_come(const struct payload *payload)
{
    return payload->bytes || payload->is_unreadable;
}
