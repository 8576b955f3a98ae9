#include "log/segment_pool.h"

#include "base/report.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

enum {
    /* Recycled segments are kept up to this many beyond what is wanted. */
    SURPLUS_SPARES = 2,

    /* A commit may have to wait behind one such piece. */
    FILL_PIECE_BYTES = 256 * 1024
};

/*
 * A sync into space that was only set aside must update the file system's journal as well, and
 * takes twice as long. So the next spare is filled with zeroes ahead of its use.
 */
struct spare {
    uint64_t number;
    uint64_t filled_bytes;
};

struct segment_pool {
    struct disk *disk;
    uint64_t segment_bytes;
    bool warned_of_lock; /* these two are for chores alone */
    bool warned_of_space;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t piece_done;
    GArray *sealed; /* as in the survey */
    uint64_t first_segment;
    uint64_t needed_segment;
    GArray *spares; /* the next to be used comes last */
    uint64_t last_spare;
    uint64_t wanted_spares;
    bool filling; /* the next spare is being written to */
    bool claimed; /* a commit waits for it, so no further piece may be begun */
    bool full;
};

static void lock(struct segment_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
}

static void unlock(struct segment_pool *pool)
{
    pthread_mutex_unlock(&pool->lock);
}

static uint64_t new_spare_number(struct segment_pool *pool)
{
    lock(pool);

    uint64_t number = ++pool->last_spare;

    unlock(pool);
    return number;
}

static void add_spare(struct segment_pool *pool, struct spare spare)
{
    lock(pool);
    if (spare.filled_bytes > 0 && !pool->filling)
        g_array_append_val(pool->spares, spare);
    else
        g_array_prepend_val(pool->spares, spare);
    unlock(pool);
}

/* Creates the file or finishes an interrupted one. What cannot be finished is removed. */
static bool make_spare(struct segment_pool *pool, uint64_t number, struct failure *failure)
{
    struct disk *disk = pool->disk;
    struct file_name name = file_name_of(SPARE_PREFIX, number);
    uint64_t size = 0;
    int file;
    int error = disk->methods->open(disk, name.text, true, &file);

    if (!error) {
        error = disk->methods->size(disk, file, &size);
        if (!error && size > pool->segment_bytes)
            error = EFBIG;
        if (!error)
            error = disk->methods->allocate(disk, file, pool->segment_bytes);

        /* Asking again fills the holes that cp leaves, but a full XFS refuses even with none. */
        if (size == pool->segment_bytes)
            error = 0;
        disk->methods->close(disk, file);
    }
    if (error)
        disk->methods->remove(disk, name.text);
    else
        add_spare(pool, (struct spare){number, 0});
    return disk_check(disk, error, "make", name.text, failure);
}

struct segment_pool *pool_new(struct disk *disk, const struct log_survey *survey,
                              uint64_t segment_bytes, struct failure *failure)
{
    g_autoptr(GArray) numbers = segment_list(disk, SPARE_PREFIX, failure);

    if (!numbers)
        return NULL;

    struct segment_pool *pool = g_new(struct segment_pool, 1);

    *pool = (struct segment_pool){.disk = disk,
                                  .segment_bytes = segment_bytes,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .piece_done = PTHREAD_COND_INITIALIZER,
                                  .sealed = g_array_copy(survey->sealed),
                                  .first_segment = MAX(survey->first_segment, 1),
                                  .spares = g_array_new(false, false, sizeof(struct spare))};
    for (size_t i = 0; i < numbers->len; i++) {
        struct failure harmless;

        if (make_spare(pool, g_array_index(numbers, uint64_t, i), &harmless))
            pool->last_spare = g_array_index(numbers, uint64_t, i);
    }
    return pool;
}

void pool_free(struct segment_pool *pool)
{
    g_array_unref(pool->sealed);
    g_array_unref(pool->spares);
    g_free(pool);
}

struct pool_status pool_status(struct segment_pool *pool)
{
    lock(pool);

    struct pool_status status = {pool->sealed->len, pool->spares->len, pool->first_segment,
                                 pool->full && pool->spares->len < pool->wanted_spares};

    unlock(pool);
    return status;
}

void pool_want_spares(struct segment_pool *pool, uint64_t count)
{
    lock(pool);
    pool->wanted_spares = count;
    unlock(pool);
}

bool pool_add_spare(struct segment_pool *pool, struct failure *failure)
{
    return make_spare(pool, new_spare_number(pool), failure);
}

bool pool_ensure_spare(struct segment_pool *pool, struct failure *failure)
{
    return pool_status(pool).spares > 0 || pool_add_spare(pool, failure);
}

bool pool_take_spare(struct segment_pool *pool, struct file_name *name, struct failure *failure)
{
    if (!pool_ensure_spare(pool, failure))
        return false;
    lock(pool);
    pool->claimed = true;
    while (pool->filling)
        pthread_cond_wait(&pool->piece_done, &pool->lock);
    pool->claimed = false;

    unsigned next = pool->spares->len - 1;

    *name = file_name_of(SPARE_PREFIX, g_array_index(pool->spares, struct spare, next).number);
    g_array_set_size(pool->spares, next);
    unlock(pool);
    return true;
}

bool pool_recycle(struct segment_pool *pool, uint64_t segment, struct failure *failure)
{
    struct disk *disk = pool->disk;
    struct file_name name = file_name_of(SEGMENT_PREFIX, segment);
    struct spare spare = {new_spare_number(pool), pool->segment_bytes};

    lock(pool);

    bool keep = pool->spares->len < pool->wanted_spares + SURPLUS_SPARES;

    unlock(pool);

    int error =
        keep ? disk->methods->rename(disk, name.text, file_name_of(SPARE_PREFIX, spare.number).text)
             : disk->methods->remove(disk, name.text);

    /* Or a power cut could leave a gap among the segments, or one that has been written over. */
    if (!error)
        error = disk->methods->sync_directory(disk);
    if (!error && keep)
        add_spare(pool, spare);
    return disk_check(disk, error, "retire", name.text, failure);
}

