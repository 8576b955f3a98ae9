#include "support/model.h"

#include "core/queue.h"

#include <inttypes.h>

/* One request, about the job `id` and its queue. */
struct act {
    struct model *model;
    struct machine *machine;
    struct failure *failure;
    int id;
    int queue;
    struct model_job *job;
    const char *reply;
    char line[512];
};

static int pick(struct act *act, int limit)
{
    return (int)random_below(&act->machine->random, (uint64_t)limit);
}

static const char *pick_word(struct act *act, const char *const *words)
{
    return words[pick(act, (int)g_strv_length((char **)words))];
}

static bool is_periodic(int id)
{
    return id % 5 == 0;
}

/* False if there is nothing to learn: the machine is down, or refused for want of room. */
__attribute__((format(printf, 2, 3))) static bool ask(struct act *act, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(act->line, sizeof act->line, format, arguments);
    va_end(arguments);
    act->reply = machine_say(act->machine, 0, bytes_of(act->line));
    return act->reply && !g_str_has_prefix(act->reply, "-FULL ");
}

static bool expect(struct act *act, bool holds)
{
    return holds ||
           fail(act->failure, "'%s' got %s", act->line, printable(bytes_of(act->reply)).text);
}

static bool expect_number(struct act *act, int64_t number)
{
    return expect(act, act->reply[0] == ':' && g_ascii_strtoll(act->reply + 1, NULL, 10) == number);
}

static bool act_enqueue(struct act *act)
{
    struct now now = store_core(act->machine->store)->now;
    enum clock clock = pick(act, 3) ? ELAPSED : WALL;
    int64_t delay_ms = pick(act, 2) * (int64_t)pick(act, 5000);
    uint64_t payload = random_next(&act->machine->random) >> 8;
    bool replace = pick(act, 3) == 0;
    int padding = pick(act, 8) ? 1 : 300;

    if (!ask(act,
             "ENQUEUE q%d %" PRIu64 "-%0*d ID %d %s %" PRId64
             "%s %s %s ATTEMPTS UNLIMITED KEEP 0 LEASE 3s",
             act->queue, payload, padding, 0, act->id, clock == WALL ? "AT" : "DELAY",
             delay_ms + (clock == WALL ? now.wall.us / 1000 : 0), clock == WALL ? "" : "ms",
             replace ? "REPLACE" : "", is_periodic(act->id) ? "EVERY 2s" : ""))
        return true;
    if (act->job->exists && !replace)
        return expect(act, g_str_has_prefix(act->reply, act->job->dead ? "-DEAD" : "$-1"));
    act->job->replaced = true;
    act->job->exists = true;
    act->job->dead = false;
    act->job->payload = payload;
    act->job->not_before = (struct instant){now_on(now, clock) + MILLISECONDS(delay_ms), clock};
    return expect(act, act->reply[0] == '$' && act->reply[1] != '-');
}

/* Lines of a delivery, without their length headers. */
enum {
    LINE_ID = 4,
    LINE_PAYLOAD = 6,
    LINE_RECEIPT = 8
};

static bool act_take(struct act *act)
{
    if (!ask(act, "TAKE q%d", act->queue) || g_str_has_prefix(act->reply, "*-1"))
        return true;

    g_auto(GStrv) lines = g_strsplit(act->reply, "\r\n", -1);
    int id = (int)g_ascii_strtoll(lines[LINE_ID], NULL, 10);
    struct model_job *job = &act->model->jobs[id];

    job->replaced = false;
    g_strlcpy(job->receipt, lines[LINE_RECEIPT], sizeof job->receipt);

    bool on_time =
        is_periodic(id) || instant_has_come(job->not_before, store_core(act->machine->store)->now);

    /* A retry counts elapsed time, even if the wall clock is then set back. */
    job->not_before = (struct instant){0, ELAPSED};
    return expect(act, job->exists && !job->dead && on_time &&
                           g_ascii_strtoull(lines[LINE_PAYLOAD], NULL, 10) == job->payload);
}

static bool act_answer(struct act *act)
{
    const char *verb = pick_word(act, CHOICES("ACK", "ACK", "NACK", "EXTEND"));
    const char *option =
        verb[0] == 'N' ? pick_word(act, CHOICES("DEAD", "SNOOZE", "ERROR why")) : "";
    struct model_job *job = act->job;

    if (!job->receipt[0])
        return act_take(act);
    if (!ask(act, "%s q%d %s %s", verb, act->queue, job->receipt, option) ||
        g_str_has_prefix(act->reply, ":0"))
        return true;
    if (!expect(act, job->exists && !job->dead) || !expect_number(act, 1))
        return false;
    if (!job->replaced && !is_periodic(act->id)) {
        job->exists = verb[0] != 'A';
        job->dead = option[0] == 'D';
    }
    return true;
}

static bool act_cancel(struct act *act)
{
    bool existed = act->job->exists;

    if (!ask(act, "CANCEL q%d %d", act->queue, act->id))
        return true;
    act->job->exists = act->job->dead = false;
    return expect(act, g_str_has_prefix(act->reply, "$-1") != existed);
}

