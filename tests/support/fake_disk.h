/*
 * A disk in memory that keeps apart what a program sees and what a power cut would leave.
 *
 * As on Linux, a sync that fails forgets its writes, though reads go on showing them.
 */
#pragma once

#include "base/random.h"
#include "log/disk.h"

enum fault {
    FAULT_NONE,
    FAULT_EIO,
    FAULT_ENOSPC,
    FAULT_SHORT_WRITE,
    FAULT_CRASH /* the program is gone: this call and all after it do nothing */
};

/* The syncs that the log makes, told apart by what was done before them. */
enum sync_kind {
    SYNC_OTHER,
    SYNC_BATCH,
    SYNC_MARK,
    SYNC_SEAL,
    SYNC_TRIM,
    SYNC_HEADER,
    SYNC_RECOVERED_TAIL,
    SYNC_NEW_NAME,
    SYNC_RETIRED_NAME,
    SYNC_RECOVERED_NAMES,
    SYNC_KINDS
};

struct fake_disk {
    struct disk disk;
    uint64_t capacity_bytes; /* 0: no limit */
    enum fault fault;
    uint64_t fault_at;         /* the number of the call that meets it */
    enum sync_kind lying_sync; /* syncs of this kind, unless SYNC_OTHER, succeed and do nothing */
    bool recovering;           /* set by the test, around the log's start */
    uint64_t calls;
    uint64_t changes;

    GPtrArray *files;
    GHashTable *names; /* each to an index in `files` */
    GHashTable *durable_names;
    GPtrArray *name_changes; /* since the directory was last synced */
    enum sync_kind name_sync;
};

struct fake_disk *fake_disk_new(void);
void fake_disk_free(struct fake_disk *disk);

/* Keeps, drops or tears each write that was not synced, and keeps or drops each such name. */
void fake_disk_cut_power(struct fake_disk *disk, struct random *random);

/* What reads of the file give, for a test to damage. NULL if there is no such file. */
GByteArray *fake_disk_file(struct fake_disk *disk, const char *name);

uint64_t fake_disk_used_bytes(const struct fake_disk *disk);
