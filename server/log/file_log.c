#include "log/file_log.h"

#include "base/report.h"
#include "log/file_log_threads.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* What a segment loses to its header, its seal and the header of a batch's part in it. */
enum {
    SEGMENT_OVERHEAD_BYTES =
        SEGMENT_HEADER_BYTES + FRAME_HEADER_BYTES + SEGMENT_END_BYTES + FRAME_ALIGNMENT
};

static enum log_read read_batch(struct log *log, struct log_batch *batch, struct failure *failure)
{
    return reader_next(((struct file_log *)log)->reader, batch, failure);
}

static void report_upgrade(const struct file_log *self, unsigned found)
{
    if (self->writer.segment.format < LOG_FORMAT_VERSION)
        report(REPORT_WARNING, "%s stays in log format %u until there is space for a new segment",
               self->disk->path, found);
    else if (found && found < LOG_FORMAT_VERSION)
        report(REPORT_NOTICE,
               "upgraded %s from log format %u to %d, which earlier releases cannot open",
               self->disk->path, found, LOG_FORMAT_VERSION);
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
    self->disk->methods->backup_lock(self->disk, false);
    watchdog_begin(self->watchdog, DISK_TASK_COMMIT);
    self->pool = pool_new(self->disk, survey, options->segment_bytes, failure);

    bool good = self->pool &&
                writer_init(&self->writer, self->disk, self->pool, survey, options->segment_bytes,
                            LOG_FORMAT_VERSION, options->seed, failure) &&
                writer_upgrade(&self->writer, failure);

    watchdog_end(self->watchdog, DISK_TASK_COMMIT);
    if (!good)
        return false;
    report_upgrade(self, survey->last.format);
    self->committed = survey->last_batch;
    g_clear_pointer(&self->reader, reader_free);
    file_log_publish_tail(self);
    if (self->committed > 0)
        file_log_plan_idle(self);
    if (!options->stepwise)
        file_log_start_threads(self);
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
    uint64_t before = pool_trim_point(self->pool, segments, self->committed);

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

    pool_want_spares(self->pool, segments_for(self, bytes));
    file_log_ask_for_chores(self);
    unlock(self);
}

static void set_sync(struct log *log, enum log_sync sync)
{
    struct file_log *self = lock(log);

    self->options.sync = sync;
    file_log_plan_idle(self);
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
    struct pool_status pool = pool_status(self->pool);
    bool failed = self->failed;

    if (self->trim_segment && pool.first_segment >= self->trim_segment)
        self->trimmed = self->trim_before;
    *status = (struct log_status){
        .committed = self->committed,
        .trimmed = self->trimmed,
        .used_bytes = pool.sealed * size + self->tail_bytes,
        .held_bytes = (pool.sealed + 1 + pool.spares) * size,
        .room_bytes = pool.spares * (size - SEGMENT_OVERHEAD_BYTES) + self->tail_room_bytes,
        .segment_bytes = size,
        .format = self->tail_format,
        .full = pool.full,
        .stall = watchdog_sees_stall(self->watchdog) ? "the disk does not answer" : NULL};
    if (failed)
        *failure = self->failure;
    unlock(self);
    return !failed;
}

static bool close_log(struct log *log, struct failure *failure)
{
    struct file_log *self = (struct file_log *)log;
    bool good = true;

    if (self->threads_run)
        file_log_stop_threads(self);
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
    g_clear_pointer(&self->pool, pool_free);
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
