#include "log/postgres/ledger.h"

/* What a row and its entry in the index take besides the body. */
enum {
    ROW_BYTES = 100
};

struct run {
    uint64_t last_batch;
    uint64_t bytes;
};

void ledger_add(struct ledger *ledger, uint64_t batch, size_t body_bytes)
{
    struct run *run = g_queue_peek_tail(&ledger->runs);

    if (!run || run->bytes >= ledger->segment_bytes) {
        run = g_new0(struct run, 1);
        g_queue_push_tail(&ledger->runs, run);
    }
    run->last_batch = batch;
    run->bytes += ROW_BYTES + body_bytes;
    ledger->total_bytes += ROW_BYTES + body_bytes;
}

void ledger_trim(struct ledger *ledger, uint64_t before)
{
    for (struct run *run; (run = g_queue_peek_head(&ledger->runs)) && run->last_batch < before;) {
        ledger->total_bytes -= run->bytes;
        g_free(g_queue_pop_head(&ledger->runs));
    }
}

uint64_t ledger_trim_point(const struct ledger *ledger, uint64_t bytes)
{
    uint64_t before = 0;
    uint64_t freed = 0;

    for (const GList *link = ledger->runs.head; link && link->next && freed < bytes;
         link = link->next) {
        const struct run *run = link->data;

        before = run->last_batch + 1;
        freed += run->bytes;
    }
    return before;
}
