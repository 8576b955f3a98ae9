/*
 * Where payloads lie in the scratch file. The file is divided into regions of one size. Each is
 * filled from its start, and is given back to the file system and used again once all its payloads
 * have gone. A payload that is larger than a region has a run of them to itself.
 */
#pragma once

#include "base/transfer.h"

#define NO_PLACE UINT64_MAX

enum {
    RUN_LENGTHS = 32 /* a run has a power of two of regions; what it does not need is a hole */
};

struct regions {
    uint32_t region_bytes;
    GArray *all;                    /* of struct region */
    GArray *free_runs[RUN_LENGTHS]; /* the indexes of their first regions */
    int64_t open;                   /* the index of the one being filled, or -1 */
    int64_t used_bytes;             /* of the disk */
    int64_t live_bytes;
};

void regions_init(struct regions *regions, uint32_t region_bytes);
void regions_fini(struct regions *regions);

uint64_t regions_place(struct regions *regions, uint32_t size);

/* If that leaves a region empty, adds its discard to the list. */
void regions_release(struct regions *regions, uint64_t place, uint32_t size, GQueue *transfers);

/* Whether the file is over three times what is live, so that sparse regions should be emptied. */
bool regions_are_wasteful(const struct regions *regions);

/* Whether less than half of the place's region is live. */
bool regions_is_sparse(const struct regions *regions, uint64_t place);
