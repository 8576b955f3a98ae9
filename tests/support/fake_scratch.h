/* A scratch file in memory, whose transfers end only when a test says so. */
#pragma once

#include "base/bytes.h"
#include "base/random.h"
#include "core/job.h"
#include "scratch/scratch.h"

struct fake_scratch {
    struct scratch scratch;
    GByteArray *content; /* what has been discarded is zeroes */
    GQueue reads;
    GQueue writes; /* and discards */
    GQueue ended;

    /* Faults, for as long as they are set. */
    int read_error;
    int write_error;
    bool flips_bits; /* in what is read */
    bool is_stalled;
};

void fake_scratch_init(struct fake_scratch *fake);
void fake_scratch_fini(struct fake_scratch *fake);

/* Ends some of the transfers, the reads in a random order. Returns whether there were any. */
bool fake_scratch_step(struct fake_scratch *fake, struct random *random);

/* The payload of a job on a machine, wherever it is. */
struct bytes fake_scratch_payload(const struct job *job);
