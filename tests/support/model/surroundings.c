/* What goes on around the modelled queues: the clock, bulk, and options that the model lacks. */
#include "support/model/actions.h"

#include <inttypes.h>

/* With a long name, removing a queue's jobs takes more than the room that is kept for work. */
#define TEN_TIMES(text) text text text text text text text text text text
#define LONG_NAME TEN_TIMES("a-queue-of-dead-jobs")

enum {
    BALLAST_JOBS = 700,
    DEAD_JOBS = 400
};

static bool is_accepted(redisReply *reply)
{
    bool accepted = reply && reply->type != REDIS_REPLY_ERROR;

    freeReplyObject(reply);
    return accepted;
}

static void forget_lines(struct model *model)
{
    for (int i = 0; i < MODEL_QUEUES; i++)
        model_forget_line(&model->queues[i]);
}

/* A step of the wall clock can take a group's ready jobs away and give them back, unseen. */
bool act_clock(struct act *act)
{
    if (pick(act, 4)) {
        is_accepted(act_ask(act, "CLOCK ADVANCE %dms", pick(act, 8) ? pick_ms(act, 3000) : 1));
        return true;
    }
    forget_lines(act->model);
    is_accepted(act_ask(act, "CLOCK SET %" PRId64, act->now.wall_ms + pick_ms(act, 20000) - 10000));
    return true;
}

/* Enough jobs that a purge takes several slices, with compaction in between. */
bool act_ballast(struct act *act)
{
    int64_t *ballast = &act->model->ballast;

    if (*ballast == 0) {
        for (bool fills = pick(act, 12) == 0;
             fills && *ballast < BALLAST_JOBS &&
             is_accepted(act_ask(act, "ENQUEUE ballast x DELAY 1h"));)
            ++*ballast;
        return true;
    }

    g_autoptr(redisReply) reply = act_ask(act, "PURGE ballast ALL");
    int64_t purged = *ballast;

    if (!reply || is_disk_full(reply))
        return true;
    *ballast = 0;
    return expect_number(act, reply, purged);
}

/* Fills a small disk with dead jobs, and has a transaction make them all due for removal. */
bool act_drop_many_dead(struct act *act)
{
    if (!act->machine->disk->capacity_bytes ||
        !is_accepted(act_ask(act, "QSET " LONG_NAME " KEEPDEAD DEFAULT")))
        return true;
    for (int id = 0; id < DEAD_JOBS; id++) {
        if (!is_accepted(act_ask(act, "JOBLOAD " LONG_NAME " id %d payload x state dead", id)))
            break;
    }
    is_accepted(act_ask(act, "MULTI"));
    is_accepted(act_ask(act, "QSET " LONG_NAME " KEEPDEAD 0"));
    is_accepted(act_ask(act, "QLEN " LONG_NAME));

    g_autoptr(redisReply) exec = act_ask(act, "EXEC");

    if (!exec || exec->elements == 0 || exec->element[0]->type == REDIS_REPLY_ERROR)
        return true;

    g_autoptr(redisReply) map = act_ask(act, "QSTAT " LONG_NAME);

    return !map || is_disk_full(map) ||
           expect(act, number_in_map(map, "dead") == 0, "dead jobs outlast KEEPDEAD 0");
}

static redisReply *enqueue_wildly(struct act *act, int id)
{
    const char *options = pick_word(
        act, CHOICES("MAXLATE 2s KEEP 5s", "CRON '*/3 * * * * *' TZ Asia/Tokyo TIMES 3",
                     "REPLACE PRIORITY 3 KEEP 9s", "EVERY 1s FROM TAKE STOPONFAIL ATTEMPTS 1",
                     "REPLACE EVERY 2s CATCHUP MAXLATE 3s", "REPLACE EVERY 2s LEASE 3s",
                     "DELAY 3s LEASE 1s", "REPLACE BACKOFF 1s,0s,2s LEASE 1s",
                     "REPLACE DELAY 2s MAXWAIT 3s", "REPLACE DELAY 1s SPREAD 2s PAUSED",
                     "REPLACE EVERY 2s SPREAD 1s MAXLATE 3s",
                     "REPLACE CRON 'TZ=UTC 58-30/2 * * * * *' SPREAD 3s",
                     "REPLACE EVERY 1mo CALENDAR AT 2026-10-31T09:00:00 TZ Europe/Paris CATCHUP"));

    return act_ask(act, "ENQUEUE wild x ID %d %s GROUP '%s'", id, options,
                   model_group_name(pick(act, MODEL_GROUPS)));
}

