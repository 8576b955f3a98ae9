#include "base/trimmer.h"

#include "base/process.h"

#include <glib.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define DELAY_US SECONDS(1)

enum {
    SLICE_US = 250,
    LARGEST_BLOCK_BYTES = 2 << 20,
    LEAST_FALL_BYTES = 64 << 10, /* small, since each job that goes may have held a page or two */
    LEAST_SLACK_BYTES = 16 << 20,
    MOST_TRIM_BYTES = 8 << 20,
    MMAP_THRESHOLD_BYTES = 4 << 20, /* larger arrays grow without being copied */
    NEVER_TRIM = -1
};

struct trimmer_block {
    struct trimmer_block *next;
};

void trimmer_init(struct trimmer *trimmer)
{
    *trimmer = (struct trimmer){.heap_start = (uintptr_t)sbrk(0) - mallinfo2().arena,
                                .next_at_us = NEVER_US};

    /* glibc would save up small blocks that are freed, and sort millions of them in one call. */
    mallopt(M_MXFAST, 0);

    /* And the free that empties the top of the heap would give back all of that in one call. */
    mallopt(M_TRIM_THRESHOLD, NEVER_TRIM);
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
}

static void free_block(struct trimmer *trimmer)
{
    struct trimmer_block *block = trimmer->held;

    trimmer->held = block->next;
    g_free(block);
}

void trimmer_fini(struct trimmer *trimmer)
{
    while (trimmer->held)
        free_block(trimmer);
}

static void hold_block(struct trimmer *trimmer)
{
    size_t page_bytes = (size_t)getpagesize();
    size_t size = trimmer->block_bytes;
    uintptr_t heap_end = (uintptr_t)sbrk(0);
    struct trimmer_block *block = g_try_malloc(size);

    /* The heap has no free block of that size left. */
    if ((uintptr_t)block < trimmer->heap_start || (uintptr_t)block + size > heap_end) {
        g_free(block);
        trimmer->block_bytes = size > 2 * page_bytes ? MAX(size - size / 8, 2 * page_bytes) : 0;
        return;
    }

    size_t before_page = sizeof *block + -(uintptr_t)(block + 1) % page_bytes;

    madvise((char *)block + before_page, (size - before_page) / page_bytes * page_bytes,
            MADV_DONTNEED);
    block->next = trimmer->held;
    trimmer->held = block;
}

static void hold_blocks(struct trimmer *trimmer)
{
    int64_t until_us = g_get_monotonic_time() + SLICE_US;

    /* A request that does not fit then gets a mapping of its own, and the heap does not grow. */
    mallopt(M_MMAP_THRESHOLD, 0);
    do
        hold_block(trimmer);
    while (trimmer->block_bytes > 0 && g_get_monotonic_time() < until_us);
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
}

static void free_blocks(struct trimmer *trimmer, int64_t used_bytes)
{
    int64_t until_us = g_get_monotonic_time() + SLICE_US;

    /* Shrinking the heap is quick now, unless much has been freed since the pass began. */
    if (trimmer->peak_bytes - used_bytes <= MOST_TRIM_BYTES)
        mallopt(M_TRIM_THRESHOLD, LARGEST_BLOCK_BYTES);
    do
        free_block(trimmer);
    while (trimmer->held && g_get_monotonic_time() < until_us);
    mallopt(M_TRIM_THRESHOLD, NEVER_TRIM);
}

static bool is_in_pass(const struct trimmer *trimmer)
{
    return trimmer->block_bytes > 0 || trimmer->held;
}

static bool has_fallen(const struct trimmer *trimmer, int64_t used_bytes)
{
    return trimmer->peak_bytes - used_bytes >= MAX(trimmer->peak_bytes / 4, LEAST_FALL_BYTES);
}

void trimmer_note_peak(struct trimmer *trimmer, int64_t used_bytes)
{
    trimmer->peak_bytes = MAX(trimmer->peak_bytes, used_bytes);
}

int64_t trimmer_work(struct trimmer *trimmer, int64_t used_bytes, int64_t now_us)
{
    trimmer_note_peak(trimmer, used_bytes);
    if (trimmer->block_bytes > 0) {
        hold_blocks(trimmer);
    } else if (trimmer->held) {
        free_blocks(trimmer, used_bytes);
    } else if (now_us >= trimmer->next_at_us) {
        trimmer->next_at_us = NEVER_US;
        if (has_fallen(trimmer, used_bytes)) {
            trimmer->peak_bytes = used_bytes;
            if (process_usage().resident_bytes - used_bytes >= LEAST_SLACK_BYTES)
                trimmer->block_bytes = LARGEST_BLOCK_BYTES;
        }
    }
    if (is_in_pass(trimmer))
        return now_us;
    if (trimmer->next_at_us == NEVER_US && has_fallen(trimmer, used_bytes))
        trimmer->next_at_us = now_us + DELAY_US;
    return trimmer->next_at_us;
}