static bool act_sweep(struct act *act)
{
    const char *verb = pick_word(act, CHOICES("RETRYALL", "RETRYALL", "PURGE", "QDEL"));
    int64_t count = 0;

    if (!ask(act, "%s q%d %s", verb, act->queue, verb[0] == 'P' ? "dead" : ""))
        return true;
    for (int id = act->queue; id < MODEL_JOBS; id += MODEL_QUEUES) {
        struct model_job *job = &act->model->jobs[id];

        if (verb[0] == 'Q' ? job->exists : job->dead) {
            job->exists = verb[0] == 'R';
            job->dead = false;
            count++;
        }
    }
    return expect_number(act, count);
}

/* Enough jobs that a purge takes several slices, with compaction in between. */
static bool act_ballast(struct act *act)
{
    if (act->model->ballast == 0 && pick(act, 12) == 0) {
        while (act->model->ballast < 700 && ask(act, "ENQUEUE ballast x DELAY 1h"))
            act->model->ballast++;
        return true;
    }
    if (act->model->ballast == 0 || !ask(act, "PURGE ballast ALL"))
        return true;

    int64_t purged = act->model->ballast;

    act->model->ballast = 0;
    return expect_number(act, purged);
}

static bool act_clock(struct act *act)
{
    if (pick(act, 4))
        ask(act, "CLOCK ADVANCE %dms", pick(act, 4000));
    else
        ask(act, "CLOCK SET %" PRId64,
            store_core(act->machine->store)->now.wall.us / 1000 + pick(act, 20000) - 10000);
    return true;
}

/* All the rest, in a queue that only the fingerprint watches. */
static bool act_wildly(struct act *act)
{
    const char *options = pick_word(
        act, CHOICES("MAXLATE 2s KEEP 5s", "CRON '*/3 * * * * *' TZ Asia/Tokyo TIMES 3",
                     "REPLACE PRIORITY 3 KEEP 9s", "EVERY 1s FROM TAKE STOPONFAIL ATTEMPTS 1",
                     "REPLACE EVERY 2s CATCHUP MAXLATE 3s", "DELAY 3s LEASE 1s"));
    char *receipt = act->model->wild_receipt;
    int choice = pick(act, 8);

    if (choice < 2)
        ask(act, "ENQUEUE wild x ID %d %s", pick(act, 8), options);
    else if (choice == 2)
        ask(act, "RESCHEDULE wild %d DELAY 1s", pick(act, 8));
    else if (choice == 3)
        ask(act, "%s",
            pick_word(act, CHOICES("PURGE wild ready", "PURGE wild delayed", "RETRYALL wild",
                                   "QSET wild KEEP 4s KEEPDEAD 9s", "QSET wild KEEP DEFAULT",
                                   "QSET q1 BACKOFF 1ms", "TAKE wild COUNT 3 NOACK")));
    else if (choice < 6 && receipt[0])
        ask(act, "%s wild %s %s", choice == 4 ? "ACK" : "NACK", receipt,
            choice == 4 ? "RESULT fine" : "ERROR no");
    else if (ask(act, "TAKE wild") && strstr(act->reply, "\nr-"))
        g_strlcpy(receipt, strstr(act->reply, "\nr-") + 1, sizeof act->model->wild_receipt);
    return !act->reply || expect(act, !g_str_has_prefix(act->reply, "-ERR"));
}

bool model_act(struct model *model, struct machine *machine, struct failure *failure)
{
    static bool (*const acts[])(struct act *) = {
        act_enqueue, act_enqueue, act_enqueue, act_enqueue, act_take,   act_take,
        act_answer,  act_answer,  act_answer,  act_answer,  act_cancel, act_sweep,
        act_ballast, act_clock,   act_wildly,  act_wildly,  act_wildly};
    struct act act = {.model = model, .machine = machine, .failure = failure, .reply = ""};

    act.id = pick(&act, MODEL_JOBS);
    act.queue = act.id % MODEL_QUEUES;
    act.job = &model->jobs[act.id];
    return acts[pick(&act, G_N_ELEMENTS(acts))](&act) &&
           (act.reply || machine->failed || fail(failure, "'%s' was never answered", act.line));
}

bool model_check(const struct model *model, const struct core *core, struct failure *failure)
{
    for (int id = 0; id < MODEL_JOBS; id++) {
        const struct model_job *expected = &model->jobs[id];
        g_autofree char *queue = g_strdup_printf("q%d", id % MODEL_QUEUES);
        g_autofree char *name = g_strdup_printf("%d", id);
        const struct job *job = queue_find_job(queue_find(core, bytes_of(queue)), bytes_of(name));

        if (expected->exists != (job != NULL))
            return fail(failure, "job %d %s", id, job ? "has come back" : "is lost");
        if (job &&
            (g_ascii_strtoull(job_payload(job_replacement(job) ? job_replacement(job) : job).data,
                              NULL, 10) != expected->payload ||
             expected->dead != (job->state == JOB_DEAD)))
            return fail(failure, "job %d is not as it was", id);
    }
    return queue_length(queue_find(core, bytes_of("ballast"))) == model->ballast ||
           fail(failure, "the ballast is not as it was");
}