void pool_add_sealed(struct segment_pool *pool, uint64_t newest_batch)
{
    lock(pool);
    g_array_append_val(pool->sealed, newest_batch);
    unlock(pool);
}

/* How many sealed segments hold only batches before this one. */
static size_t count_before(const struct segment_pool *pool, uint64_t batch, uint64_t most)
{
    size_t count = 0;

    while (count < MIN(most, pool->sealed->len) &&
           g_array_index(pool->sealed, uint64_t, count) < batch)
        count++;
    return count;
}

uint64_t pool_trim_point(struct segment_pool *pool, uint64_t segments, uint64_t kept)
{
    lock(pool);

    size_t count = count_before(pool, kept, segments);
    uint64_t before = count ? g_array_index(pool->sealed, uint64_t, count - 1) + 1 : 0;

    unlock(pool);
    return before;
}

uint64_t pool_segment_of(struct segment_pool *pool, uint64_t batch)
{
    lock(pool);

    uint64_t segment = pool->first_segment + count_before(pool, batch, UINT64_MAX);

    unlock(pool);
    return segment;
}

void pool_release(struct segment_pool *pool, uint64_t segment)
{
    lock(pool);
    pool->needed_segment = segment;
    unlock(pool);
}

static bool take_backup_lock(struct segment_pool *pool)
{
    struct disk *disk = pool->disk;
    int error = disk->methods->backup_lock(disk, true);
    bool broken = error && error != EWOULDBLOCK;

    if (broken && !pool->warned_of_lock)
        report(REPORT_WARNING,
               "cannot lock %s/" BACKUP_LOCK_NAME ": %s; no segment is freed until that is mended",
               disk->path, strerror(error));
    if (!broken && pool->warned_of_lock)
        report(REPORT_NOTICE, "%s/" BACKUP_LOCK_NAME " can be used again", disk->path);
    pool->warned_of_lock = broken;
    return !error;
}

static enum chore retire_oldest(struct segment_pool *pool, uint64_t segment,
                                struct failure *failure)
{
    struct disk *disk = pool->disk;

    if (!take_backup_lock(pool))
        return CHORE_LATER;

    bool recycled = pool_recycle(pool, segment, failure);

    disk->methods->backup_lock(disk, false);
    if (!recycled)
        return CHORE_FAILED;
    lock(pool);
    g_array_remove_index(pool->sealed, 0);
    pool->first_segment++;
    unlock(pool);
    return CHORE_DONE;
}

static enum chore add_to_reserve(struct segment_pool *pool)
{
    struct failure failure;
    bool made = pool_add_spare(pool, &failure);

    lock(pool);
    if (!made && !pool->warned_of_space && pool->spares->len < pool->wanted_spares) {
        report(REPORT_WARNING,
               "%s; the reserve needs %" PRIu64
               " more bytes of free space, and new jobs are refused when it runs low",
               failure.text, (pool->wanted_spares - pool->spares->len) * pool->segment_bytes);
        pool->warned_of_space = true;
    }
    pool->full = !made;
    unlock(pool);
    return made ? CHORE_DONE : CHORE_LATER;
}

/* Filling only buys speed, so after an error the spare is simply used as it is. */
static uint64_t fill_piece(struct segment_pool *pool, struct spare spare)
{
    struct disk *disk = pool->disk;
    uint64_t size = MIN(FILL_PIECE_BYTES, pool->segment_bytes - spare.filled_bytes);
    int file;
    int error =
        disk->methods->open(disk, file_name_of(SPARE_PREFIX, spare.number).text, false, &file);

    if (!error) {
        error = disk_write_zeroes(disk, file, spare.filled_bytes, size);
        if (!error)
            error = disk->methods->sync(disk, file);
        disk->methods->close(disk, file);
    }
    return error ? pool->segment_bytes : spare.filled_bytes + size;
}

static struct spare *next_spare(struct segment_pool *pool)
{
    return pool->spares->len ? &g_array_index(pool->spares, struct spare, pool->spares->len - 1)
                             : NULL;
}

static enum chore fill_next_spare(struct segment_pool *pool)
{
    lock(pool);

    struct spare spare = next_spare(pool) ? *next_spare(pool) : (struct spare){0};
    bool needed = !pool->claimed && spare.number && spare.filled_bytes < pool->segment_bytes;

    pool->filling = needed;
    unlock(pool);
    if (!needed)
        return CHORE_NONE;
    spare.filled_bytes = fill_piece(pool, spare);
    lock(pool);
    *next_spare(pool) = spare;
    pool->filling = false;
    pthread_cond_signal(&pool->piece_done);
    unlock(pool);
    return CHORE_DONE;
}

enum chore pool_do_chore(struct segment_pool *pool, struct failure *failure)
{
    lock(pool);

    uint64_t oldest = pool->first_segment;
    bool releasing = oldest < pool->needed_segment;
    bool short_of_spares = pool->spares->len < pool->wanted_spares;

    unlock(pool);
    if (pool->warned_of_space && !short_of_spares) {
        report(REPORT_NOTICE, "the reserve of disk space is whole again");
        pool->warned_of_space = false;
    }

    enum chore retiring = releasing ? retire_oldest(pool, oldest, failure) : CHORE_NONE;

    if (retiring == CHORE_DONE || retiring == CHORE_FAILED)
        return retiring;

    enum chore preparing = short_of_spares ? add_to_reserve(pool) : fill_next_spare(pool);

    return preparing == CHORE_NONE ? retiring : preparing;
}
