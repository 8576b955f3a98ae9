/* The log's methods, which the loop calls. They only ever touch the desk. */
#include "base/clock.h"
#include "base/thread.h"
#include "log/postgres/janitor.h"
#include "log/postgres/keeper.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A batch is one value, and PostgreSQL takes none over 1 GiB. */
#define BATCH_MAX_BYTES (1000 * MIB)

#define RESIGN_PATIENCE_US SECONDS(1)

struct postgres_log {
    struct desk desk;
    pthread_t keeper;
    pthread_t janitor;
    bool threads_run;
};

static struct desk *lock(struct log *log)
{
    desk_lock((struct desk *)log);
    return (struct desk *)log;
}

static void page_free(void *pointer)
{
    PQclear(((struct page *)pointer)->rows);
    g_free(pointer);
}

static enum log_read read_from_pages(struct desk *desk, struct log_batch *batch)
{
    struct page *page = g_queue_peek_head(&desk->pages);

    if (page && page->next_row == PQntuples(page->rows)) {
        desk->cluster.current_at_us = MAX(desk->cluster.current_at_us, page->current_at_us);
        page_free(g_queue_pop_head(&desk->pages));
        pthread_cond_signal(&desk->for_keeper);
        page = g_queue_peek_head(&desk->pages);
    }
    if (!page)
        return desk->cluster.leads ? LOG_END : LOG_WAIT;
    *batch = (struct log_batch){(uint64_t)result_number(page->rows, page->next_row, PAGE_NUMBER),
                                result_bytes(page->rows, page->next_row, PAGE_BODY), desk->place};
    desk->cluster.read_batch = batch->number;
    page->next_row++;
    return LOG_BATCH;
}

static enum log_read reset(struct desk *desk)
{
    g_queue_clear_full(&desk->pages, page_free);
    desk->must_reset = false;
    desk->committed = desk->trim_before = desk->trimmed = desk->cluster.read_batch = 0;
    pthread_cond_signal(&desk->for_keeper);
    return LOG_RESET;
}

static enum log_read read_batch(struct log *log, struct log_batch *batch, struct failure *failure)
{
    struct postgres_log *self = (struct postgres_log *)log;
    struct desk *desk = lock(log);

    if (!self->threads_run) {
        desk->cluster.current_at_us = desk_now_us(desk);
        self->keeper = thread_start("log-keeper", keeper_run, desk);
        self->janitor = thread_start("log-janitor", janitor_run, desk);
        self->threads_run = true;
    }
    if (desk->failed)
        *failure = desk->failure;

    enum log_read result = desk->failed       ? LOG_DAMAGED
                           : desk->must_reset ? reset(desk)
                                              : read_from_pages(desk, batch);

    desk_unlock(desk);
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
    struct desk *desk = lock(log);

    if (desk->cluster.leads)
        desk->batch = body;
    desk_unlock(desk);
    pthread_cond_signal(&desk->for_keeper);
}

static uint64_t trim_point(struct log *log, uint64_t bytes)
{
    struct desk *desk = lock(log);
    uint64_t before = ledger_trim_point(&desk->ledger, MAX(bytes, 1));

    desk_unlock(desk);
    return before;
}

static void trim(struct log *log, uint64_t before)
{
    struct desk *desk = lock(log);

    desk->trim_before = before;
    pthread_cond_signal(&desk->for_keeper);
    desk_unlock(desk);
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
    return ((struct desk *)log)->changed;
}

static const char *stall_of(const struct desk *desk)
{
    if (desk->slow_commit)
        return desk->slow_commit;
    return desk->keeper_troubled ? "the database confirms no commit" : NULL;
}

static bool poll_status(struct log *log, struct log_status *status, struct failure *failure)
{
    struct desk *desk = lock(log);
    bool failed = desk->failed;

    /* It counts as full, so that a request too large for a batch is refused and does not wait. */
    *status = (struct log_status){.committed = desk->committed,
                                  .trimmed = desk->trimmed,
                                  .used_bytes = desk->ledger.total_bytes + desk->unread_bytes,
                                  .read_bytes = desk->ledger.total_bytes,
                                  .held_bytes = desk->ledger.total_bytes + desk->unread_bytes,
                                  .room_bytes = BATCH_MAX_BYTES,
                                  .segment_bytes = desk->options.segment_bytes,
                                  .full = true,
                                  .stall = stall_of(desk)};
    if (failed)
        *failure = desk->failure;
    desk_unlock(desk);
    return !failed;
}

static GArray *get_cluster_status(struct log *log, struct cluster_status *cluster)
{
    struct desk *desk = lock(log);
    GArray *peers = g_array_ref(desk->peers);

    *cluster = desk->cluster;
    desk->renewal_unseen = false;
    desk_unlock(desk);
    return peers;
}

static void resign(struct log *log)
{
    struct desk *desk = lock(log);

    desk->resigning = true;
    pthread_cond_signal(&desk->for_keeper);
    desk_unlock(desk);
}

static void stop_threads(struct postgres_log *self)
{
    struct desk *desk = lock(&self->desk.log);

    for (int64_t until_us = desk_now_us(desk) + RESIGN_PATIENCE_US;
         !desk->keeper_done && desk_now_us(desk) < until_us;)
        desk_wait(desk, &desk->for_janitor, until_us - desk_now_us(desk));
    desk_unlock(desk);
    eventfd_write(desk->interrupt, 1);
    pthread_join(self->keeper, NULL);
    pthread_join(self->janitor, NULL);
}

static bool close_log(struct log *log, struct failure *failure)
{
    struct postgres_log *self = (struct postgres_log *)log;
    struct desk *desk = &self->desk;

    resign(log);
    if (self->threads_run)
        stop_threads(self);

    bool good = !desk->failed || fail(failure, "%s", desk->failure.text);

    g_queue_clear_full(&desk->pages, page_free);
    ledger_trim(&desk->ledger, UINT64_MAX);
    g_array_unref(desk->peers);
    close(desk->changed);
    close(desk->interrupt);
    g_free(desk->place);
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

    *self =
        (struct postgres_log){.desk = {.log = {&methods},
                                       .options = *options,
                                       .place = g_strdup(*place),
                                       .changed = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                                       .interrupt = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .for_keeper = PTHREAD_COND_INITIALIZER,
                                       .for_janitor = PTHREAD_COND_INITIALIZER,
                                       .peers = g_array_new(false, false, sizeof(struct peer_node)),
                                       .ledger = {.segment_bytes = options->segment_bytes}}};
    if (self->desk.changed >= 0 && self->desk.interrupt >= 0)
        return &self->desk.log;
    fail(failure, "cannot make an eventfd: %s", strerror(errno));
    close_log(&self->desk.log, failure);
    return NULL;
}
