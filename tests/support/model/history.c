/* HISTORY, and the shortages under which a history need not be whole. */
#include "support/model/actions.h"

enum {
    SMALL_HISTORY_MEMORY = 400
};

bool act_set_history_memory(struct act *act)
{
    freeReplyObject(act_ask(act, "CONFIG SET history-memory %d",
                            pick(act, 3) ? 1000000 : 1 + pick(act, SMALL_HISTORY_MEMORY)));
    return true;
}

static enum model_shortage shortage_now(const struct act *act)
{
    if (disk_may_be_full(act))
        return MODEL_SHORT_OF_DISK;
    return act->machine->settings.history_memory_bytes <= SMALL_HISTORY_MEMORY
               ? MODEL_SHORT_OF_MEMORY
               : MODEL_NO_SHORTAGE;
}

void note_shortage(struct act *act)
{
    enum model_shortage shortage = shortage_now(act);

    for (int i = 0; shortage != MODEL_NO_SHORTAGE && i < MODEL_QUEUES * MODEL_IDS; i++) {
        struct model_job *job = &act->model->queues[i / MODEL_IDS].jobs[i % MODEL_IDS];

        job->lasting.shortage = MAX(job->lasting.shortage, shortage);
    }
}

static void make(struct act *act, struct model_request *request)
{
    for (int tries = 4; tries > 0 && !act->in_exec; tries--) {
        if (job_named(act, request)->state == MODEL_ABSENT ||
            job_named(act, request)->lasting.entries == 0)
            request->id = pick(act, MODEL_IDS);
    }
    request->value = pick(act, 4) ? 0 : 1 + pick(act, MODEL_MOST_HISTORY);
    g_string_printf(request->line, "HISTORY q%d %d", request->queue, request->id);
    if (request->value)
        g_string_append_printf(request->line, " COUNT %d", request->value);
}

static bool has_time(const redisReply *map, const char *field, int64_t time_ms)
{
    return !time_ms || number_in_map(map, field) == time_ms;
}

static bool shows(const redisReply *map, const struct model_entry *entry, bool may_lack_text)
{
    static const char *const outcomes[] = {"done", "failed", "lapsed", "snoozed", "released"};
    int64_t text = number_as_text_in_map(map, "text");

    return map_has_text(map, "outcome", outcomes[entry->outcome]) &&
           number_in_map(map, "attempt") == entry->attempt && has_time(map, "due", entry->due_ms) &&
           has_time(map, "taken", entry->taken_ms) && has_time(map, "ended", entry->ended_ms) &&
           (text == entry->text || (!text && may_lack_text));
}

/* A disk with no room at all leaves entries out, so that older ones stay. Texts still tell. */
static bool check_gaps(struct act *act, const struct model_lasting *lasting, const redisReply *list)
{
    for (size_t i = 0; i < list->elements; i++) {
        int64_t text = number_as_text_in_map(list->element[i], "text");

        for (int known = 0; text && known < lasting->entries; known++) {
            if (lasting->history[known].text == text &&
                !shows(list->element[i], &lasting->history[known], false))
                return fail(act->failure, "entry %zu has another's text", i);
        }
    }
    return true;
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    const struct model_job *job = job_named(act, request);
    enum model_shortage shortage = MAX(job->lasting.shortage, shortage_now(act));
    size_t most = (size_t)MIN(job->is.history, request->value ? request->value : INT_MAX);
    size_t count = MIN(most, (size_t)job->lasting.entries);

    if (job->state == MODEL_ABSENT)
        return expect_no_job(act, reply);
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements > most)
        return fail(act->failure, "expected a list of at most %zu", most);
    if (shortage == MODEL_SHORT_OF_DISK)
        return check_gaps(act, &job->lasting, reply);
    if (reply->elements > count || (reply->elements < count && shortage == MODEL_NO_SHORTAGE))
        return fail(act->failure, "the job has %zu entries, not %zu", count, reply->elements);
    for (size_t i = 0; i < reply->elements; i++) {
        if (!shows(reply->element[i], &job->lasting.history[i], shortage != MODEL_NO_SHORTAGE))
            return fail(act->failure, "entry %zu is wrong", i);
    }
    return true;
}

const struct verb history_verb = {make, check};
