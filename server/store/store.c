#include "store/store.h"

#include "core/payload_transfers.h"
#include "core/replay.h"
#include "core/timers.h"
#include "store/compaction.h"

#include <inttypes.h>

#define BATCH_CAP_BYTES (2 * MIB)
#define LOAD_SLICE_BYTES MIB
#define LOAD_SLICE_STEPS 8192
#define QUICK_COMMIT_US 500

/* While compaction is behind, writers get this part of their usual batch. */
enum {
    THROTTLE = 32
};

struct store {
    struct core *core;
    struct log *log; /* borrowed */
    struct space space;
    struct compaction compaction;
    struct spill *spill; /* stays when the core is replaced */
    struct clock_mapping mapping;
    struct stamp stamp;      /* of the last batch read, if core->batch is above 0 */
    struct log_batch unread; /* what is left of that batch */
    struct buffer sealed;
    struct elapsed sealed_at;
    int64_t last_commit_us; /* how long the latest batch took */
    struct histogram commit_times;
    bool loading;
    bool met_newer_format;
    bool needs_stamp; /* a batch must be written even if there are no records */
    bool simulated;   /* time is the test clock's, and does not pass while a batch is committed */
    int64_t asked_bytes;  /* the most room that a command has waited for in this turn */
    int64_t wanted_bytes; /* what the log was last asked to keep */
};

struct store *store_new(struct core *core, struct log *log)
{
    struct store *store = g_new(struct store, 1);

    *store =
        (struct store){.core = core, .log = log, .spill = g_new0(struct spill, 1), .loading = true};
    return store;
}

void store_use_scratch(struct store *store, struct scratch *scratch, int64_t segment_bytes)
{
    spill_init(store->spill, scratch, segment_bytes);
    store->core->payloads = &store->spill->payloads;
}

struct spill *store_spill(const struct store *store)
{
    return store->spill;
}

static void release(struct store *store)
{
    compaction_fini(&store->compaction);
    space_fini(&store->space);
    buffer_fini(&store->sealed);
    core_free(store->core);
}

/* While loading, the core's time is otherwise only for show, and a job must not be filed by it. */
static struct now use_time_of_jobs(struct store *store)
{
    struct now shown = store->core->now;

    if (store->loading)
        store->core->now = store->stamp.now;
    return shown;
}

int64_t store_submit_transfers(struct store *store, int64_t uptime_us)
{
    struct now shown = use_time_of_jobs(store);
    int64_t again_us = spill_submit(store->spill, store->core, uptime_us);

    store->core->now = shown;
    return again_us;
}

bool store_collect_transfers(struct store *store, int64_t uptime_us, struct failure *failure)
{
    struct now shown = use_time_of_jobs(store);
    bool good = spill_collect(store->spill, store->core, uptime_us, failure);

    store->core->now = shown;
    return good;
}

void store_free(struct store *store)
{
    release(store);
    spill_fini(store->spill);
    g_free(store->spill);
    g_free(store);
}

static void start_over(struct store *store)
{
    struct core *old = store->core;
    struct store fresh = {.core = core_new(old->zones, random_next(&old->random), old->hash_key),
                          .log = store->log,
                          .spill = store->spill,
                          .mapping = store->mapping,
                          .commit_times = store->commit_times,
                          .loading = true,
                          .simulated = store->simulated};

    fresh.core->payloads = old->payloads;
    fresh.core->memory_limit = old->memory_limit;
    release(store);
    *store = fresh;
}

/* That an empty queue is forgotten is not logged, and a standby may replay for years. */
static void forget_idle_queues(struct core *core)
{
    while (queue_forget_at_us(core) < core->now.elapsed.us)
        queue_free(core->idle.head->data);
}

static bool fail_in_batch(const struct store *store, struct failure *failure)
{
    return fail_within(failure, "cannot load batch %" PRIu64 " in %s: ", store->unread.number,
                       store->unread.where);
}

