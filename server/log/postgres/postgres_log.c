/* The log's methods, which the loop calls. They only ever touch the shared state. */
#include "base/clock.h"
#include "base/thread.h"
#include "log/postgres/log_thread.h"
#include "log/postgres/maintenance_thread.h"
#include "log/postgres/shared_state.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A batch is one value, and PostgreSQL takes none over 1 GiB. */
#define BATCH_MAX_BYTES (1000 * MIB)

#define RESIGN_PATIENCE_US SECONDS(1)

struct postgres_log {
    struct shared_state shared;
    pthread_t log_thread;
    pthread_t maintenance;
    bool threads_run;
};

static struct shared_state *lock(struct log *log)
{
    shared_lock((struct shared_state *)log);
    return (struct shared_state *)log;
}

static void page_free(void *pointer)
{
    PQclear(((struct page *)pointer)->rows);
    g_free(pointer);
}

static enum log_read read_from_pages(struct shared_state *shared, struct log_batch *batch)
{
    struct page *page = g_queue_peek_head(&shared->pages);

    if (page && page->next_row == PQntuples(page->rows)) {
        shared->cluster.current_at_us = MAX(shared->cluster.current_at_us, page->current_at_us);
        page_free(g_queue_pop_head(&shared->pages));
        pthread_cond_signal(&shared->for_log_thread);
        page = g_queue_peek_head(&shared->pages);
    }
    if (!page)
        return shared->cluster.leads ? LOG_END : LOG_WAIT;
    *batch = (struct log_batch){(uint64_t)result_number(page->rows, page->next_row, PAGE_NUMBER),
                                result_bytes(page->rows, page->next_row, PAGE_BODY), shared->place};
    shared->cluster.read_batch = batch->number;
    page->next_row++;
    return LOG_BATCH;
}

static enum log_read reset(struct shared_state *shared)
{
    g_queue_clear_full(&shared->pages, page_free);
    shared->must_reset = false;
    shared->committed = shared->trim_before = shared->trimmed = shared->cluster.read_batch = 0;
    pthread_cond_signal(&shared->for_log_thread);
    return LOG_RESET;
}

static enum log_read read_batch(struct log *log, struct log_batch *batch, struct failure *failure)
{
    struct postgres_log *self = (struct postgres_log *)log;
    struct shared_state *shared = lock(log);

    if (!self->threads_run) {
        shared->cluster.current_at_us = shared_now_us(shared);
        self->log_thread = thread_start("log", log_thread_run, shared);
        self->maintenance = thread_start("log-maintenance", maintenance_run, shared);
        self->threads_run = true;
    }
    if (shared->failed)
        *failure = shared->failure;

    enum log_read result = shared->failed       ? LOG_DAMAGED
                           : shared->must_reset ? reset(shared)
                                                : read_from_pages(shared, batch);

    shared_unlock(shared);
    return result;
}

static bool start(struct log *log, struct failure *failure)
{
    (void)log;
    (void)failure;
    return true;
}

/* One that comes after the lead is lost is dropped, as its store is about to be. */
static void append(struct log *log, struct bytes body)
{
    struct shared_state *shared = lock(log);

    if (shared->cluster.leads)
        shared->batch = body;
    shared_unlock(shared);
    pthread_cond_signal(&shared->for_log_thread);
}

static uint64_t trim_point(struct log *log, uint64_t bytes)
{
    struct shared_state *shared = lock(log);
    uint64_t before = batch_sizes_trim_point(&shared->sizes, MAX(bytes, 1));

    shared_unlock(shared);
    return before;
}

static void trim(struct log *log, uint64_t before)
{
    struct shared_state *shared = lock(log);

    shared->trim_before = before;
    pthread_cond_signal(&shared->for_log_thread);
    shared_unlock(shared);
}

/* Space and syncing are the database's business. */

static void keep_room(struct log *log, uint64_t bytes)
{
    (void)log;
    (void)bytes;
}

static void set_sync(struct log *log, enum log_sync sync)
{
    (void)log;
    (void)sync;
}

