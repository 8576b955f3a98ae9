#include "log/stock.h"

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

struct stock {
    struct disk *disk;
    uint64_t segment_bytes;
    bool warned_of_pin; /* these two are for chores alone */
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

static void lock(struct stock *stock)
{
    pthread_mutex_lock(&stock->lock);
}

static void unlock(struct stock *stock)
{
    pthread_mutex_unlock(&stock->lock);
}

static uint64_t new_spare_number(struct stock *stock)
{
    lock(stock);

    uint64_t number = ++stock->last_spare;

    unlock(stock);
    return number;
}

static void add_spare(struct stock *stock, struct spare spare)
{
    lock(stock);
    if (spare.filled_bytes > 0 && !stock->filling)
        g_array_append_val(stock->spares, spare);
    else
        g_array_prepend_val(stock->spares, spare);
    unlock(stock);
}

/* Creates the file or finishes an interrupted one. What cannot be finished is removed. */
static bool make_spare(struct stock *stock, uint64_t number, struct failure *failure)
{
    struct disk *disk = stock->disk;
    struct file_name name = file_name_of(SPARE_PREFIX, number);
    uint64_t size = 0;
    int file;
    int error = disk->methods->open(disk, name.text, true, &file);

    if (!error) {
        error = disk->methods->size(disk, file, &size);
        if (!error && size > stock->segment_bytes)
            error = EFBIG;
        if (!error)
            error = disk->methods->allocate(disk, file, stock->segment_bytes);

        /* Asking again fills the holes that cp leaves, but a full XFS refuses even with none. */
        if (size == stock->segment_bytes)
            error = 0;
        disk->methods->close(disk, file);
    }
    if (error)
        disk->methods->remove(disk, name.text);
    else
        add_spare(stock, (struct spare){number, 0});
    return disk_check(disk, error, "make", name.text, failure);
}

struct stock *stock_new(struct disk *disk, const struct log_survey *survey, uint64_t segment_bytes,
                        struct failure *failure)
{
    g_autoptr(GArray) numbers = segment_list(disk, SPARE_PREFIX, failure);

    if (!numbers)
        return NULL;

    struct stock *stock = g_new(struct stock, 1);

    *stock = (struct stock){.disk = disk,
                            .segment_bytes = segment_bytes,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .piece_done = PTHREAD_COND_INITIALIZER,
                            .sealed = g_array_copy(survey->sealed),
                            .first_segment = MAX(survey->first_segment, 1),
                            .spares = g_array_new(false, false, sizeof(struct spare))};
    for (size_t i = 0; i < numbers->len; i++) {
        struct failure harmless;

        if (make_spare(stock, g_array_index(numbers, uint64_t, i), &harmless))
            stock->last_spare = g_array_index(numbers, uint64_t, i);
    }
    return stock;
}

void stock_free(struct stock *stock)
{
    g_array_unref(stock->sealed);
    g_array_unref(stock->spares);
    g_free(stock);
}

struct stock_status stock_status(struct stock *stock)
{
    lock(stock);

    struct stock_status status = {stock->sealed->len, stock->spares->len, stock->first_segment,
                                  stock->full && stock->spares->len < stock->wanted_spares};

    unlock(stock);
    return status;
}

void stock_want_spares(struct stock *stock, uint64_t count)
{
    lock(stock);
    stock->wanted_spares = count;
    unlock(stock);
}

bool stock_ensure_spare(struct stock *stock, struct failure *failure)
{
    return stock_status(stock).spares > 0 || make_spare(stock, new_spare_number(stock), failure);
}

bool stock_take_spare(struct stock *stock, struct file_name *name, struct failure *failure)
{
    if (!stock_ensure_spare(stock, failure))
        return false;
    lock(stock);
    stock->claimed = true;
    while (stock->filling)
        pthread_cond_wait(&stock->piece_done, &stock->lock);
    stock->claimed = false;

    unsigned next = stock->spares->len - 1;

    *name = file_name_of(SPARE_PREFIX, g_array_index(stock->spares, struct spare, next).number);
    g_array_set_size(stock->spares, next);
    unlock(stock);
    return true;
}

bool stock_recycle(struct stock *stock, uint64_t segment, struct failure *failure)
{
    struct disk *disk = stock->disk;
    struct file_name name = file_name_of(SEGMENT_PREFIX, segment);
    struct spare spare = {new_spare_number(stock), stock->segment_bytes};

    lock(stock);

    bool keep = stock->spares->len < stock->wanted_spares + SURPLUS_SPARES;

    unlock(stock);

    int error =
        keep ? disk->methods->rename(disk, name.text, file_name_of(SPARE_PREFIX, spare.number).text)
             : disk->methods->remove(disk, name.text);

    /* Or a power cut could leave a gap among the segments, or one that has been written over. */
    if (!error)
        error = disk->methods->sync_directory(disk);
    if (!error && keep)
        add_spare(stock, spare);
    return disk_check(disk, error, "retire", name.text, failure);
}

void stock_add_sealed(struct stock *stock, uint64_t newest_batch)
{
    lock(stock);
    g_array_append_val(stock->sealed, newest_batch);
    unlock(stock);
}

/* How many sealed segments hold only batches before this one. */
static size_t count_before(const struct stock *stock, uint64_t batch, uint64_t most)
{
    size_t count = 0;

    while (count < MIN(most, stock->sealed->len) &&
           g_array_index(stock->sealed, uint64_t, count) < batch)
        count++;
    return count;
}

uint64_t stock_trim_point(struct stock *stock, uint64_t segments, uint64_t kept)
{
    lock(stock);

    size_t count = count_before(stock, kept, segments);
    uint64_t before = count ? g_array_index(stock->sealed, uint64_t, count - 1) + 1 : 0;

    unlock(stock);
    return before;
}

uint64_t stock_segment_of(struct stock *stock, uint64_t batch)
{
    lock(stock);

    uint64_t segment = stock->first_segment + count_before(stock, batch, UINT64_MAX);

    unlock(stock);
    return segment;
}

void stock_release(struct stock *stock, uint64_t segment)
{
    lock(stock);
    stock->needed_segment = segment;
    unlock(stock);
}

static bool take_pin(struct stock *stock)
{
    struct disk *disk = stock->disk;
    int error = disk->methods->pin(disk, true);
    bool broken = error && error != EWOULDBLOCK;

    if (broken && !stock->warned_of_pin)
        report(REPORT_WARNING,
               "cannot lock %s/" PIN_NAME ": %s; no segment is freed until that is mended",
               disk->path, strerror(error));
    if (!broken && stock->warned_of_pin)
        report(REPORT_NOTICE, "%s/" PIN_NAME " can be used again", disk->path);
    stock->warned_of_pin = broken;
    return !error;
}

static enum chore retire_oldest(struct stock *stock, uint64_t segment, struct failure *failure)
{
    struct disk *disk = stock->disk;