static bool begin_batch(struct store *store, const struct log_batch *batch, struct failure *failure)
{
    struct core *core = store->core;

    store->unread = *batch;
    space_note_batch(&store->space, batch->number, batch->body.size);
    if (!stamp_decode(&store->unread.body, &store->stamp)) {
        fail(failure, "its stamp is malformed");
        return fail_in_batch(store, failure);
    }
    core->batch = batch->number;
    core->last_serial = store->stamp.last_serial;
    core->now = store->stamp.now;
    forget_idle_queues(core);
    return true;
}

static bool go_on_with_batch(struct store *store, size_t *steps, struct failure *failure)
{
    store->core->now = store->stamp.now;

    enum decoding decoding = replay_records(store->core, &store->unread.body, steps, failure);

    store->met_newer_format |= decoding == DECODED_NEWER;
    return decoding == DECODED || fail_in_batch(store, failure);
}

bool store_replay(struct store *store, const struct log_batch *batch, struct failure *failure)
{
    return begin_batch(store, batch, failure) &&
           go_on_with_batch(store, &(size_t){SIZE_MAX}, failure);
}

static enum log_read read_batch(struct store *store, bool polls, struct failure *failure)
{
    struct log *log = store->log;
    struct log_batch batch;
    enum log_read result = log->methods->read(log, &batch, failure);

    if (result == LOG_RESET)
        start_over(store);
    if (result != LOG_BATCH)
        return result;
    if (polls && !log->methods->poll(log, &store->space.log, failure))
        return LOG_DAMAGED;
    return begin_batch(store, &batch, failure) ? LOG_BATCH : LOG_DAMAGED;
}

/* The sweep of a store that has lost the lead is its own, and goes with it. */
static bool is_within_batch(const struct store *store)
{
    return store->loading && (store->unread.body.size > 0 || replay_is_midway(store->core));
}

enum log_read store_load_step(struct store *store, struct failure *failure)
{
    size_t steps = LOAD_SLICE_STEPS;

    if (payloads_are_behind(&store->spill->payloads))
        return LOG_WAIT;
    for (size_t bytes = 0; bytes < LOAD_SLICE_BYTES && steps > 0;) {
        if (!is_within_batch(store)) {
            enum log_read result = read_batch(store, bytes == 0, failure);

            if (result != LOG_BATCH)
                return result;
            bytes += STAMP_BYTES + store->unread.body.size;
        }
        if (!go_on_with_batch(store, &steps, failure))
            return LOG_DAMAGED;
    }
    return LOG_BATCH;
}

static bool can_gain(const struct store *store)
{
    return !store->space.log.full || compaction_can_gain(&store->compaction, &store->space);
}

static void set_limits(struct store *store)
{
    const struct space *space = &store->space;
    struct core *core = store->core;
    size_t cap = MIN(BATCH_CAP_BYTES, space->log.segment_bytes / 2);

    if (compaction_is_behind(core, space) && store->compaction.phase != COMPACTION_IDLE)
        cap /= THROTTLE;
    core->disk_full = space_is_short(space);
    core->history_leeway = space->log.full ? 0 : space->log.segment_bytes / 4;
    core->room_limit =
        (size_t)MAX(space_free_bytes(space) - space_work_floor_bytes(space, can_gain(store)), 0);
    core->batch_limit = MIN(cap + store->compaction.copied_bytes, core->room_limit);
}

static void ask_for_room(struct store *store)
{
    int64_t wanted = space_wanted_bytes(&store->space);

    /* A pass is stuck on a job that is larger than the room to spare. */
    if (store->compaction.stuck)
        store->asked_bytes =
            MAX(store->asked_bytes, MAX(wanted, (int64_t)store->compaction.relog.stuck_bytes));
    wanted += store->asked_bytes;
    store->asked_bytes = 0;
    if (wanted != store->wanted_bytes)
        store->log->methods->keep_room(store->log, (uint64_t)wanted);
    store->wanted_bytes = wanted;
}

bool store_start(struct store *store, struct failure *failure)
{
    return store->log->methods->start(store->log, failure) && store_poll(store, failure);
}