static int descriptor(struct log *log)
{
    return ((struct shared_state *)log)->changed;
}

static const char *stall_of(const struct shared_state *shared)
{
    if (shared->slow_commit)
        return shared->slow_commit;
    return shared->log_thread_troubled ? "the database confirms no commit" : NULL;
}

static bool poll_status(struct log *log, struct log_status *status, struct failure *failure)
{
    struct shared_state *shared = lock(log);
    bool failed = shared->failed;

    /* It counts as full, so that a request too large for a batch is refused and does not wait. */
    *status = (struct log_status){.committed = shared->committed,
                                  .trimmed = shared->trimmed,
                                  .used_bytes = shared->sizes.total_bytes + shared->unread_bytes,
                                  .read_bytes = shared->sizes.total_bytes,
                                  .held_bytes = shared->sizes.total_bytes + shared->unread_bytes,
                                  .room_bytes = BATCH_MAX_BYTES,
                                  .segment_bytes = shared->options.segment_bytes,
                                  .format = shared->cluster.format,
                                  .full = true,
                                  .stall = stall_of(shared)};
    if (failed)
        *failure = shared->failure;
    shared_unlock(shared);
    return !failed;
}

static GArray *get_cluster_status(struct log *log, struct cluster_status *cluster)
{
    struct shared_state *shared = lock(log);
    GArray *peers = g_array_ref(shared->peers);

    *cluster = shared->cluster;
    shared->renewal_unseen = false;
    shared_unlock(shared);
    return peers;
}

static void resign(struct log *log)
{
    struct shared_state *shared = lock(log);

    shared->resigning = true;
    pthread_cond_signal(&shared->for_log_thread);
    shared_unlock(shared);
}

static void stop_threads(struct postgres_log *self)
{
    struct shared_state *shared = lock(&self->shared.log);

    for (int64_t until_us = shared_now_us(shared) + RESIGN_PATIENCE_US;
         !shared->log_thread_done && shared_now_us(shared) < until_us;)
        shared_wait(shared, &shared->for_maintenance, until_us - shared_now_us(shared));
    shared_unlock(shared);
    eventfd_write(shared->interrupt, 1);
    pthread_join(self->log_thread, NULL);
    pthread_join(self->maintenance, NULL);
}

static bool close_log(struct log *log, struct failure *failure)
{
    struct postgres_log *self = (struct postgres_log *)log;
    struct shared_state *shared = &self->shared;

    resign(log);
    if (self->threads_run)
        stop_threads(self);

    bool good = !shared->failed || fail(failure, "%s", shared->failure.text);

    g_queue_clear_full(&shared->pages, page_free);
    batch_sizes_trim(&shared->sizes, UINT64_MAX);
    g_array_unref(shared->peers);
    close(shared->changed);
    close(shared->interrupt);
    g_free(shared->place);
    g_free(self);
    return good;
}

static const struct log_methods methods = {
    read_batch, start,       append,    trim_point,         trim,  keep_room, set_sync,
    descriptor, poll_status, close_log, get_cluster_status, resign};

struct log *postgres_log_new(const struct postgres_options *options, char **place,
                             struct failure *failure)
{
    if (!(*place = database_describe(options->conninfo, failure)))
        return NULL;

    struct postgres_log *self = g_new(struct postgres_log, 1);

    *self = (struct postgres_log){
        .shared = {.log = {&methods},
                   .options = *options,
                   .place = g_strdup(*place),
                   .changed = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                   .interrupt = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .for_log_thread = PTHREAD_COND_INITIALIZER,
                   .for_maintenance = PTHREAD_COND_INITIALIZER,
                   .peers = g_array_new(false, false, sizeof(struct peer_node)),
                   .sizes = {.segment_bytes = options->segment_bytes}}};
    if (self->shared.changed >= 0 && self->shared.interrupt >= 0)
        return &self->shared.log;
    fail(failure, "cannot make an eventfd: %s", strerror(errno));
    close_log(&self->shared.log, failure);
    return NULL;
}
