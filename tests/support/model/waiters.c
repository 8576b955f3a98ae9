/* BTAKE. Waiter n has session n + 1 to itself. */
#include "support/model/actions.h"
#include "support/model/delivery.h"

bool waits_on(const struct model_waiter *waiter, int queue)
{
    const struct model_take *take = &waiter->take;

    return waiter->arrival &&
           (take->queues[0] == queue || take->queues[take->queue_count - 1] == queue);
}

bool check_nobody_waits_in_vain(struct act *act, int queue)
{
    for (int i = 0; i < MODEL_WAITERS; i++) {
        if (waits_on(&act->model->waiters[i], queue) &&
            must_deliver(&act->model->queues[queue], act->now))
            return fail(act->failure, "a waiter is still blocked, and q%d has a job to give",
                        queue);
    }
    return true;
}

static bool hear(struct act *act, const struct wakeup *wakeup)
{
    struct model_waiter *waiter = &act->model->waiters[wakeup->session - 1];
    g_autoptr(redisReply) reply =
        parse_reply(buffer_bytes(&act->machine->sessions[wakeup->session].reply.buffer));

    act->now = model_time_of(wakeup->now);
    if (!reply || !waiter->arrival)
        return fail(act->failure, "it was woken for nothing");

    bool good =
        reply->type == REDIS_REPLY_NIL
            ? expect(act, act->now.elapsed_ms >= waiter->timeout_at_ms, "it timed out early")
            : check_taken(act, &waiter->take, waiter, reply);

    waiter->arrival = 0;
    return good;
}

bool hear_waiters(struct act *act, bool all)
{
    GArray *wakeups = act->machine->wakeups;

    while (wakeups->len > 0) {
        struct wakeup wakeup = g_array_index(wakeups, struct wakeup, 0);

        if (wakeup.after_reply && !all)
            break;
        g_array_remove_index(wakeups, 0);
        if (!hear(act, &wakeup))
            return fail_within(act->failure, "a blocked BTAKE: ");
    }
    return true;
}

static void make(struct act *act, struct model_request *request)
{
    g_string_assign(request->line, "BTAKE");
    make_take(act, request);
    request->value = pick(act, 2) * pick_ms(act, 4000);
    g_string_append_printf(request->line, " TIMEOUT %dms", request->value);
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    return check_taken(act, &request->take, NULL, reply);
}

bool act_block(struct act *act)
{
    static const struct verb btake_verb = {make, check};
    int index = pick(act, MODEL_WAITERS);
    struct model_waiter *waiter = &act->model->waiters[index];

    if (waiter->arrival)
        return true;

    REQUEST request;

    request_init(&request, act, &btake_verb, pick(act, MODEL_QUEUES), 0);

    g_autoptr(redisReply) reply = act_send(act, (size_t)index + 1, request.line->str);

    if (reply)
        return expect(act, reply->elements || is_disk_full(reply), "BTAKE did not wait") &&
               act_check(act, &request, reply);
    if (act->unanswered || act->contradicted)
        return true;
    *waiter = (struct model_waiter){++act->model->sequence,
                                    request.value ? act->now.elapsed_ms + request.value : INT64_MAX,
                                    request.take};
    return act_reach(act, &request);
}

/* Waiters must be served with no request to prompt it, unless a full disk prevents that. */
bool act_rest(struct act *act)
{
    if (!machine_settle(act->machine) || disk_may_be_full(act))
        return true;
    if (!hear_waiters(act, true))
        return false;
    for (int i = 0; i < MODEL_QUEUES; i++) {
        model_pass_time(&act->model->queues[i], act->now);
        if (!check_nobody_waits_in_vain(act, i))
            return false;
    }
    for (int i = 0; i < MODEL_WAITERS; i++) {
        const struct model_waiter *waiter = &act->model->waiters[i];

        if (waiter->arrival && waiter->timeout_at_ms <= act->now.elapsed_ms)
            return fail(act->failure, "a waiter is still blocked after its TIMEOUT");
    }
    return true;
}
