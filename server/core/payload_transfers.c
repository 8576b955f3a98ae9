#include "core/payload_transfers.h"

#include "core/state_heaps.h"

#include <errno.h>
#include <xxhash.h>

#define WRITE_AGAIN_US SECONDS(1)
#define READ_AGAIN_US SECONDS(5)

enum {
    WRITE_BYTES = 256 * KIB, /* that one write aims at */
    WRITING_BYTES = 4 * MIB, /* under way at a time, as are the next */
    READING_BYTES = 8 * MIB,
    BEHIND_BYTES = 8 * MIB, /* past the limit */
    WRITE_PARTS = 512,
    SLICE_PAYLOADS = 2048,
    RETRIED_PAYLOADS = 64,

    /*
     * Under way; urgent ones may be as many again. A few more than there are readers keeps them
     * busy, while a drain that uses up the machine slows down before the loop and the log do.
     */
    MOST_READS = 20,
    LEAST_READS = 2,
    WANTED_FOR_EACH_READ = 64
};

static struct payload *first_in(const struct payloads *all, enum payload_state state)
{
    return all->lists[state].head ? all->lists[state].head->data : NULL;
}

static uint64_t checksum_of(const char *bytes, size_t size)
{
    return XXH3_64bits(bytes, size) & INT64_MAX;
}

static struct payload *next_to_leave(const struct payloads *all)
{
    return first_in(all, all->lists[PAYLOAD_LATER].head ? PAYLOAD_LATER : PAYLOAD_SOON);
}

/* By how much those that are not yet on their way out pass the limit. */
static int64_t excess_bytes(const struct payloads *all)
{
    return payloads_memory_bytes(all) - all->list_bytes[PAYLOAD_UNWRITTEN] -
           all->list_bytes[PAYLOAD_WRITING] - all->limit;
}

static bool must_evict(const struct payloads *all)
{
    return all->limit > 0 && excess_bytes(all) > 0 && next_to_leave(all);
}

/* Goes a little below the limit, so that writes are large. */
static void evict(struct payloads *all)
{
    int64_t margin = MIN(all->limit / 8, WRITE_BYTES);
    struct payload *payload;

    for (size_t i = 0;
         i < SLICE_PAYLOADS && excess_bytes(all) > -margin && (payload = next_to_leave(all)); i++) {
        payload->is_needed_soon = false;
        if (payload->place == NO_PLACE)
            payload_set_state(payload, PAYLOAD_UNWRITTEN);
        else
            payload_make_cold(payload);
    }
}

static bool has_room_for(const struct transfer *write, uint64_t place)
{
    return write && write->offset + write->size == place && write->count < WRITE_PARTS &&
           write->size < WRITE_BYTES;
}

static void start_writes(struct payloads *all)
{
    struct transfer *write = NULL;

    for (struct payload *payload; all->list_bytes[PAYLOAD_WRITING] < WRITING_BYTES &&
                                  (payload = first_in(all, PAYLOAD_UNWRITTEN));) {
        payload->place = regions_place(&all->regions, payload->size);
        payload->checksum = checksum_of(payload->bytes, payload->size);
        payload_set_state(payload, PAYLOAD_WRITING);
        if (!has_room_for(write, payload->place)) {
            write = transfer_new(TRANSFER_WRITE, payload->place, WRITE_PARTS);
            g_queue_push_tail_link(&all->transfers, &write->link);
        }
        transfer_add_part(write, payload->bytes, payload->size);
    }
}

/* Writes end in the order in which they began, so its payloads are the first that are writing. */
static void end_write(struct payloads *all, const struct transfer *write, int64_t now_us)
{
    all->write_error = write->error;
    all->write_again_us = write->error ? now_us + WRITE_AGAIN_US : INT64_MIN;
    for (int i = 0; i < write->count; i++) {
        struct payload *payload = first_in(all, PAYLOAD_WRITING);

        if (write->error)
            payload_release_place(payload);
        if (!payload->job || payload->pins > 0 || payload->is_needed_soon)
            payload_refile(payload);
        else if (write->error)
            payload_set_state(payload, PAYLOAD_UNWRITTEN);
        else
            payload_make_cold(payload);
    }
}

/* A commit waits behind the reads under way, so a few that have time go few at once. */
static size_t most_reads(const struct payloads *all, bool urgent)
{
    if (urgent)
        return 2 * (size_t)MOST_READS;
    if (all->is_awaited)
        return MOST_READS;
    return CLAMP(all->lists[PAYLOAD_WANTED].length / WANTED_FOR_EACH_READ, LEAST_READS, MOST_READS);
}

static void start_reads(struct payloads *all, enum payload_state state)
{
    bool urgent = state == PAYLOAD_URGENT;
    int64_t share = urgent ? 2 : 1;

    for (struct payload *payload; all->lists[PAYLOAD_READING].length < most_reads(all, urgent) &&
                                  all->list_bytes[PAYLOAD_READING] < share * READING_BYTES &&
                                  (payload = first_in(all, state));) {
        struct transfer *read = transfer_new(TRANSFER_READ, payload->place, 1);

        read->urgent = urgent;
        read->context = payload;
        transfer_add_part(read, g_malloc(payload->size), payload->size);
        payload_set_state(payload, PAYLOAD_READING);
        g_queue_push_tail_link(&all->transfers, &read->link);
    }
}

