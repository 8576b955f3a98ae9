#include "support/model/request.h"

#include "support/model/delivery.h"
#include "support/model/groups.h"

#include <inttypes.h>

enum {
    TIME_STEP_MS = 500
};

int pick(struct act *act, int limit)
{
    return (int)random_below(&act->machine->random, (uint64_t)limit);
}

const char *pick_word(struct act *act, const char *const *words)
{
    return words[pick(act, (int)g_strv_length((char **)words))];
}

/* Now and then a millisecond short, to try each side of a boundary. */
int pick_ms(struct act *act, int most_ms)
{
    int ms = TIME_STEP_MS * (1 + pick(act, most_ms / TIME_STEP_MS));

    return ms - (pick(act, 8) == 0);
}

void request_init(struct model_request *request, struct act *act, const struct verb *verb,
                  int queue, int id)
{
    *request = (struct model_request){.verb = verb,
                                      .queue = queue,
                                      .id = id,
                                      .group = MODEL_ALL_GROUPS,
                                      .line = g_string_new(NULL),
                                      .take = {.queues = {queue}, .queue_count = 1}};
    verb->make(act, request);
}

void request_fini(struct model_request *request)
{
    g_string_free(request->line, true);
}

void request_narrow(struct act *act, struct model_request *request, int one_in)
{
    if (!model_uses_groups(request->queue) || pick(act, one_in))
        return;
    request->group = pick(act, MODEL_GROUPS);
    g_string_append_printf(request->line, " GROUP '%s'", model_group_name(request->group));
}

struct model_queue *queue_of(struct act *act, const struct model_request *request)
{
    return &act->model->queues[request->queue];
}

struct model_job *job_named(struct act *act, const struct model_request *request)
{
    return &queue_of(act, request)->jobs[request->id];
}

struct model_limits *limits_named(struct act *act, const struct model_request *request)
{
    struct model_queue *queue = queue_of(act, request);

    return request->group == MODEL_ALL_GROUPS ? &queue->limits
                                              : &queue->groups[request->group].limits;
}

redisReply *parse_reply(struct bytes text)
{
    redisReader *reader = redisReaderCreate();
    void *reply = NULL;

    redisReaderFeed(reader, text.data, text.size);
    redisReaderGetReply(reader, &reply);
    redisReaderFree(reader);
    return reply;
}

redisReply *act_send(struct act *act, size_t session, const char *line)
{
    struct machine *machine = act->machine;

    if (act->unanswered || act->contradicted)
        return NULL;

    const char *text = machine_say(machine, session, bytes_of(line));

    act->unanswered = !text;
    if (!text) {
        act->contradicted = !machine->failed;
        if (act->contradicted)
            fail(act->failure, "'%.200s' was never answered", line);
        return NULL;
    }
    act->contradicted = !hear_waiters(act, false);
    act->now = model_time_of(store_core(machine->store)->now);
    return act->contradicted ? NULL : parse_reply(bytes_of(text));
}

redisReply *act_ask(struct act *act, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *line = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return act_send(act, 0, line);
}

bool act_reach(struct act *act, const struct model_request *request)
{
    for (int i = 0; i < request->take.queue_count; i++) {
        struct model_queue *queue = &act->model->queues[request->take.queues[i]];

        model_pass_time(queue, act->now);
        review_line(queue, act->now);
        if (!act->in_exec && !check_nobody_waits_in_vain(act, request->take.queues[i]))
            return false;
    }
    return true;
}

bool act_check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    bool good = is_disk_full(reply)
                    ? expect_disk_to_be_small(act)
                    : act_reach(act, request) && request->verb->check(act, request, reply);

    if (!is_disk_full(reply))
        review_line(queue_of(act, request), act->now);
    return good || fail_within(act->failure, "'%.200s' got '%.80s': ", request->line->str,
                               reply->str ? reply->str : "...");
}

bool act_alone(struct act *act, const struct verb *verb)
{
    int queue = pick(act, MODEL_QUEUES);
    REQUEST request;

    request_init(&request, act, verb, queue, pick(act, MODEL_IDS));

    g_autoptr(redisReply) reply = act_send(act, 0, request.line->str);

    return !reply || act_check(act, &request, reply);
}

bool is_error(const redisReply *reply, const char *part)
{
    return reply->type == REDIS_REPLY_ERROR && strstr(reply->str, part);
}

bool is_disk_full(const redisReply *reply)
{
    return is_error(reply, "FULL there is no room");
}

bool expect(struct act *act, bool holds, const char *otherwise)
{
    return holds || fail(act->failure, "%s", otherwise);
}

bool expect_number(struct act *act, const redisReply *reply, int64_t number)
{
    return (reply->type == REDIS_REPLY_INTEGER && reply->integer == number) ||
           fail(act->failure, "expected %" PRId64 ", not %lld", number, reply->integer);
}

bool expect_no_job(struct act *act, const redisReply *reply)
{
    return expect(act, is_error(reply, "NOJOB "), "there is no such job");
}

bool expect_pause(struct act *act, const redisReply *map, int64_t until_ms)
{
    bool paused = until_ms > act->now.elapsed_ms;
    int64_t on_wall_ms =
        paused && until_ms < INT64_MAX ? until_ms - act->now.elapsed_ms + act->now.wall_ms : 0;

    return expect(act, number_in_map(map, "paused") == paused, "paused is wrong") &&
           expect(act, number_in_map(map, "paused-until") == on_wall_ms, "paused-until is wrong");
}

bool disk_may_be_full(const struct act *act)
{
    const struct fake_disk *disk = act->machine->disk;

    return disk->capacity_bytes > 0 || (disk->fault != FAULT_NONE && disk->calls >= disk->fault_at);
}

bool expect_disk_to_be_small(struct act *act)
{
    return expect(act, disk_may_be_full(act), "the disk has no limit");
}

bool check_ok(struct act *act, const struct model_request *request, const redisReply *reply)
{
    (void)request;
    return expect(act, reply->type == REDIS_REPLY_STATUS, "expected OK");
}

const redisReply *field_of_map(const redisReply *map, const char *field)
{
    for (size_t i = 0; i + 1 < map->elements; i += 2) {
        if (strcmp(map->element[i]->str, field) == 0)
            return map->element[i + 1];
    }
    return NULL;
}

int64_t number_in_map(const redisReply *map, const char *field)
{
    const redisReply *value = field_of_map(map, field);

    return value ? value->integer : -1;
}

bool map_has_text(const redisReply *map, const char *field, const char *text)
{
    const redisReply *value = field_of_map(map, field);

    return value && g_strcmp0(value->str, text) == 0;
}

int64_t number_as_text_in_map(const redisReply *map, const char *field)
{
    const redisReply *value = field_of_map(map, field);

    if (!value)
        return -1;
    return value->str ? g_ascii_strtoll(value->str, NULL, 10) : 0;
}