static redisReply *ask_wildly(struct act *act)
{
    static const char *const edits[][2] = {{"RESCHEDULE wild", "DELAY 1s"},
                                           {"RUNNOW wild", ""},
                                           {"PAUSE wild ID", "FOR 3s"},
                                           {"PAUSE wild ID", ""},
                                           {"RESUME wild ID", ""}};
    static const char *const answers[][2] = {{"ACK", "RESULT fine"},
                                             {"ACK", ""},
                                             {"NACK", "ERROR no"},
                                             {"NACK", "RELEASE"},
                                             {"EXTEND", "PROGRESS half"}};
    const char *const *edit = edits[pick(act, G_N_ELEMENTS(edits))];
    const char *const *answer = answers[pick(act, G_N_ELEMENTS(answers))];
    const char *receipt = act->model->wild_receipt.text;
    int choice = pick(act, 9);
    int id = pick(act, 8);

    if (choice < 2)
        return enqueue_wildly(act, id);
    if (choice < 4)
        return act_ask(act, "%s %d %s", edit[0], id, edit[1]);
    if (choice == 4)
        return act_ask(
            act, "%s",
            pick_word(act,
                      CHOICES("PURGE wild ready", "PURGE wild delayed", "RETRYALL wild",
                              "QSET wild KEEP 4s KEEPDEAD 9s", "QSET wild KEEP DEFAULT",
                              "QSET wild BACKOFF 1ms HISTORY 2",
                              "QSET wild BACKOFF 0s,1s HISTORY DEFAULT", "QSET wild ORDERED strict",
                              "QSET wild ORDERED no", "RETRYALL wild GROUP ann",
                              "PURGE wild ready GROUP bob", "TAKE wild COUNT 3 NOACK")));
    if (choice < 7 && receipt[0])
        return act_ask(act, "%s wild %s %s", answer[0], receipt, answer[1]);
    return act_ask(act, "TAKE wild");
}

/* All the rest, in a queue that only the fingerprint watches. */
bool act_wildly(struct act *act)
{
    struct model_receipt *receipt = &act->model->wild_receipt;
    g_autoptr(redisReply) reply = ask_wildly(act);

    if (reply && reply->elements > 3)
        g_strlcpy(receipt->text, reply->element[3]->str, sizeof receipt->text);
    return !reply || !is_error(reply, "ERR ") || is_error(reply, "has ended") ||
           fail(act->failure, "%s", reply->str);
}

static bool say_at_the_end(struct machine *machine, const char *line, struct failure *failure)
{
    const char *reply = machine_settle(machine) ? machine_say(machine, 0, bytes_of(line)) : NULL;

    return (reply && reply[0] != '-') ||
           fail(failure, "at the end, '%s' got %s", line, reply ? reply : "no answer");
}

bool model_clear(struct machine *machine, struct failure *failure)
{
    static const char drop_dead[] = "QDEL " LONG_NAME;

    machine->settings.maxmemory_bytes = 0;
    service_apply_settings(&machine->service);
    for (const char *const *line = CHOICES("QDEL ballast", drop_dead, "QDEL wild", "QDEL q0",
                                           "QDEL q1", "QDEL q2", "QDEL t0", "QDEL t1", "QDEL t2");
         *line; line++) {
        if (!say_at_the_end(machine, *line, failure))
            return false;
    }
    return ((machine_settle(machine) && machine_counts_only_queues(machine)) ||
            fail(failure, "at the end, bytes are still counted for jobs that are gone")) &&
           say_at_the_end(machine, "ENQUEUE q0 x", failure);
}
