#include "http/group_survey.h"

#include "cluster/node.h"
#include "command/queue_map.h"
#include "core/turns.h"
#include "http/ranking.h"

enum {
    USUAL_ROWS = 10,
    MAX_ROWS = 100,
    SLICE_STEPS = 2048,    /* of the scan, each of which finds about one group */
    REST_US_PER_GROUP = 20 /* so a million are walked once in 20 s */
};

/* The most urgent comes first. */
enum held_kind {
    HELD_BY_DEAD_JOB,
    HELD_BY_PAUSE,
    HELD_OTHERWISE,
    NOT_HELD
};

struct leaders {
    struct ranking largest;
    struct ranking held;
};

struct walk {
    unsigned requests; /* that wait for it */
    uint64_t cursor;
    size_t visited;
    struct leaders leaders;
    GPtrArray *names; /* of the leaders, once it has ended; NULL until then */
    int64_t ended_us;
};

struct group_survey {
    struct exchange exchange;
    struct reply reply;
    struct walk *walk;
    GBytes *queue_name;
};

static void leaders_init(struct leaders *leaders, size_t most)
{
    ranking_init(&leaders->largest, most);
    ranking_init(&leaders->held, most);
}

static void leaders_fini(struct leaders *leaders)
{
    ranking_fini(&leaders->largest);
    ranking_fini(&leaders->held);
}

/* A pause and a dead job count even with no job ready, since somebody may have to end them. */
static enum held_kind held_kind_of(const struct group *group)
{
    const struct job *open = turns_open_job(group);

    if (open && open->state == JOB_DEAD)
        return HELD_BY_DEAD_JOB;
    if (group_settings(group)->values[QUEUE_PAUSED] != UNSET)
        return HELD_BY_PAUSE;
    return group->has_ready && !group->turn.place ? HELD_OTHERWISE : NOT_HELD;
}

static void leaders_offer(struct leaders *leaders, const struct queue *queue,
                          const struct group *group)
{
    int64_t waiting =
        queue_group_count(queue, group, JOB_DELAYED) + queue_group_count(queue, group, JOB_READY);
    enum held_kind held = held_kind_of(group);

    if (group->listed || waiting > 0)
        ranking_offer(&leaders->largest, (struct rank){0, waiting, group_name(group)});
    if (held != NOT_HELD)
        ranking_offer(&leaders->held, (struct rank){held, waiting, group_name(group)});
}

static struct walk *walk_new(void)
{
    struct walk *walk = g_new0(struct walk, 1);

    leaders_init(&walk->leaders, MAX_ROWS);
    return walk;
}

static void walk_free(void *data)
{
    struct walk *walk = data;

    leaders_fini(&walk->leaders);
    g_clear_pointer(&walk->names, g_ptr_array_unref);
    g_free(walk);
}

/* Visits a slice of the named groups, and returns whether it was the last. */
static bool walk_step(struct walk *walk, const struct queue *queue)
{
    if (!queue || !queue->groups)
        return true;

    g_autoptr(GPtrArray) found = g_ptr_array_new();
    size_t steps = 0;

    do {
        walk->cursor = groups_scan(queue->groups, walk->cursor, found);
    } while (walk->cursor != 0 && ++steps < SLICE_STEPS);
    for (size_t i = 0; i < found->len; i++)
        leaders_offer(&walk->leaders, queue, found->pdata[i]);
    walk->visited += found->len;
    return walk->cursor == 0;
}

static void walk_end(struct walk *walk, int64_t now_us)
{
    walk->names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    walk->ended_us = now_us;
    for (GBytes *name; (name = ranking_take(&walk->leaders.largest));)
        g_ptr_array_add(walk->names, name);
    for (GBytes *name; (name = ranking_take(&walk->leaders.held));)
        g_ptr_array_add(walk->names, name);
}