/* A job that cannot be given lets the others go first, unless they must keep their order. */
static void set_unreadable(struct payload *payload, bool unreadable)
{
    struct job *job = payload->job;
    bool is_filed = job && job->place.place && job->state == JOB_READY;
    bool goes_last = unreadable && job && !queue_is_ordered(job_queue(job));

    /* Or a disk that keeps failing would keep a long rescan from ending. */
    if (unreadable == payload->is_unreadable && goes_last == payload->goes_last)
        return;
    if (is_filed)
        state_heaps_remove(job);
    payload->all->unreadable += job ? unreadable - payload->is_unreadable : 0;
    payload->is_unreadable = unreadable;
    payload->goes_last = goes_last;
    if (is_filed)
        state_heaps_add(job);
}

static void accept_bytes(struct payload *payload, char *bytes)
{
    payload->bytes = bytes;
    if (payload->job)
        payload_count_cold(payload->job, -1);
    if (payload->is_moving)
        payload_release_place(payload);
    payload_set_state(payload, PAYLOAD_LATER);
}

static void end_read(struct payloads *all, struct transfer *read, int64_t now_us)
{
    struct payload *payload = read->context;
    char *bytes = read->parts[0].iov_base;

    if (!read->error && checksum_of(bytes, payload->size) != payload->checksum)
        read->error = EBADMSG;
    all->reads++;
    all->owed -= payload->is_owed;
    all->has_lost_owed |= payload->is_owed && read->error;
    payload->is_owed = false;
    if (read->error) {
        g_free(bytes);
        all->read_error = read->error;
        if (all->lists[PAYLOAD_UNREADABLE].length == 0 && !payload->is_unreadable)
            all->read_again_us = now_us + READ_AGAIN_US;
        payload_set_state(payload, PAYLOAD_UNREADABLE);
    } else {
        accept_bytes(payload, bytes);
    }
    all->moving -= payload->is_moving;
    payload->is_moving = false;

    /* The disk may be well again, so the others need not wait their turn. */
    if (payload->is_unreadable && !read->error)
        all->read_again_us = now_us;
    if (payload->is_unreadable || read->error)
        set_unreadable(payload, read->error != 0);
    payload_refile(payload);
}

static void retry_reads(struct payloads *all, int64_t now_us)
{
    for (size_t i = 0; i < RETRIED_PAYLOADS && first_in(all, PAYLOAD_UNREADABLE); i++)
        payload_set_state(first_in(all, PAYLOAD_UNREADABLE), PAYLOAD_WANTED);
    all->read_again_us = now_us + READ_AGAIN_US;
}

int64_t payloads_start_transfers(struct payloads *all, int64_t now_us)
{
    int64_t again_us = NEVER_US;
    bool was_behind = payloads_are_behind(all);

    if (first_in(all, PAYLOAD_UNREADABLE) && now_us >= all->read_again_us)
        retry_reads(all, now_us);
    start_reads(all, PAYLOAD_URGENT);
    start_reads(all, PAYLOAD_WANTED);
    all->is_awaited &= all->lists[PAYLOAD_WANTED].length > 0;
    if (must_evict(all))
        evict(all);
    if (!all->write_error || now_us >= all->write_again_us)
        start_writes(all);
    else
        again_us = all->write_again_us;

    /* With nothing to try the disk with, the error would outlast its cause. */
    if (now_us >= all->write_again_us && !first_in(all, PAYLOAD_WRITING))
        all->write_error = 0;
    if (first_in(all, PAYLOAD_UNREADABLE))
        again_us = MIN(again_us, all->read_again_us);

    /* Those with copies leave with no transfer, so nothing else would wake the new jobs. */
    return must_evict(all) || (was_behind && !payloads_are_behind(all)) ? now_us : again_us;
}

void payloads_end_transfer(struct payloads *all, struct transfer *transfer, int64_t now_us)
{
    if (transfer->kind == TRANSFER_WRITE)
        end_write(all, transfer, now_us);
    else if (transfer->kind == TRANSFER_READ)
        end_read(all, transfer, now_us);
    all->failures += transfer->error && transfer->kind != TRANSFER_DISCARD;
    g_free(transfer);
}

/* What is pinned or being read is nothing that waiting would cure. */
static int64_t surplus_bytes(const struct payloads *all)
{
    return payloads_memory_bytes(all) - all->list_bytes[PAYLOAD_PINNED] -
           all->list_bytes[PAYLOAD_READING] - all->limit;
}

bool payloads_are_behind(const struct payloads *all)
{
    return all->limit > 0 && !all->write_error && surplus_bytes(all) > BEHIND_BYTES;
}

bool payloads_are_refused(const struct payloads *all)
{
    return all->limit > 0 && all->write_error && surplus_bytes(all) > 0;
}
