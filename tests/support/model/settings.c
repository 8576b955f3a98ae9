/* QSET, PAUSE and RESUME. */
#include "support/model/actions.h"

enum {
    FORM_MAXLEN,
    FORM_CONCURRENCY,
    FORM_RATE,
    FORM_KEEPDEAD,
    FORMS
};

/* A value of 0 stands for DEFAULT. KEEPDEAD is a second for each above 1. */
static void make_qset(struct act *act, struct model_request *request)
{
    static const char *const names[FORMS] = {"MAXLEN", "CONCURRENCY", "RATE", "KEEPDEAD"};

    request->form = pick(act, FORMS);
    request->value = pick(act, 2) ? 0 : 1 + pick(act, MODEL_MOST_RATE);
    g_string_printf(request->line, "QSET q%d %s ", request->queue, names[request->form]);
    if (!request->value)
        g_string_append(request->line, "DEFAULT");
    else if (request->form == FORM_RATE)
        g_string_append_printf(request->line, "%d/%dms", request->value, MODEL_RATE_SPAN_MS);
    else if (request->form == FORM_KEEPDEAD)
        g_string_append_printf(request->line, "%ds", request->value - 1);
    else
        g_string_append_printf(request->line, "%d", request->value);
}

/* A setting makes its queue, for which there may be no memory. */
static bool is_out_of_memory(struct act *act, const redisReply *reply)
{
    return act->machine->settings.maxmemory_bytes && is_error(reply, "OOM ");
}

static bool check_qset(struct act *act, const struct model_request *request,
                       const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);

    if (is_out_of_memory(act, reply))
        return true;
    if (request->form == FORM_MAXLEN) {
        queue->maxlen = request->value;
    } else if (request->form == FORM_CONCURRENCY) {
        queue->concurrency = request->value;
    } else if (request->form == FORM_RATE) {
        queue->rate = request->value;
        queue->rated_deliveries = 0;
    } else {
        queue->drops_dead = request->value > 0;
        queue->keepdead_ms = 1000 * (request->value - 1);
    }
    return check_ok(act, request, reply);
}

const struct verb qset_verb = {make_qset, check_qset};

static void make_pause(struct act *act, struct model_request *request)
{
    request->form = pick(act, 4) == 0;
    g_string_printf(request->line, "%s q%d", request->form ? "PAUSE" : "RESUME", request->queue);
}

static bool check_pause(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    if (is_out_of_memory(act, reply))
        return true;
    queue_of(act, request)->paused = request->form;
    return check_ok(act, request, reply);
}

const struct verb pause_verb = {make_pause, check_pause};
