#include "store/compaction.h"

#include "log/format.h"
#include "store/clock_mapping.h"

/* Of each batch. A small share keeps syncs short, and so other jobs punctual. */
#define SHARE_BYTES (256 * KIB)
#define HURRIED_SHARE_BYTES MIB

/* That one relog_step can be counted on to look at. */
#define JOBS_PER_STEP 256

void compaction_init(struct compaction *compaction, const struct core *core,
                     const struct space *space)
{
    *compaction = (struct compaction){.garbage_bytes = space_unit_bytes(space),
                                      .live_bytes = core->live_bytes};
}

void compaction_fini(struct compaction *compaction)
{
    relog_fini(&compaction->relog);
}

/* By how much the log is longer than it may be before compaction starts. */
static int64_t excess_bytes(const struct core *core, const struct space *space)
{
    return (int64_t)space->log.used_bytes - core->live_bytes * 3 / 2 - 3 * space_unit_bytes(space);
}

bool compaction_is_behind(const struct core *core, const struct space *space)
{
    return excess_bytes(core, space) > core->live_bytes / 4 + 2 * space_unit_bytes(space);
}

static bool is_in_round(const struct compaction *compaction, const struct space *space)
{
    return compaction->round_end > space->log.trimmed;
}

bool compaction_can_gain(const struct compaction *compaction, const struct space *space)
{
    if (compaction->phase != COMPACTION_IDLE)
        return !(compaction->stuck && space->log.full) && !relog_is_blocked(&compaction->relog);
    return space->log.used_bytes > space->log.segment_bytes &&
           (is_in_round(compaction, space) ||
            compaction->garbage_bytes >= space_unit_bytes(space) / 2);
}

static void begin_pass(struct compaction *compaction, struct log *log, int64_t bytes, bool frugal)
{
    uint64_t before = log->methods->trim_point(log, (uint64_t)bytes);

    compaction->phase = before ? COMPACTION_COPYING : COMPACTION_IDLE;
    compaction->frugal = frugal;
    compaction->stuck = false;
    relog_begin(&compaction->relog, before);
}

/* Each pass looks at every job, so a pass covers a fixed part of the log, not a fixed size. */
static void consider_pass(struct compaction *compaction, struct core *core, struct log *log,
                          const struct space *space)
{
    int64_t used = (int64_t)space->log.used_bytes;

    if (space_is_short(space) && compaction_can_gain(compaction, space)) {
        if (!is_in_round(compaction, space)) {
            compaction->round_end = core->batch;
            compaction->garbage_bytes = 0;
        }
        begin_pass(compaction, log, 1, true);
        if (compaction->phase == COMPACTION_IDLE)
            compaction->round_end = 0;
    } else if (excess_bytes(core, space) > 0) {
        begin_pass(compaction, log,
                   MAX(used / 8, used - 2 * core->live_bytes - 2 * space_unit_bytes(space)), false);
    }
}

static size_t share_bytes(const struct core *core, const struct space *space)
{
    size_t share = compaction_is_behind(core, space) ? HURRIED_SHARE_BYTES : SHARE_BYTES;

    return MIN(share, space->log.segment_bytes / 2);
}

bool compaction_is_eager(const struct compaction *compaction, const struct core *core,
                         const struct space *space)
{
    return compaction->phase == COMPACTION_COPYING && !compaction->stuck &&
           !relog_is_waiting(&compaction->relog) &&
           compaction->copied_bytes < share_bytes(core, space);
}

/*
 * A frugal pass moves one segment, whose jobs lie thinly among all the others. With a batch for
 * each step, the batches' own bytes would make the copy longer than the segment and use up the
 * reserve. So a slice goes on for as long as it takes to fill its share from a segment with no
 * garbage.
 */
static int64_t most_steps(const struct compaction *compaction, const struct core *core,
                          const struct space *space)
{
    int64_t shares = space_unit_bytes(space) / (int64_t)share_bytes(core, space);

    return compaction->frugal ? 1 + core_job_count(core) / shares / JOBS_PER_STEP : 1;
}

static void copy(struct compaction *compaction, struct core *core, struct log *log,
                 const struct space *space, uint64_t horizon)
{
    size_t start = core->records.size;
    int64_t limit =
        space_free_bytes(space) - (compaction->frugal ? 0 : space_work_floor_bytes(space, true));
    size_t enough = start + share_bytes(core, space) - compaction->copied_bytes;
    int64_t steps = most_steps(compaction, core, space);
    enum relog_result result;

    do
        result = relog_step(&compaction->relog, core, enough, (size_t)MAX(limit, 0));
    while (result == RELOG_MORE && --steps > 0 && core->records.size > start &&
           core->records.size < enough);
    compaction->copied_bytes += core->records.size - start;
    compaction->stuck = result == RELOG_STUCK;
    if (result == RELOG_DONE) {
        compaction->phase = COMPACTION_COMMITTING;
        compaction->last_batch = core->records.size > 0 ? core->batch : horizon;
    } else if (compaction->stuck && space->log.full && !compaction->frugal) {
        begin_pass(compaction, log, 1, true);
    }
}

void compaction_step(struct compaction *compaction, struct core *core, struct log *log,
                     struct space *space, uint64_t horizon)
{
    if (compaction->phase == COMPACTION_TRIMMING &&
        space->log.trimmed == compaction->relog.before) {
        space_note_trim(space, space->log.trimmed);
        compaction->phase = COMPACTION_IDLE;
        compaction->passes++;
    }
    if (compaction->phase == COMPACTION_IDLE)
        consider_pass(compaction, core, log, space);
    if (compaction_is_eager(compaction, core, space))
        copy(compaction, core, log, space, horizon);
    if (compaction->phase == COMPACTION_COMMITTING &&
        space->log.committed >= compaction->last_batch) {
        log->methods->trim(log, compaction->relog.before);
        compaction->phase = COMPACTION_TRIMMING;
    }
}

void compaction_note_seal(struct compaction *compaction, const struct core *core)
{
    int64_t written = (int64_t)(core->records.size - compaction->copied_bytes);

    if (written > 0)
        written += STAMP_BYTES + FRAME_HEADER_BYTES;
    compaction->garbage_bytes += MAX(written - (core->live_bytes - compaction->live_bytes), 0);
    compaction->live_bytes = core->live_bytes;
    compaction->copied_bytes = 0;
}
