#include "log/file_log.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"
#include "log/watchdog.h"
#include "log/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define IDLE_US MILLISECONDS(200)
#define EVERYSEC_US SECONDS(1)
#define EVERYSEC_LAG_MAX_US SECONDS(10)
#define CHORE_RETRY_US SECONDS(1)
#define LINGER_US 80

/* What a segment loses to its header, its seal and the header of a batch's part in it. */
enum {
    SEGMENT_OVERHEAD_BYTES =
        SEGMENT_HEADER_BYTES + FRAME_HEADER_BYTES + SEGMENT_END_BYTES + FRAME_ALIGNMENT
};

/* The one sync that runs beside the commits. The committer begins and ends it. */
struct background {
    enum {
        BACKGROUND_NONE,
        BACKGROUND_BEGUN,
        BACKGROUND_DONE
    } state;
    struct writer_sync sync;
    int64_t unsynced_since_us; /* of the batches that it covers */
    uint64_t trim_segment;     /* of the trim that it covers, or 0 */
    bool wants_mark;
};

struct file_log {
    struct log log;
    struct disk *disk;
    struct file_log_options options;
    struct reader *reader; /* NULL once started */
    struct stock *stock;
    struct writer writer;      /* the committer's alone */
    int changed;               /* an eventfd */
    struct watchdog *watchdog; /* NULL if stepwise */
    pthread_t committer;
    pthread_t syncer;
    pthread_t housekeeper;
    bool threads_run;

    pthread_mutex_t lock; /* for all below, and for options.sync */
    pthread_cond_t has_commit;
    pthread_cond_t has_sync;
    pthread_cond_t has_chore;
    struct background background;
    struct bytes batch;    /* absent unless one waits or is being written */
    uint64_t trim_before;  /* of the latest trim */
    uint64_t trim_segment; /* the oldest that it needs; 0 until it is synced */
    uint64_t trimmed;
    uint64_t committed;
    uint64_t tail_bytes;
    uint64_t tail_room_bytes;
    int64_t idle_at_us;        /* when to sync and vouch */
    int64_t unsynced_since_us; /* the first everysec commit that no sync covers yet, or NEVER_US */
    bool chores_pending;
    bool stopping;
    bool failed;
    struct failure failure;
};

static struct file_log *lock(struct log *log)
{
    struct file_log *self = (struct file_log *)log;

    pthread_mutex_lock(&self->lock);
    return self;
}

static void unlock(struct file_log *self)
{
    pthread_mutex_unlock(&self->lock);
}

static void announce(struct file_log *self)
{
    if (!self->options.stepwise)
        eventfd_write(self->changed, 1);
}

/* From here to file_log_step, functions are called with the lock, and let go of it around I/O. */

static void ask_for_chores(struct file_log *self)
{
    self->chores_pending = true;
    pthread_cond_signal(&self->has_chore);
}

static void leave_for_disk(struct file_log *self, enum disk_task task)
{
    unlock(self);
    watchdog_begin(self->watchdog, task);
}

static void return_from_disk(struct file_log *self, enum disk_task task, bool good,
                             const struct failure *failure)
{
    watchdog_end(self->watchdog, task);
    lock(&self->log);
    if (!good && !self->failed) {
        self->failed = true;
        self->failure = *failure;
    }
}

static void publish_tail(struct file_log *self)
{
    if (self->writer.offset < self->tail_bytes)
        ask_for_chores(self);
    self->tail_bytes = self->writer.offset;
    self->tail_room_bytes = writer_room_bytes(&self->writer);
}

static void plan_idle(struct file_log *self)
{
    if (self->options.sync == LOG_SYNC_ALWAYS)
        self->idle_at_us = g_get_monotonic_time() + IDLE_US;
    else if (self->options.sync == LOG_SYNC_EVERYSEC)
        self->idle_at_us = MIN(self->idle_at_us, g_get_monotonic_time() + EVERYSEC_US);
}

static void commit_batch(struct file_log *self)
{
    struct bytes batch = self->batch;
    bool sync = self->options.sync == LOG_SYNC_ALWAYS;
    uint64_t segment = self->writer.segment.number;
    struct failure failure;

    leave_for_disk(self, DISK_TASK_COMMIT);

    bool good = writer_append(&self->writer, batch, &failure) &&
                (!sync || writer_sync(&self->writer, &failure));

    return_from_disk(self, DISK_TASK_COMMIT, good, &failure);
    self->batch = NO_BYTES;
    self->committed += good;

    bool rolled = self->writer.segment.number != segment;

    if (rolled)
        ask_for_chores(self);
    if (rolled || sync)
        self->unsynced_since_us = NEVER_US;
    if (self->options.sync == LOG_SYNC_EVERYSEC && !self->options.stepwise)
        self->unsynced_since_us = MIN(self->unsynced_since_us, g_get_monotonic_time());
    plan_idle(self);
}

