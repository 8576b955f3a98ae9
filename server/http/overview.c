#include "http/overview.h"

#include "command/node.h"
#include "command/queue_map.h"
#include "core/view.h"

#define STUCK_US SECONDS(5)

enum {
    USUAL_ROWS = 50,
    MAX_ROWS = 1000
};

/* In the order in which they are listed. */
enum health {
    STUCK,
    HAS_DEAD,
    PAUSED,
    WELL,
    HEALTHS
};

struct overview {
    struct exchange exchange;
    struct reply reply;
    const struct history *history;
    struct queue_walk walk;
    GBytes *match; /* may be NULL */
    size_t rows;
    int64_t counts[HEALTHS];
    GPtrArray *names[HEALTHS]; /* of GBytes: the first `rows` of each kind */
};

static enum health health_of(const struct queue *queue)
{
    bool paused = queue_setting(queue, QUEUE_PAUSED) != UNSET;

    if (!paused && view_lag_us(queue) >= STUCK_US)
        return STUCK;
    return queue_count(queue, JOB_DEAD) > 0 ? HAS_DEAD : paused ? PAUSED : WELL;
}

static bool holds_in_any_case(struct bytes name, struct bytes part)
{
    size_t same = 0;

    for (size_t at = 0; same < part.size && at + part.size <= name.size; at++) {
        for (same = 0; same < part.size &&
                       g_ascii_tolower(name.data[at + same]) == g_ascii_tolower(part.data[same]);)
            same++;
    }
    return same == part.size;
}

static void visit(struct exchange *exchange, const struct queue *queue)
{
    struct overview *self = (struct overview *)exchange;

    if (self->match && !holds_in_any_case(queue->name, bytes_in(self->match)))
        return;

    enum health health = health_of(queue);

    self->counts[health]++;
    if (self->names[health]->len < self->rows)
        g_ptr_array_add(self->names[health], g_bytes_new(queue->name.data, queue->name.size));
}

static void write_rows(struct overview *self, const struct core *core)
{
    struct reply *reply = &self->reply;
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (enum health health = 0; health < HEALTHS; health++) {
        for (size_t i = 0; i < self->names[health]->len && count < self->rows; i++, count++) {
            struct bytes name = bytes_in(self->names[health]->pdata[i]);

            reply_list(reply, 2);
            reply_bytes(reply, name);
            queue_map_write(reply, queue_find(core, name));
        }
    }
    reply_close_list(reply, mark, count);
}

static enum progress step(struct exchange *exchange)
{
    struct overview *self = (struct overview *)exchange;
    const struct core *core = exchange->service->store->core;
    struct reply *reply = &self->reply;

    if (!node_serves(exchange->service)) {
        reply_error(reply, "LOADING delayq is loading its jobs into memory");
        return PROGRESS_DONE;
    }
    if (!queue_walk_step(&self->walk, core, visit, exchange))
        return PROGRESS_MORE;
    reply_map(reply, 2 + HEALTHS);
    for (enum health health = 0; health < HEALTHS; health++) {
        reply_text(reply, CHOICES("stuck", "dead", "paused", "well")[health]);
        reply_integer(reply, self->counts[health]);
    }
    reply_text(reply, "queues");
    write_rows(self, core);
    reply_text(reply, "history");
    history_write(self->history, service_clock_us(exchange->service), reply);
    return PROGRESS_DONE;
}

static void fini(struct exchange *exchange)
{
    struct overview *self = (struct overview *)exchange;

    for (enum health health = 0; health < HEALTHS; health++)
        g_ptr_array_unref(self->names[health]);
    g_bytes_unref(self->match);
    buffer_fini(&self->walk.next);
    buffer_fini(&self->reply.buffer);
}

static const struct exchange_kind kind = {RESP_CONTENT_TYPE, true, step, fini};

struct exchange *overview_begin(struct service *service, struct evhttp_request *request,
                                const struct history *history)
{
    struct overview *self = g_new(struct overview, 1);

    *self = (struct overview){.exchange = {&kind, service, request, .body = &self->reply.buffer},
                              .reply = {.resp3 = true},
                              .history = history};
    self->match = exchange_parameter(&self->exchange, "match");
    self->rows = exchange_number(&self->exchange, "count", USUAL_ROWS, MAX_ROWS);
    for (enum health health = 0; health < HEALTHS; health++)
        self->names[health] = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    return &self->exchange;
}
