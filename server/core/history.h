/*
 * A job's history: its last deliveries that have ended, the oldest first. The entries have the
 * same bytes in memory as in a record.
 */
#pragma once

#include "base/codec.h"
#include "core/status.h"

enum {
    HISTORY_TEXT_MAX_BYTES = 1024
};

enum history_outcome {
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_LAPSED,
    OUTCOME_SNOOZED,
    OUTCOME_RELEASED,
    OUTCOMES
};

/* Times are Unix milliseconds, and a text may be absent. */
struct history_entry {
    enum history_outcome outcome;
    uint32_t attempt;
    int64_t due_ms;
    int64_t taken_ms;
    int64_t ended_ms;
    struct bytes worker;
    struct bytes text;
};

/* One that has no entries is NULL, which every function takes. */
struct history {
    uint32_t size;
    uint32_t count;
    char entries[];
};

/* The three steps happen in this order. */
struct history_change {
    bool drops_newest;
    int64_t kept; /* how many of the newest stay */
    struct bytes entries;
};

void history_encode_entry(struct buffer *out, const struct history_entry *entry);

/* Whether a change that was read from the log may be applied. */
bool history_change_is_sound(const struct history_change *change);

/* Frees the history, and returns the one that takes its place. */
struct history *history_apply(struct history *history, const struct history_change *change);

/* Gives up to `most` entries, the newest first, and says how many. */
size_t history_read(const struct history *history, size_t most, struct history_entry *entries);

/* What the history takes, and what it would take after the change. */
int64_t history_memory_bytes(const struct history *history);
int64_t history_memory_bytes_after(const struct history *history,
                                   const struct history_change *change);

static inline size_t history_count(const struct history *history)
{
    return history ? history->count : 0;
}