static void begin_sync(struct file_log *self, uint64_t trim_segment, bool wants_mark)
{
    self->background = (struct background){BACKGROUND_BEGUN, writer_begin_sync(&self->writer),
                                           self->unsynced_since_us, trim_segment, wants_mark};
    self->unsynced_since_us = NEVER_US;
    pthread_cond_signal(&self->has_sync);
}

static bool run_sync(struct file_log *self)
{
    struct writer_sync sync = self->background.sync;
    struct failure failure;

    if (self->background.state != BACKGROUND_BEGUN)
        return false;
    leave_for_disk(self, DISK_TASK_SYNC);

    bool good = writer_run_sync(sync, &failure);

    return_from_disk(self, DISK_TASK_SYNC, good, &failure);
    self->background.state = BACKGROUND_DONE;
    pthread_cond_signal(&self->has_commit);
    if (!good)
        announce(self);
    return true;
}

static void commit_mark(struct file_log *self)
{
    struct failure failure;

    self->unsynced_since_us = NEVER_US;
    leave_for_disk(self, DISK_TASK_COMMIT);

    bool good = writer_mark(&self->writer, &failure);

    return_from_disk(self, DISK_TASK_COMMIT, good, &failure);
    if (good && !writer_is_synced(&self->writer))
        begin_sync(self, 0, false);
}

/* If batches have come meanwhile, the sync that follows them brings the mark. */
static void end_sync(struct file_log *self)
{
    struct background *background = &self->background;

    background->state = BACKGROUND_NONE;
    writer_end_sync(&self->writer, background->sync);
    if (background->trim_segment) {
        self->trim_segment = background->trim_segment;
        stock_release(self->stock, self->trim_segment);
        ask_for_chores(self);
    }
    if (background->wants_mark && writer_is_synced(&self->writer))
        commit_mark(self);
}

static void commit_trim(struct file_log *self)
{
    uint64_t segment = stock_segment_of(self->stock, self->trim_before);
    struct failure failure;

    leave_for_disk(self, DISK_TASK_COMMIT);

    bool good = writer_trim(&self->writer, segment, &failure);

    return_from_disk(self, DISK_TASK_COMMIT, good, &failure);
    if (good)
        begin_sync(self, segment, false);
}

static bool is_syncing(const struct file_log *self)
{
    return self->background.state != BACKGROUND_NONE;
}

/* Whether the batch may be committed while the background sync is under way. */
static bool can_overtake_sync(const struct file_log *self)
{
    int64_t since_us = MIN(self->background.unsynced_since_us, self->unsynced_since_us);

    if (self->options.sync == LOG_SYNC_ALWAYS ||
        self->batch.size > writer_room_bytes(&self->writer))
        return false;
    return self->options.sync == LOG_SYNC_NO ||
           since_us > g_get_monotonic_time() - EVERYSEC_LAG_MAX_US;
}

static bool commit(struct file_log *self)
{
    if (self->background.state == BACKGROUND_DONE)
        end_sync(self);
    else if (self->trim_before && !self->trim_segment && !is_syncing(self))
        commit_trim(self);
    else if (self->batch.data && (!is_syncing(self) || can_overtake_sync(self)))
        commit_batch(self);
    else
        return false;
    return true;
}

static bool go_idle(struct file_log *self)
{
    if (self->idle_at_us == NEVER_US || is_syncing(self))
        return false;
    self->idle_at_us = NEVER_US;
    if (writer_is_synced(&self->writer))
        commit_mark(self);
    else
        begin_sync(self, 0, true);
    return true;
}

static enum chore do_chore(struct file_log *self)
{
    struct failure failure;

    self->chores_pending = false;
    leave_for_disk(self, DISK_TASK_CHORE);

    enum chore chore = stock_do_chore(self->stock, &failure);

    announce(self);
    return_from_disk(self, DISK_TASK_CHORE, chore != CHORE_FAILED, &failure);
    if (chore == CHORE_FAILED)
        announce(self);
    return chore;
}

/* A trim's sync serves as well, and on a slow disk the others would leave it no turn. */
static int64_t next_idle_us(const struct file_log *self)
{
    return is_syncing(self) || (self->trim_before && !self->trim_segment) ? NEVER_US
                                                                          : self->idle_at_us;
}