/* A queue that has few groups, or had few, is walked for each request. */
static gboolean is_outdated(void *queue_name, void *data, void *context)
{
    const struct service *service = context;
    const struct walk *walk = data;
    const struct queue *queue = queue_find(store_core(service->store), bytes_in(queue_name));
    size_t groups = queue && queue->groups ? MIN(walk->visited, queue->groups->listed) : 0;

    return walk->requests == 0 &&
           (!walk->names || groups <= SLICE_STEPS ||
            service_clock_us(service) - walk->ended_us >= (int64_t)groups * REST_US_PER_GROUP);
}

static void write_rows(struct reply *reply, const struct queue *queue, struct ranking *ranking)
{
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (GBytes *name; (name = ranking_take(ranking)); count++) {
        group_map_write(reply, queue, g_bytes_get_size(name) ? bytes_in(name) : bytes_of(""));
        g_bytes_unref(name);
    }
    reply_close_list(reply, mark, count);
}

/* Ranks what the walk found again, as it is now. */
static void rank_again(struct leaders *leaders, const struct walk *walk, const struct queue *queue)
{
    leaders_offer(leaders, queue, &queue->groups->unnamed);
    for (size_t i = 0; i < walk->names->len; i++) {
        const struct group *group = group_find(queue->groups, bytes_in(walk->names->pdata[i]));

        if (group)
            leaders_offer(leaders, queue, group);
    }
}

static void write_answer(struct group_survey *self, const struct queue *queue)
{
    struct reply *reply = &self->reply;
    struct leaders leaders;

    leaders_init(&leaders, exchange_number(&self->exchange, "count", USUAL_ROWS, MAX_ROWS));
    if (queue && queue->groups)
        rank_again(&leaders, self->walk, queue);
    reply_map(reply, 3);
    reply_text(reply, "age");
    reply_integer(reply, floor_ms(service_clock_us(self->exchange.service) - self->walk->ended_us));
    reply_text(reply, "largest");
    write_rows(reply, queue, &leaders.largest);
    reply_text(reply, "held");
    write_rows(reply, queue, &leaders.held);
    leaders_fini(&leaders);
}

static enum progress step(struct exchange *exchange)
{
    struct group_survey *self = (struct group_survey *)exchange;

    if (!node_serves(exchange->service)) {
        reply_error(&self->reply, "LOADING delayq is loading its jobs into memory");
        return PROGRESS_DONE;
    }

    const struct queue *queue =
        queue_find(store_core(exchange->service->store), bytes_in(self->queue_name));

    if (!self->walk->names) {
        if (!walk_step(self->walk, queue))
            return PROGRESS_MORE;
        walk_end(self->walk, service_clock_us(exchange->service));
    }
    write_answer(self, queue);
    g_steal_pointer(&self->walk)->requests--;
    return PROGRESS_DONE;
}

static void fini(struct exchange *exchange)
{
    struct group_survey *self = (struct group_survey *)exchange;

    if (self->walk)
        self->walk->requests--;
    g_bytes_unref(self->queue_name);
    buffer_fini(&self->reply.buffer);
}

static const struct exchange_kind kind = {RESP_CONTENT_TYPE, true, step, fini};

GHashTable *group_survey_new_walks(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 walk_free);
}

struct exchange *group_survey_begin(struct service *service, struct evhttp_request *request,
                                    GHashTable *walks)
{
    struct group_survey *self = g_new(struct group_survey, 1);

    *self =
        (struct group_survey){.exchange = {&kind, service, request, .body = &self->reply.buffer},
                              .reply = {.resp3 = true}};
    self->queue_name = request_parameter(request, "queue");
    if (!self->queue_name)
        self->queue_name = g_bytes_new_static("", 0);
    g_hash_table_foreach_remove(walks, is_outdated, service);
    if (!g_hash_table_contains(walks, self->queue_name))
        g_hash_table_insert(walks, g_bytes_ref(self->queue_name), walk_new());
    self->walk = g_hash_table_lookup(walks, self->queue_name);
    self->walk->requests++;
    return &self->exchange;
}