void store_resume(struct store *store, struct clock_reading reading)
{
    struct core *core = store->core;
    const struct stamp *last = core->batch > 0 ? &store->stamp : NULL;

    store->mapping = clock_mapping_resume(last, reading);
    store->needs_stamp = last && (last->source != reading.source ||
                                  last->now.wall.us - last->uptime_us + reading.source_offset_us !=
                                      store->mapping.wall_offset_us);
    store->loading = false;
    core->batch = store_committed(store) + 1;
    store_set_uptime(store, reading.uptime_us);
    replay_finish(core);
    compaction_init(&store->compaction, core, &store->space);
    set_limits(store);
    ask_for_room(store);
}

void store_set_uptime(struct store *store, int64_t uptime_us)
{
    store->core->now = clock_mapping_now(&store->mapping, uptime_us);
}

int64_t store_set_clocks(struct store *store, struct clock_reading reading)
{
    int64_t before_us = store->mapping.wall_offset_us;
    bool stepped = clock_mapping_follow(&store->mapping, reading);

    store_set_uptime(store, reading.uptime_us);
    if (stepped) {
        store->core->stepped_at = store->core->now.elapsed;
        store->needs_stamp = true;
    }
    return store->mapping.wall_offset_us - before_us;
}

bool store_poll(struct store *store, struct failure *failure)
{
    if (!store->log->methods->poll(store->log, &store->space.log, failure))
        return false;
    if (store->space.in_flight_bytes > 0 && store_committed(store) == store->core->batch - 1) {
        store->space.in_flight_bytes = 0;
        store->last_commit_us = store->core->now.elapsed.us - store->sealed_at.us;
        histogram_add(&store->commit_times, store->last_commit_us);
        buffer_clear(&store->sealed, 2 * BATCH_CAP_BYTES);
    }
    store->core->committed = store->simulated ? UINT64_MAX : store_committed(store);
    store->core->format = MAX(store->space.log.format, 1);
    store->compaction.stuck = false;
    set_limits(store);
    return true;
}

enum admission store_admit(struct store *store, enum write_kind kind, size_t bytes)
{
    const struct space *space = &store->space;
    const struct core *core = store->core;

    /* Compaction will need as much again to move a batch this large. */
    int64_t needed = (int64_t)(bytes > space->log.segment_bytes / 2 ? 2 * bytes : bytes);
    int64_t room = kind == WRITE_GROWTH ? space_free_bytes(space) - space_growth_floor_bytes(space)
                                        : (int64_t)core->room_limit;

    if (kind == WRITE_GROWTH && payloads_are_refused(&store->spill->payloads))
        return ADMIT_FULL;
    if (kind == WRITE_GROWTH && payloads_are_behind(&store->spill->payloads))
        return ADMIT_LATER;
    if ((int64_t)core->records.size + needed < room)
        return core_has_room(core) ? ADMIT_NOW : ADMIT_LATER;
    if (!space->log.full) {
        store->asked_bytes = MAX(store->asked_bytes, needed);
        return ADMIT_LATER;
    }
    if (kind == WRITE_GROWTH)
        return ADMIT_FULL;

    /* No pass is begun for the sake of room unless space is short. */
    bool will_gain =
        can_gain(store) && (store->compaction.phase != COMPACTION_IDLE || space_is_short(space));

    return will_gain || store_horizon(store) > store_committed(store) ? ADMIT_LATER : ADMIT_FULL;
}

void store_work(struct store *store)
{
    timers_catch_up_core(store->core);
    compaction_step(&store->compaction, store->core, store->log, &store->space,
                    store_horizon(store));
    set_limits(store);
}

static bool has_open_batch(const struct store *store)
{
    return store->core->records.size > 0 || (store->needs_stamp && store->core->room_limit > 0);
}

