#include "scratch/scratch_file.h"

#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    READERS = 16 /* a disk gives random reads about three times as fast to these as to one */
};

struct scratch_file {
    struct scratch scratch;
    char *directory;
    int file; /* -1 until it is made. Nothing is read before a write has ended */
    int event;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t has_reads;
    pthread_cond_t has_writes;
    GQueue reads[2]; /* by whether they are urgent */
    GQueue writes;   /* and discards */
    GQueue ended;
    bool stopping;

    pthread_t threads[1 + READERS];
    size_t thread_count;
};

/* The file has a name only for a moment, so the system frees it however the process ends. */
static int make_file(struct scratch_file *self)
{
    g_autofree char *path = g_build_filename(self->directory, "payloads-XXXXXX", NULL);

    if (self->file >= 0)
        return 0;
    if (g_mkdir_with_parents(self->directory, 0700) < 0 ||
        (self->file = mkostemp(path, O_CLOEXEC)) < 0)
        return errno;
    unlink(path);
    return 0;
}

/* With the lock held. */
static void end_transfer(struct scratch_file *self, struct transfer *transfer)
{
    g_queue_push_tail_link(&self->ended, &transfer->link);
    if (self->ended.length == 1)
        eventfd_write(self->event, 1);
}

static int error_of(ssize_t done, const struct transfer *transfer, int if_short)
{
    if (done < 0)
        return errno;
    return (size_t)done == transfer->size ? 0 : if_short;
}

static void *run_reader(void *argument)
{
    struct scratch_file *self = argument;

    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        struct transfer *transfer = transfer_pop(&self->reads[self->reads[true].length > 0]);

        if (!transfer) {
            pthread_cond_wait(&self->has_reads, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        transfer->error =
            error_of(preadv(self->file, transfer->parts, transfer->count, (off_t)transfer->offset),
                     transfer, EIO);
        pthread_mutex_lock(&self->lock);
        end_transfer(self, transfer);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static int write_out(const struct scratch_file *self, const struct transfer *transfer,
                     unsigned flags)
{
    return sync_file_range(self->file, (off_t)transfer->offset, (off_t)transfer->size, flags) < 0
               ? errno
               : 0;
}

static int begin_write(struct scratch_file *self, const struct transfer *transfer)
{
    off_t offset = (off_t)transfer->offset;
    int error = make_file(self);

    if (error)
        return error;
    if (transfer->kind == TRANSFER_DISCARD)
        return fallocate(self->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                         (off_t)transfer->size) < 0
                   ? errno
                   : 0;
    error =
        error_of(pwritev(self->file, transfer->parts, transfer->count, offset), transfer, ENOSPC);
    return error ? error : write_out(self, transfer, SYNC_FILE_RANGE_WRITE);
}

/*
 * A write ends only when the disk has taken it. So an error shows while the payloads are still in
 * memory, and no pile of dirty pages gets in the way of the log's syncs. Linux tells of an error
 * once for the file, whichever range is asked about, so it also fails the writes that follow.
 */
static void write_all(struct scratch_file *self, GQueue transfers)
{
    int error = 0;

    for (GList *link = transfers.head; link; link = link->next)
        ((struct transfer *)link->data)->error = begin_write(self, link->data);
    for (struct transfer *transfer; (transfer = transfer_pop(&transfers));) {
        if (transfer->kind == TRANSFER_WRITE && !transfer->error) {
            error = error ? error : write_out(self, transfer, SYNC_FILE_RANGE_WAIT_BEFORE);
            transfer->error = error;
        }
        pthread_mutex_lock(&self->lock);
        end_transfer(self, transfer);
        pthread_mutex_unlock(&self->lock);
    }
}

static void *run_writer(void *argument)
{
    struct scratch_file *self = argument;

    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        GQueue transfers = self->writes;

        if (!transfers.head) {
            pthread_cond_wait(&self->has_writes, &self->lock);
            continue;
        }
        g_queue_init(&self->writes);
        pthread_mutex_unlock(&self->lock);
        write_all(self, transfers);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void start_threads(struct scratch_file *self)
{
    self->threads[0] = thread_start("payload-write", run_writer, self);
    for (self->thread_count = 1; self->thread_count <= READERS; self->thread_count++)
        self->threads[self->thread_count] = thread_start("payload-read", run_reader, self);
}

static void submit(struct scratch *scratch, GQueue *transfers)
{
    struct scratch_file *self = (struct scratch_file *)scratch;
    size_t reads = 0;
    bool has_writes = false;

    if (self->thread_count == 0)
        start_threads(self);
    pthread_mutex_lock(&self->lock);
    for (struct transfer *transfer; (transfer = transfer_pop(transfers));) {
        bool is_read = transfer->kind == TRANSFER_READ;

        g_queue_push_tail_link(is_read ? &self->reads[transfer->urgent] : &self->writes,
                               &transfer->link);
        reads += is_read;
        has_writes |= !is_read;
    }
    pthread_mutex_unlock(&self->lock);
    if (has_writes)
        pthread_cond_signal(&self->has_writes);
    for (size_t i = 0; i < MIN(reads, READERS); i++)
        pthread_cond_signal(&self->has_reads);
}

static GQueue collect(struct scratch *scratch)
{
    struct scratch_file *self = (struct scratch_file *)scratch;

    pthread_mutex_lock(&self->lock);

    GQueue ended = self->ended;

    g_queue_init(&self->ended);
    pthread_mutex_unlock(&self->lock);
    return ended;
}

static int descriptor(struct scratch *scratch)
{
    return ((struct scratch_file *)scratch)->event;
}

static void stop(struct scratch *scratch)
{
    struct scratch_file *self = (struct scratch_file *)scratch;
    GQueue *waiting[] = {&self->reads[0], &self->reads[1], &self->writes};

    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->has_reads);
    pthread_cond_signal(&self->has_writes);
    pthread_mutex_unlock(&self->lock);
    while (self->thread_count > 0)
        pthread_join(self->threads[--self->thread_count], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        for (struct transfer *transfer; (transfer = transfer_pop(waiting[i]));) {
            transfer->error = ECANCELED;
            end_transfer(self, transfer);
        }
    }
}

static const struct scratch_methods methods = {submit, collect, descriptor, stop};

struct scratch *scratch_file_new(const char *directory, struct failure *failure)
{
    int event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    if (event < 0) {
        fail(failure, "cannot make an eventfd: %s", strerror(errno));
        return NULL;
    }

    struct scratch_file *self = g_new(struct scratch_file, 1);

    *self = (struct scratch_file){.scratch = {&methods},
                                  .directory = g_strdup(directory),
                                  .file = -1,
                                  .event = event,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_reads = PTHREAD_COND_INITIALIZER,
                                  .has_writes = PTHREAD_COND_INITIALIZER};
    return &self->scratch;
}

bool scratch_file_open(struct scratch *scratch, struct failure *failure)
{
    struct scratch_file *self = (struct scratch_file *)scratch;
    int error = make_file(self);

    return !error || fail(failure, "payload-memory needs a file in %s, which cannot be made: %s",
                          self->directory, strerror(error));
}

void scratch_file_free(struct scratch *scratch)
{
    struct scratch_file *self = (struct scratch_file *)scratch;

    if (self->file >= 0)
        close(self->file);
    close(self->event);
    g_free(self->directory);
    g_free(self);
}
