#include "log/postgres/batch_sizes.h"

/* What a row and its entry in the index take besides the body. */
enum {
    ROW_BYTES = 100
};

struct run {
    uint64_t last_batch;
    uint64_t bytes;
};

void batch_sizes_add(struct batch_sizes *sizes, uint64_t batch, size_t body_bytes)
{
    struct run *run = g_queue_peek_tail(&sizes->runs);

    if (!run || run->bytes >= sizes->segment_bytes) {
        run = g_new0(struct run, 1);
        g_queue_push_tail(&sizes->runs, run);
    }
    run->last_batch = batch;
    run->bytes += ROW_BYTES + body_bytes;
    sizes->total_bytes += ROW_BYTES + body_bytes;
}

void batch_sizes_trim(struct batch_sizes *sizes, uint64_t before)
{
    for (struct run *run; (run = g_queue_peek_head(&sizes->runs)) && run->last_batch < before;) {
        sizes->total_bytes -= run->bytes;
        g_free(g_queue_pop_head(&sizes->runs));
    }
}

uint64_t batch_sizes_trim_point(const struct batch_sizes *sizes, uint64_t bytes)
{
    uint64_t before = 0;
    uint64_t freed = 0;

    for (const GList *link = sizes->runs.head; link && link->next && freed < bytes;
         link = link->next) {
        const struct run *run = link->data;

        before = run->last_batch + 1;
        freed += run->bytes;
    }
    return before;
}