static void *run_committer(void *log)
{
    struct file_log *self = lock(log);
    int64_t finished_us = 0;
    int64_t linger_until_us = 0;

    while (!self->failed) {
        int64_t now_us = g_get_monotonic_time();

        if (next_idle_us(self) <= now_us ? go_idle(self) : commit(self)) {
            /* While batches follow closely, falling asleep between them costs more than waiting. */
            bool streak = now_us - finished_us < 2 * LINGER_US;

            publish_tail(self);
            unlock(self);
            announce(self);
            finished_us = g_get_monotonic_time();
            linger_until_us = streak ? finished_us + LINGER_US : 0;
            lock(log);
        } else if (self->stopping) {
            break;
        } else if (now_us < linger_until_us) {
            unlock(self);
            sched_yield();
            lock(log);
        } else {
            thread_wait_until(&self->has_commit, &self->lock, next_idle_us(self));
        }
    }
    unlock(self);
    return NULL;
}

static void *run_syncer(void *log)
{
    struct file_log *self = lock(log);

    while (!self->failed && !self->stopping) {
        if (!run_sync(self))
            pthread_cond_wait(&self->has_sync, &self->lock);
    }
    unlock(self);
    return NULL;
}

static void *run_housekeeper(void *log)
{
    struct file_log *self = lock(log);

    while (!self->failed && !self->stopping) {
        enum chore chore = do_chore(self);

        if (chore != CHORE_DONE && !self->chores_pending && !self->stopping && !self->failed)
            thread_wait_until(&self->has_chore, &self->lock,
                              chore == CHORE_LATER ? g_get_monotonic_time() + CHORE_RETRY_US
                                                   : NEVER_US);
    }
    unlock(self);
    return NULL;
}

bool file_log_step(struct log *log, enum file_log_step step)
{
    struct file_log *self = lock(log);
    bool worked = !self->failed && (step == FILE_LOG_COMMIT ? commit(self)
                                    : step == FILE_LOG_IDLE ? go_idle(self)
                                    : step == FILE_LOG_SYNC ? run_sync(self)
                                                            : do_chore(self) == CHORE_DONE);

    publish_tail(self);
    unlock(self);
    return worked;
}

static enum log_read read_batch(struct log *log, struct log_batch *batch, struct failure *failure)
{
    return reader_next(((struct file_log *)log)->reader, batch, failure);
}

static void start_threads(struct file_log *self)
{
    self->committer = thread_start("log-commit", run_committer, self);
    self->syncer = thread_start("log-sync", run_syncer, self);
    self->housekeeper = thread_start("log-chores", run_housekeeper, self);
    self->threads_run = true;
}

static bool start(struct log *log, struct failure *failure)
{
    struct file_log *self = (struct file_log *)log;
    const struct log_survey *survey = reader_survey(self->reader);
    struct file_log_options *options = &self->options;

    if (survey->torn_bytes > 0)
        report(REPORT_WARNING,
               "cutting a torn tail of %" PRIu64
               " bytes, an unfinished write, from %s/%s at offset %" PRIu64,
               survey->torn_bytes, self->disk->path,
               file_name_of(SEGMENT_PREFIX, survey->last.number).text, survey->end_offset);
    if (survey->last.number)
        options->segment_bytes = survey->last.size;
    self->disk->methods->pin(self->disk, false);
    watchdog_begin(self->watchdog, DISK_TASK_COMMIT);
    self->stock = stock_new(self->disk, survey, options->segment_bytes, failure);

    bool good = self->stock && writer_init(&self->writer, self->disk, self->stock, survey,
                                           options->segment_bytes, options->seed, failure);

    watchdog_end(self->watchdog, DISK_TASK_COMMIT);
    if (!good)
        return false;
    self->committed = survey->last_batch;
    g_clear_pointer(&self->reader, reader_free);
    publish_tail(self);
    if (self->committed > 0)
        plan_idle(self);
    if (!options->stepwise)
        start_threads(self);
    return true;
}

static void append(struct log *log, struct bytes body)
{
    struct file_log *self = lock(log);

    g_assert(!self->batch.data && body.size > 0);
    self->batch = body;
    unlock(self);
    pthread_cond_signal(&self->has_commit);
}

static uint64_t segments_for(const struct file_log *self, uint64_t bytes)
{
    uint64_t capacity = self->options.segment_bytes - SEGMENT_OVERHEAD_BYTES;

    return (bytes + capacity - 1) / capacity;
}

static uint64_t trim_point(struct log *log, uint64_t bytes)
{
    struct file_log *self = lock(log);
    uint64_t segments =
        MAX((bytes + self->options.segment_bytes - 1) / self->options.segment_bytes, 1);
    uint64_t before = stock_trim_point(self->stock, segments, self->committed);

    unlock(self);
    return before;
}