static void seal(struct store *store)
{
    struct core *core = store->core;
    struct buffer spare = store->sealed;
    struct stamp stamp = {core->now, store->mapping.source,
                          core->now.elapsed.us - store->mapping.elapsed_offset_us +
                              store->mapping.source_offset_us,
                          core->last_serial};

    compaction_note_seal(&store->compaction, core);
    stamp_encode(&core->records, &stamp);
    store->sealed = core->records;
    store->sealed_at = core->now.elapsed;
    core->records = spare;
    store->needs_stamp = false;
    store->space.in_flight_bytes = store->sealed.size;
    space_note_batch(&store->space, core->batch++, store->sealed.size);
    store->log->methods->append(store->log, buffer_bytes(&store->sealed));
    set_limits(store);
}

/* A job that was taken with NOACK leaves the log only once its payload is sure to reach the worker.
 */
static bool owes_payload(const struct store *store)
{
    return store->spill->payloads.owed > 0 || store->spill->payloads.has_lost_owed;
}

void store_flush(struct store *store)
{
    if (store->space.in_flight_bytes == 0 && has_open_batch(store) && !owes_payload(store))
        seal(store);
    ask_for_room(store);
}

int64_t store_wait_us(const struct store *store)
{
    return compaction_is_eager(&store->compaction, store->core, &store->space)
               ? 0
               : timers_wait_us(store->core);
}

bool store_is_committing(const struct store *store)
{
    return store->space.in_flight_bytes > 0;
}

bool store_is_about_to_commit(const struct store *store)
{
    return store->space.in_flight_bytes > 0 && has_open_batch(store) && !store->simulated &&
           store->last_commit_us < QUICK_COMMIT_US &&
           store->core->now.elapsed.us - store->sealed_at.us < QUICK_COMMIT_US;
}

uint64_t store_horizon(const struct store *store)
{
    return store->loading ? 0 : store->core->batch - !has_open_batch(store);
}

uint64_t store_committed(const struct store *store)
{
    return store->space.log.committed;
}

struct core *store_core(const struct store *store)
{
    return store->core;
}

int64_t store_held_bytes(const struct store *store)
{
    const struct payloads *payloads = &store->spill->payloads;

    return store->core->memory_bytes +
           (store->spill->is_in_use ? payloads_counted_bytes(payloads) : 0);
}

int64_t store_memory_bytes(const struct store *store)
{
    return store_held_bytes(store) - store->core->idle_bytes;
}

bool store_met_newer_format(const struct store *store)
{
    return store->met_newer_format;
}

bool store_is_loading(const struct store *store)
{
    return store->loading;
}

const struct log_status *store_log_status(const struct store *store)
{
    return &store->space.log;
}

struct store_stats store_stats(const struct store *store)
{
    return (struct store_stats){.disk_full = space_is_short(&store->space),
                                .compacting = store->compaction.phase != COMPACTION_IDLE,
                                .compactions = store->compaction.passes,
                                .commit_times = &store->commit_times};
}

const struct stamp *store_stamp(const struct store *store)
{
    return &store->stamp;
}

uint64_t store_clock_source(const struct store *store)
{
    return store->mapping.source;
}

int64_t store_uptime_after(const struct store *store, int64_t wait_us)
{
    return store->core->now.elapsed.us + wait_us - store->mapping.elapsed_offset_us;
}

void store_use_test_clock(struct store *store)
{
    store->simulated = true;
}

void store_log_time(struct store *store)
{
    store->needs_stamp = true;
}

int store_descriptor(const struct store *store)
{
    return store->log->methods->descriptor(store->log);
}

void store_limit_history(struct store *store, int64_t bytes)
{
    store->core->history_limit = bytes;
}

void store_set_sync(struct store *store, enum log_sync sync)
{
    store->log->methods->set_sync(store->log, sync);
}

GArray *store_get_cluster_status(const struct store *store, struct cluster_status *cluster)
{
    const struct log_methods *methods = store->log->methods;

    return methods->get_cluster_status ? methods->get_cluster_status(store->log, cluster) : NULL;
}

void store_resign(struct store *store)
{
    if (store->log->methods->resign)
        store->log->methods->resign(store->log);
}
