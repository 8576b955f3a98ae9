#include "http/overview.h"

#include "cluster/node.h"
#include "command/queue_map.h"
#include "http/health.h"

enum {
    USUAL_ROWS = 50,
    MAX_ROWS = 1000,
    MAX_SKIPPED_ROWS = 1000
};

static const char *const health_names[HEALTHS] = {"stuck",  "dead",    "failing",
                                                  "paused", "limited", "well"};

struct overview {
    struct exchange exchange;
    struct reply reply;
    const struct chart_samples *samples;
    struct queue_walk walk;
    GBytes *match;    /* in lower case; NULL for all */
    enum health only; /* HEALTHS for all */
    size_t skip;
    int64_t total;
    int64_t counts[HEALTHS]; /* a queue counts for each trouble that it has */
    struct ranking rows;
};

static GBytes *in_lower_case(struct bytes text)
{
    char *copy = g_malloc(text.size);

    for (size_t i = 0; i < text.size; i++)
        copy[i] = g_ascii_tolower(text.data[i]);
    return g_bytes_new_take(copy, text.size);
}

/* A name may itself hold a * or a ?, so the text is tried both as a part and as a pattern. */
static bool fits(struct bytes name, struct bytes text)
{
    g_autoptr(GBytes) lower = in_lower_case(name);

    return memmem(bytes_in(lower).data, name.size, text.data, text.size) ||
           bytes_match(bytes_in(lower), text);
}

static void visit(struct exchange *exchange, const struct queue *queue)
{
    struct overview *self = (struct overview *)exchange;

    if (self->match && !fits(queue->name, bytes_in(self->match)))
        return;

    enum health worst = health_of(queue);

    self->total++;
    for (enum health health = worst; health < HEALTHS; health++) {
        if (health != worst && health_severity(queue, health) == 0)
            continue;
        self->counts[health]++;
        if (health == (self->only == HEALTHS ? worst : self->only))
            ranking_offer(&self->rows, health_rank(queue, health));
    }
}

static void write_rows(struct overview *self, const struct core *core)
{
    struct reply *reply = &self->reply;
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (size_t i = 0; i < self->skip; i++)
        g_bytes_unref(ranking_take(&self->rows));
    for (GBytes *name; (name = ranking_take(&self->rows)); count++) {
        reply_list(reply, 2);
        reply_bytes(reply, bytes_in(name));
        queue_map_write(reply, queue_find(core, bytes_in(name)));
        g_bytes_unref(name);
    }
    reply_close_list(reply, mark, count);
}

static enum progress step(struct exchange *exchange)
{
    struct overview *self = (struct overview *)exchange;
    const struct core *core = store_core(exchange->service->store);
    struct reply *reply = &self->reply;

    if (!node_serves(exchange->service)) {
        reply_error(reply, "LOADING delayq is loading its jobs into memory");
        return PROGRESS_DONE;
    }
    if (!queue_walk_step(&self->walk, core, visit, exchange))
        return PROGRESS_MORE;
    reply_map(reply, 3 + HEALTHS);
    reply_text(reply, "total");
    reply_integer(reply, self->total);
    for (enum health health = 0; health < HEALTHS; health++) {
        reply_text(reply, health_names[health]);
        reply_integer(reply, self->counts[health]);
    }
    reply_text(reply, "queues");
    write_rows(self, core);
    reply_text(reply, "history");
    chart_samples_write(self->samples, service_clock_us(exchange->service), reply);
    return PROGRESS_DONE;
}

static void fini(struct exchange *exchange)
{
    struct overview *self = (struct overview *)exchange;

    ranking_fini(&self->rows);
    g_bytes_unref(self->match);
    buffer_fini(&self->walk.next);
    buffer_fini(&self->reply.buffer);
}

static const struct exchange_kind kind = {RESP_CONTENT_TYPE, true, step, fini};

static enum health wanted_health(const struct exchange *exchange)
{
    g_autoptr(GBytes) only = request_parameter(exchange->request, "only");

    for (enum health health = 0; only && health < HEALTHS; health++) {
        if (bytes_is_word(bytes_in(only), health_names[health]))
            return health;
    }
    return HEALTHS;
}

struct exchange *overview_begin(struct service *service, struct evhttp_request *request,
                                const struct chart_samples *samples)
{
    struct overview *self = g_new(struct overview, 1);
    g_autoptr(GBytes) match = request_parameter(request, "match");

    *self = (struct overview){.exchange = {&kind, service, request, .body = &self->reply.buffer},
                              .reply = {.resp3 = true},
                              .samples = samples};
    if (match && g_bytes_get_size(match) > 0)
        self->match = in_lower_case(bytes_in(match));
    self->only = wanted_health(&self->exchange);
    self->skip = exchange_number(&self->exchange, "skip", 0, MAX_SKIPPED_ROWS);
    ranking_init(&self->rows,
                 self->skip + exchange_number(&self->exchange, "count", USUAL_ROWS, MAX_ROWS));
    return &self->exchange;
}