static void trim(struct log *log, uint64_t before)
{
    struct file_log *self = lock(log);

    self->trim_before = before;
    self->trim_segment = 0;
    pthread_cond_signal(&self->has_commit);
    unlock(self);
}

static void keep_room(struct log *log, uint64_t bytes)
{
    struct file_log *self = lock(log);

    stock_want_spares(self->stock, segments_for(self, bytes));
    ask_for_chores(self);
    unlock(self);
}

static void set_sync(struct log *log, enum log_sync sync)
{
    struct file_log *self = lock(log);

    self->options.sync = sync;
    plan_idle(self);
    pthread_cond_signal(&self->has_commit);
    unlock(self);
}

static int descriptor(struct log *log)
{
    return ((struct file_log *)log)->changed;
}

static bool poll_status(struct log *log, struct log_status *status, struct failure *failure)
{
    struct file_log *self = (struct file_log *)log;

    if (self->reader) {
        const struct log_survey *survey = reader_survey(self->reader);

        *status = (struct log_status){.used_bytes = survey->total_bytes,
                                      .read_bytes = survey->read_bytes,
                                      .segment_bytes = survey->last.size};
        return true;
    }
    lock(log);

    uint64_t size = self->options.segment_bytes;
    struct stock_status stock = stock_status(self->stock);
    bool failed = self->failed;

    if (self->trim_segment && stock.first_segment >= self->trim_segment)
        self->trimmed = self->trim_before;
    *status = (struct log_status){
        .committed = self->committed,
        .trimmed = self->trimmed,
        .used_bytes = stock.sealed * size + self->tail_bytes,
        .held_bytes = (stock.sealed + 1 + stock.spares) * size,
        .room_bytes = stock.spares * (size - SEGMENT_OVERHEAD_BYTES) + self->tail_room_bytes,
        .segment_bytes = size,
        .full = stock.full,
        .stall = watchdog_sees_stall(self->watchdog) ? "the disk does not answer" : NULL};
    if (failed)
        *failure = self->failure;
    unlock(self);
    return !failed;
}

static void stop_threads(struct file_log *self)
{
    lock(&self->log);
    self->stopping = true;
    pthread_cond_signal(&self->has_commit);
    pthread_cond_signal(&self->has_sync);
    pthread_cond_signal(&self->has_chore);
    unlock(self);
    pthread_join(self->committer, NULL);
    pthread_join(self->syncer, NULL);
    pthread_join(self->housekeeper, NULL);
}

static bool close_log(struct log *log, struct failure *failure)
{
    struct file_log *self = (struct file_log *)log;
    bool good = true;

    if (self->threads_run)
        stop_threads(self);
    if (self->reader) {
        reader_free(self->reader);
    } else {
        while (file_log_step(log, FILE_LOG_COMMIT) || file_log_step(log, FILE_LOG_SYNC))
            continue;
        watchdog_begin(self->watchdog, DISK_TASK_COMMIT);
        good = self->failed ? fail(failure, "%s", self->failure.text)
                            : writer_vouch(&self->writer, failure);
    }
    writer_fini(&self->writer);
    g_clear_pointer(&self->watchdog, watchdog_free);
    g_clear_pointer(&self->stock, stock_free);
    if (self->changed >= 0)
        close(self->changed);
    g_free(self);
    return good;
}

static const struct log_methods methods = {
    read_batch, start,    append,     trim_point,  trim,
    keep_room,  set_sync, descriptor, poll_status, .close = close_log};

struct log *file_log_new(struct disk *disk, const struct file_log_options *options,
                         struct failure *failure)
{
    int changed = options->stepwise ? -1 : eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    if (changed < 0 && !options->stepwise) {
        fail(failure, "cannot make an eventfd: %s", strerror(errno));
        return NULL;
    }

    struct file_log *self = g_new(struct file_log, 1);

    *self =
        (struct file_log){.log = {&methods},
                          .disk = disk,
                          .options = *options,
                          .reader = reader_new(disk),
                          .writer = {.file = -1},
                          .changed = changed,
                          .watchdog = options->stepwise ? NULL : watchdog_new(disk->path, changed),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_commit = PTHREAD_COND_INITIALIZER,
                          .has_sync = PTHREAD_COND_INITIALIZER,
                          .has_chore = PTHREAD_COND_INITIALIZER,
                          .idle_at_us = NEVER_US,
                          .unsynced_since_us = NEVER_US};
    self->options.segment_bytes -= options->segment_bytes % FRAME_ALIGNMENT;
    return &self->log;
}