    if (!take_pin(stock))
        return CHORE_LATER;

    bool recycled = stock_recycle(stock, segment, failure);

    disk->methods->pin(disk, false);
    if (!recycled)
        return CHORE_FAILED;
    lock(stock);
    g_array_remove_index(stock->sealed, 0);
    stock->first_segment++;
    unlock(stock);
    return CHORE_DONE;
}

static enum chore restock(struct stock *stock)
{
    struct failure failure;
    bool made = make_spare(stock, new_spare_number(stock), &failure);

    lock(stock);
    if (!made && !stock->warned_of_space && stock->spares->len < stock->wanted_spares) {
        report(REPORT_WARNING,
               "%s; the reserve needs %" PRIu64
               " more bytes of free space, and new jobs are refused when it runs low",
               failure.text, (stock->wanted_spares - stock->spares->len) * stock->segment_bytes);
        stock->warned_of_space = true;
    }
    stock->full = !made;
    unlock(stock);
    return made ? CHORE_DONE : CHORE_LATER;
}

/* Filling only buys speed, so after an error the spare is simply used as it is. */
static uint64_t fill_piece(struct stock *stock, struct spare spare)
{
    struct disk *disk = stock->disk;
    uint64_t size = MIN(FILL_PIECE_BYTES, stock->segment_bytes - spare.filled_bytes);
    int file;
    int error =
        disk->methods->open(disk, file_name_of(SPARE_PREFIX, spare.number).text, false, &file);

    if (!error) {
        error = disk_write_zeroes(disk, file, spare.filled_bytes, size);
        if (!error)
            error = disk->methods->sync(disk, file);
        disk->methods->close(disk, file);
    }
    return error ? stock->segment_bytes : spare.filled_bytes + size;
}

static struct spare *next_spare(struct stock *stock)
{
    return stock->spares->len ? &g_array_index(stock->spares, struct spare, stock->spares->len - 1)
                              : NULL;
}

static enum chore fill_next_spare(struct stock *stock)
{
    lock(stock);

    struct spare spare = next_spare(stock) ? *next_spare(stock) : (struct spare){0};
    bool needed = !stock->claimed && spare.number && spare.filled_bytes < stock->segment_bytes;

    stock->filling = needed;
    unlock(stock);
    if (!needed)
        return CHORE_NONE;
    spare.filled_bytes = fill_piece(stock, spare);
    lock(stock);
    *next_spare(stock) = spare;
    stock->filling = false;
    pthread_cond_signal(&stock->piece_done);
    unlock(stock);
    return CHORE_DONE;
}

enum chore stock_do_chore(struct stock *stock, struct failure *failure)
{
    lock(stock);

    uint64_t oldest = stock->first_segment;
    bool releasing = oldest < stock->needed_segment;
    bool short_of_spares = stock->spares->len < stock->wanted_spares;

    unlock(stock);
    if (stock->warned_of_space && !short_of_spares) {
        report(REPORT_NOTICE, "the reserve of disk space is whole again");
        stock->warned_of_space = false;
    }

    enum chore retiring = releasing ? retire_oldest(stock, oldest, failure) : CHORE_NONE;

    if (retiring == CHORE_DONE || retiring == CHORE_FAILED)
        return retiring;

    enum chore preparing = short_of_spares ? restock(stock) : fill_next_spare(stock);

    return preparing == CHORE_NONE ? retiring : preparing;
}
