#include "log/file_log_threads.h"

#include "base/clock.h"
#include "base/thread.h"

#include <sched.h>
#include <sys/eventfd.h>

#define IDLE_US MILLISECONDS(200)
#define EVERYSEC_US SECONDS(1)
#define EVERYSEC_LAG_MAX_US SECONDS(10)
#define CHORE_RETRY_US SECONDS(1)
#define LINGER_US 80

static void announce(struct file_log *self)
{
    if (!self->options.stepwise)
        eventfd_write(self->changed, 1);
}

/* From here to file_log_step, functions are called with the lock, and let go of it around I/O. */

void file_log_ask_for_chores(struct file_log *self)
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

void file_log_publish_tail(struct file_log *self)
{
    if (self->writer.offset < self->tail_bytes)
        file_log_ask_for_chores(self);
    self->tail_bytes = self->writer.offset;
    self->tail_format = self->writer.segment.format;
    self->tail_room_bytes = writer_room_bytes(&self->writer);
}

void file_log_plan_idle(struct file_log *self)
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
        file_log_ask_for_chores(self);
    if (rolled || sync)
        self->unsynced_since_us = NEVER_US;
    if (self->options.sync == LOG_SYNC_EVERYSEC && !self->options.stepwise)
        self->unsynced_since_us = MIN(self->unsynced_since_us, g_get_monotonic_time());
    file_log_plan_idle(self);
}

static void begin_sync(struct file_log *self, uint64_t trim_segment, bool wants_mark)
{
    self->background = (struct background_sync){BACKGROUND_BEGUN, writer_begin_sync(&self->writer),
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
    struct background_sync *background = &self->background;

    background->state = BACKGROUND_NONE;
    writer_end_sync(&self->writer, background->sync);
    if (background->trim_segment) {
        self->trim_segment = background->trim_segment;
        pool_release(self->pool, self->trim_segment);
        file_log_ask_for_chores(self);
    }
    if (background->wants_mark && writer_is_synced(&self->writer))
        commit_mark(self);
}

static void commit_trim(struct file_log *self)
{
    uint64_t segment = pool_segment_of(self->pool, self->trim_before);
    struct failure failure;

    leave_for_disk(self, DISK_TASK_COMMIT);

    bool good = writer_trim(&self->writer, segment, &failure);

    return_from_disk(self, DISK_TASK_COMMIT, good, &failure);
    if (good)
        begin_sync(self, segment, false);
}

static void commit_upgrade(struct file_log *self)
{
    struct failure failure;

    self->upgrade_pending = false;
    leave_for_disk(self, DISK_TASK_COMMIT);

    bool good = writer_upgrade(&self->writer, &failure);

    return_from_disk(self, DISK_TASK_COMMIT, good, &failure);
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
    else if (self->upgrade_pending && !is_syncing(self))
        commit_upgrade(self);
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

    enum chore chore = pool_do_chore(self->pool, &failure);

    announce(self);
    return_from_disk(self, DISK_TASK_CHORE, chore != CHORE_FAILED, &failure);
    if (chore == CHORE_FAILED)
        announce(self);
    if (chore == CHORE_DONE && self->tail_format < LOG_FORMAT_VERSION) {
        self->upgrade_pending = true;
        pthread_cond_signal(&self->has_commit);
    }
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

            file_log_publish_tail(self);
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

    file_log_publish_tail(self);
    unlock(self);
    return worked;
}

void file_log_start_threads(struct file_log *self)
{
    self->committer = thread_start("log-commit", run_committer, self);
    self->syncer = thread_start("log-sync", run_syncer, self);
    self->housekeeper = thread_start("log-chores", run_housekeeper, self);
    self->threads_run = true;
}

void file_log_stop_threads(struct file_log *self)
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
