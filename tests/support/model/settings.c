/* QSET, PAUSE and RESUME, for a queue and for one group. */
#include "support/model/actions.h"

/* The forms before these are the limits. */
enum {
    FORM_KEEPDEAD = MODEL_LIMITS,
    FORM_ORDERED,
    FORM_GROUP_LIMIT, /* the first of three */
    FORMS = FORM_GROUP_LIMIT + MODEL_LIMITS
};

static int pick_form(struct act *act, const struct model_request *request)
{
    if (request->group != MODEL_ALL_GROUPS)
        return pick(act, MODEL_LIMITS);
    if (!model_uses_groups(request->queue))
        return pick(act, FORM_ORDERED);
    return pick(act, 4) ? pick(act, FORMS) : FORM_ORDERED;
}

/* A value of 0 stands for DEFAULT. KEEPDEAD is a second for each above 1. */
static void make_qset(struct act *act, struct model_request *request)
{
    static const char *const names[FORMS] = {"MAXLEN",           "CONCURRENCY", "RATE",
                                             "KEEPDEAD",         "ORDERED",     "GROUPMAXLEN",
                                             "GROUPCONCURRENCY", "GROUPRATE"};
    static const char *const orders[] = {"no", "yes", "strict"};

    g_string_printf(request->line, "QSET q%d", request->queue);
    request_narrow(act, request, 3);
    request->form = pick_form(act, request);
    request->value = pick(act, 2) ? 0 : 1 + pick(act, MODEL_MOST_RATE);
    if (request->form == FORM_ORDERED)
        request->value = pick(act, G_N_ELEMENTS(orders));
    g_string_append_printf(request->line, " %s ", names[request->form]);
    if (!request->value && (request->form != FORM_ORDERED || pick(act, 2)))
        g_string_append(request->line, "DEFAULT");
    else if (request->form == FORM_ORDERED)
        g_string_append(request->line, orders[request->value]);
    else if (request->form % FORM_GROUP_LIMIT == MODEL_RATE)
        g_string_append_printf(request->line, "%d/%dms", request->value, MODEL_RATE_SPAN_MS);
    else if (request->form == FORM_KEEPDEAD)
        g_string_append_printf(request->line, "%ds", request->value - 1);
    else
        g_string_append_printf(request->line, "%d", request->value);
}

/* A setting makes its queue or its group, for which there may be no memory. */
static bool is_out_of_memory(struct act *act, const redisReply *reply)
{
    return act->machine->settings.maxmemory_bytes && is_error(reply, "OOM ");
}

static void set_order(struct model_queue *queue, enum model_order order)
{
    if (order != queue->order)
        model_forget_line(queue);
    queue->order = order;
    for (struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++)
        job->open &= job->state != MODEL_DEAD || order == MODEL_STRICT;
}

static void set_group_limit(struct model_queue *queue, int limit, int value)
{
    queue->most_in_group[limit] = value;
    for (struct model_group *group = queue->groups; group < queue->groups + MODEL_GROUPS; group++) {
        if (limit == MODEL_RATE && !group->limits.most[MODEL_RATE])
            group->limits.rated_deliveries = 0;
    }
}

static bool check_qset(struct act *act, const struct model_request *request,
                       const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);

    if (is_out_of_memory(act, reply))
        return true;
    if (request->form == MODEL_RATE)
        limits_named(act, request)->rated_deliveries = 0;
    if (request->form < MODEL_LIMITS) {
        limits_named(act, request)->most[request->form] = request->value;
    } else if (request->form == FORM_KEEPDEAD) {
        queue->drops_dead = request->value > 0;
        queue->keepdead_ms = 1000 * (request->value - 1);
    } else if (request->form == FORM_ORDERED) {
        act->may_find_nothing |= act->in_exec && disk_may_be_full(act) &&
                                 request->value != MODEL_STRICT &&
                                 model_count(queue, MODEL_DEAD) > 0;
        set_order(queue, (enum model_order)request->value);
    } else {
        set_group_limit(queue, request->form - FORM_GROUP_LIMIT, request->value);
    }
    return check_ok(act, request, reply);
}

const struct verb qset_verb = {make_qset, check_qset};

static void make_pause(struct act *act, struct model_request *request)
{
    request->form = pick(act, 5) < 2;
    g_string_printf(request->line, "%s q%d", request->form ? "PAUSE" : "RESUME", request->queue);
    request_narrow(act, request, 2);
    request->value = request->form && pick(act, 3) ? pick_ms(act, 4000) : 0;
    if (request->value)
        g_string_append_printf(request->line, " FOR %dms", request->value);
}

static bool check_pause(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    struct model_limits *limits = limits_named(act, request);

    if (is_out_of_memory(act, reply))
        return true;
    if (request->form)
        model_pause(limits, request->value ? act->now.elapsed_ms + request->value : INT64_MAX);
    else
        limits->paused_until_ms = 0;
    return check_ok(act, request, reply);
}

const struct verb pause_verb = {make_pause, check_pause};
