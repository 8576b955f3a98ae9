/*
 * The real commands, core, store and log on a fake disk and the test clock, with no threads and no
 * sockets. Nothing happens but in the calls here, so one seed replays a whole run.
 */
#pragma once

#include "log/file_log.h"
#include "request/session.h"
#include "support/fake_disk.h"
#include "support/fake_scratch.h"

#define MACHINE_START_US SECONDS(1798761600)

enum {
    MACHINE_SESSIONS = 4
};

/* A blocked session, other than the first, has got its reply. */
struct wakeup {
    size_t session;
    struct now now;
    bool after_reply; /* to the request that machine_say was running */
};

struct machine {
    struct fake_disk *disk;
    struct fake_scratch scratch; /* a new one for each life */
    struct settings settings;
    struct random random;
    struct log *log;
    struct store *store; /* NULL while it is down */
    struct service service;
    struct session sessions[MACHINE_SESSIONS];
    struct session *speaker; /* during machine_say */
    GArray *wakeups;         /* oldest first, for the test to remove */
    struct failure failure;  /* why it did not start, or why the log failed */
    bool failed;
    int64_t gaps; /* how often a reply has had to wait for a payload */

    /* Called, if set, as each batch leaves for the log. */
    void (*on_seal)(void *context, uint64_t batch);
    void *context;
};

void machine_init(struct machine *machine, uint64_t seed, int64_t segment_bytes);
void machine_fini(struct machine *machine);

/* Replays the log, and changes nothing. */
bool machine_load(struct machine *machine);

/* After machine_load: mends the log and starts to serve. */
bool machine_start(struct machine *machine);

/* As kill -9, or else as SIGTERM. */
void machine_stop(struct machine *machine, bool cleanly);

/* One turn of the loop, and one step of the log's threads. */
void machine_turn(struct machine *machine);
bool machine_step(struct machine *machine, enum file_log_step step);

/* One step of the scratch file's threads. Returns whether more may come of it. */
bool machine_transfer(struct machine *machine);

/* Turns and steps until there is nothing to do. False if that takes too long or the log fails. */
bool machine_settle(struct machine *machine);

/*
 * Runs an inline command until it is answered or waits for another session. The reply, in RESP2
 * and not yet committed, is good until the next call. NULL if the log fails or it never gets to
 * run.
 */
const char *machine_say(struct machine *machine, size_t session, struct bytes line);

/* For a store with no jobs and no settings: whether its counts of bytes agree. */
bool machine_counts_only_queues(const struct machine *machine);

/* A sum over all that the log must preserve. No sweep may be under way. */
uint64_t machine_fingerprint(const struct machine *machine);
