#include "support/model/forest_requests.h"

static struct forest *forest_of(struct act *act)
{
    return &act->model->forest;
}

static struct tree_job *job_of_request(struct act *act, const struct tree_request *request)
{
    return &forest_of(act)->jobs[request->job];
}

__attribute__((format(printf, 2, 3))) static void add(struct tree_request *request,
                                                      const char *format, ...)
{
    size_t size = strlen(request->line);
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(request->line + size, sizeof request->line - size, format, arguments);
    va_end(arguments);
}

void tree_request_begin(struct tree_request *request, const char *command, const char *rest)
{
    add(request, "%s t%d ", command, forest_queue_of(request->job));
    if (rest)
        add(request, "%s", rest);
    else
        add(request, "%d", forest_id_of(request->job));
}

int pick_tree_job(struct act *act, enum tree_state state)
{
    int first = pick(act, FOREST_JOBS);

    for (int i = pick(act, 8) ? 0 : FOREST_JOBS; i < FOREST_JOBS; i++) {
        if (forest_of(act)->jobs[(first + i) % FOREST_JOBS].state == state)
            return (first + i) % FOREST_JOBS;
    }
    return first;
}

/* Mostly a job that its children hold. */
static int pick_parent(struct act *act)
{
    int job = pick(act, FOREST_JOBS);

    for (int tries = 8; tries > 0 && !forest_hold(forest_of(act), job); tries--)
        job = pick(act, FOREST_JOBS);
    return job;
}

enum {
    FORM_ENQUEUE,
    FORM_REPLACE,
    FORM_JOBLOAD
};

static void pick_relatives(struct act *act, struct tree_request *request)
{
    const struct tree_job *old = job_of_request(act, request);

    if (old->state != TREE_ABSENT && pick(act, 8)) {
        request->has_parent = old->has_parent;
        request->parent = old->parent;
    } else {
        request->has_parent = pick(act, 5);
        request->parent = pick(act, 3)
                              ? pick_tree_job(act, pick(act, 4) ? TREE_WAITING : TREE_LEASED)
                              : pick_parent(act);
    }
    request->definition.optional = request->has_parent && pick(act, 4) == 0;
}

static void write_jobload(struct act *act, struct tree_request *request)
{
    request->value = pick(act, 3);
    tree_request_begin(request, "JOBLOAD", "id");
    add(request, " %d payload %d children %d", forest_id_of(request->job),
        request->definition.payload, request->value);
    if (request->has_parent)
        add(request, " parent-queue t%d parent-id %d optional %d", forest_queue_of(request->parent),
            forest_id_of(request->parent), request->definition.optional);
}

static void write_enqueue(struct act *act, struct tree_request *request)
{
    request->paused = pick(act, 12) == 0;
    tree_request_begin(request, "ENQUEUE", "");
    add(request, "%d ID %d%s%s", request->definition.payload, forest_id_of(request->job),
        request->form == FORM_REPLACE ? " REPLACE" : "", request->paused ? " PAUSED" : "");
    if (request->has_parent)
        add(request, " PARENT t%d %d%s", forest_queue_of(request->parent),
            forest_id_of(request->parent), request->definition.optional ? " OPTIONAL" : "");
}

static void make_enqueue(struct act *act, struct tree_request *request)
{
    struct tree_definition *job = &request->definition;

    request->form = pick(act, 3) ? FORM_ENQUEUE : FORM_REPLACE;
    if (pick(act, 16) == 0)
        request->form = FORM_JOBLOAD;
    if (pick(act, act->in_exec ? 2 : 8))
        request->job = pick_tree_job(act, request->form == FORM_REPLACE
                                              ? (enum tree_state)pick(act, TREE_EXPIRED + 1)
                                              : TREE_ABSENT);
    job->payload = 1 + pick(act, 1000000);
    job->in_group = pick(act, 2);
    job->has_one_attempt = pick(act, 2);
    job->kept = pick(act, 8) == 0;
    job->maxlate_ms = pick(act, 4) ? 0 : pick_ms(act, 6000);
    pick_relatives(act, request);
    (request->form == FORM_JOBLOAD ? write_jobload : write_enqueue)(act, request);

    const char *unit = request->form == FORM_JOBLOAD ? "" : "ms";

    add(request, " backoff 0 attempts %s%s", job->has_one_attempt ? "1" : "unlimited",
        job->in_group ? " group ann" : "");
    if (job->kept)
        add(request, " keep 1000000000%s", unit);
    if (job->maxlate_ms)
        add(request, " maxlate %d%s", job->maxlate_ms, unit);
}

/* The start of the error that it must get, or NULL. */
static const char *refusal_of(const struct forest *forest, const struct tree_request *request)
{
    const struct tree_job *old = &forest->jobs[request->job];
    enum tree_state parents_state = forest->jobs[request->parent].state;

    if (old->state == TREE_DEAD && request->form == FORM_ENQUEUE)
        return "DEAD ";
    if (request->has_parent && parents_state == TREE_ABSENT)
        return "NOJOB ";
    if (request->has_parent && parents_state > TREE_DEAD)
        return "ERR PARENT ";
    if (old->state != TREE_ABSENT && (old->has_parent != request->has_parent ||
                                      (old->has_parent && old->parent != request->parent)))
        return "ERR job ";
    return NULL;
}

static void store(struct act *act, const struct tree_request *request)
{
    struct tree_job *job = job_of_request(act, request);
    struct tree_job *parent = &forest_of(act)->jobs[request->parent];
    struct tree_definition definition = request->definition;

    definition.due_ms = act->now.elapsed_ms;
    job->paused |= request->paused && (job->state == TREE_ABSENT || job->state >= TREE_DEAD);
    job->has_parent = request->has_parent;
    job->parent = request->parent;
    job->has_next = job->state == TREE_LEASED;
    if (job->has_next)
        job->next = definition;
    else
        forest_define(job, definition);
    if (request->form != FORM_JOBLOAD)
        return;
    parent->missing -= request->has_parent && parent->missing > 0;
    job->missing = request->value;
}

static bool lacks_memory(const struct act *act, const redisReply *reply)
{
    return act->machine->settings.maxmemory_bytes && is_error(reply, "OOM ");
}

static bool check_enqueue(struct act *act, const struct tree_request *request,
                          const redisReply *reply)
{
    enum tree_state state = job_of_request(act, request)->state;
    const char *refusal = refusal_of(forest_of(act), request);

    if (state != TREE_ABSENT && request->form != FORM_REPLACE &&
        (state != TREE_DEAD || request->form == FORM_JOBLOAD))
        return expect(act, reply->type == REDIS_REPLY_NIL, "the id is taken");
    if (refusal)
        return is_error(reply, refusal) || fail(act->failure, "expected '%s...'", refusal);
    if (lacks_memory(act, reply))
        return true;
    store(act, request);
    return expect(act, reply->type == REDIS_REPLY_STRING, "nothing stands in its way");
}

const struct tree_verb tree_enqueue_verb = {make_enqueue, .check = check_enqueue};

static void make_take(struct act *act, struct tree_request *request)
{
    request->form = pick(act, 6) == 0;
    tree_request_begin(request, "TAKE", request->form ? "NOACK" : "LEASE");
    if (!request->form)
        add(request, " %dms", FOREST_LEASE_MS);
}

/* An open run that waits is ready too, unless it waits for children, when it is to hold nobody. */
static bool may_deliver(const struct forest *forest, int job)
{
    int queue = forest_queue_of(job);

    for (int other = 0; other < FOREST_JOBS && forest->ordered[queue]; other++) {
        if (forest_queue_of(other) == queue && forest->jobs[other].state == TREE_LEASED &&
            forest->jobs[other].is.in_group == forest->jobs[job].is.in_group)
            return false;
    }
    return forest_is_ready(forest, job);
}

static bool check_nothing_taken(struct act *act, int queue)
{
    const struct forest *forest = forest_of(act);

    if (forest->lag != LAG_NONE || (act->in_exec && disk_may_be_full(act)))
        return true;
    for (int id = 0; id < FOREST_IDS; id++) {
        if (may_deliver(forest, queue * FOREST_IDS + id))
            return fail(act->failure, "nothing holds job %d", id);
    }
    return true;
}

static bool check_take(struct act *act, const struct tree_request *request, const redisReply *reply)
{
    struct forest *forest = forest_of(act);
    int queue = forest_queue_of(request->job);

    if (reply->elements == 0)
        return expect(act, reply->type == REDIS_REPLY_NIL, "a take cannot fail so") &&
               check_nothing_taken(act, queue);

    int index = queue * FOREST_IDS + (int)g_ascii_strtoll(reply->element[1]->str, NULL, 10);
    struct tree_job *job = &forest->jobs[index];

    if (forest_hold(forest, index))
        return fail(act->failure, "parent %d came early", forest_id_of(index));
    if (!may_deliver(forest, index))
        return fail(act->failure, "job %d came, and was %s", forest_id_of(index),
                    forest_state_name(forest, index));
    if (g_ascii_strtoll(reply->element[2]->str, NULL, 10) != job->is.payload)
        return fail(act->failure, "job %d has another payload", forest_id_of(index));
    job->attempt++;
    job->state = TREE_LEASED;
    job->lease_end_ms = act->now.elapsed_ms + FOREST_LEASE_MS;
    if (request->form)
        forest_end(forest, index, TREE_DONE);
    else
        g_strlcpy(job->receipt, reply->element[3]->str, sizeof job->receipt);
    return true;
}

const struct tree_verb tree_take_verb = {make_take, check_take, .bears = LAG_REMOVALS};

enum {
    FORM_ACK,
    FORM_NACK,
    FORM_DEAD,
    FORM_SNOOZE,
    ANSWER_FORMS
};

static void make_answer(struct act *act, struct tree_request *request)
{
    static const char *const options[ANSWER_FORMS] = {"", "", " DEAD", " SNOOZE"};

    if (!act->in_exec)
        request->job = pick_tree_job(act, pick(act, 8) ? TREE_LEASED : TREE_DEAD);

    const struct tree_job *job = job_of_request(act, request);
    bool may_answer = job->state == TREE_LEASED || forest_of(act)->lag == LAG_NONE;

    request->form = job->state == TREE_LEASED && pick(act, 4) ? pick(act, ANSWER_FORMS) : FORM_ACK;
    request->value = job->state == TREE_LEASED;
    tree_request_begin(request, request->form == FORM_ACK ? "ACK" : "NACK",
                       job->receipt[0] && may_answer ? job->receipt : "r-0000000000001");
    add(request, "%s", options[request->form]);
}

/* When a late answer counts is for the model of plain jobs to say. */
static bool check_answer(struct act *act, const struct tree_request *request,
                         const redisReply *reply)
{
    struct forest *forest = forest_of(act);
    struct tree_job *job = job_of_request(act, request);

    if (reply->integer == 0)
        return expect_number(act, reply, request->value && !act->in_exec);
    if (job->state == TREE_ABSENT || job->state > TREE_DEAD)
        return fail(act->failure, "the job was %s", forest_state_name(forest, request->job));
    job->attempt -= request->form == FORM_SNOOZE;
    if (request->form == FORM_NACK)
        forest_fail_attempt(forest, request->job, act->now.elapsed_ms);
    else if (request->form == FORM_SNOOZE)
        forest_end(forest, request->job, TREE_WAITING);
    else
        forest_end(forest, request->job, request->form == FORM_ACK ? TREE_DONE : TREE_DEAD);
    return true;
}

const struct tree_verb tree_answer_verb = {make_answer, check_answer, .bears = LAG_RETRIES};

static void make_cancel(struct act *act, struct tree_request *request)
{
    (void)act;
    tree_request_begin(request, "CANCEL", NULL);
}

/* An EXEC on a full disk may have no room to log that a parent is held, or is so no longer. */
static bool check_cancel(struct act *act, const struct tree_request *request,
                         const redisReply *reply)
{
    const char *state = forest_state_name(forest_of(act), request->job);
    bool is_unsure = act->in_exec && disk_may_be_full(act) &&
                     job_of_request(act, request)->state == TREE_WAITING;

    forest_remove(forest_of(act), request->job);
    return is_unsure || strcmp(reply->str ? reply->str : "absent", state) == 0 ||
           fail(act->failure, "the job was %s", state);
}

const struct tree_verb tree_cancel_verb = {make_cancel, .check = check_cancel};

static void make_retry(struct act *act, struct tree_request *request)
{
    if (!act->in_exec)
        request->job = pick_tree_job(act, TREE_DEAD);
    tree_request_begin(request, "RETRY", NULL);
}

static bool retry_if_dead(struct act *act, int index)
{
    struct tree_job *job = &forest_of(act)->jobs[index];
    bool dead = job->state == TREE_DEAD;

    if (dead)
        forest_retry(job, act->now.elapsed_ms);
    return dead;
}

static bool check_retry(struct act *act, const struct tree_request *request,
                        const redisReply *reply)
{
    return expect_number(act, reply, retry_if_dead(act, request->job));
}

const struct tree_verb tree_retry_verb = {make_retry, .check = check_retry};

static void make_resume(struct act *act, struct tree_request *request)
{
    for (int job = 0; job < FOREST_JOBS && !act->in_exec; job++) {
        if (forest_of(act)->jobs[job].paused)
            request->job = job;
    }
    tree_request_begin(request, "RESUME", "ID");
    add(request, " %d", forest_id_of(request->job));
}

static bool check_resume(struct act *act, const struct tree_request *request,
                         const redisReply *reply)
{
    struct tree_job *job = job_of_request(act, request);

    job->paused = false;
    if (job->state == TREE_ABSENT)
        return expect_no_job(act, reply);
    return expect(act, is_error(reply, "has ended") == (job->state >= TREE_DEAD),
                  "only a job that has ended cannot be resumed");
}

const struct tree_verb tree_resume_verb = {make_resume, .check = check_resume};

static void make_cancel_all(struct act *act, struct tree_request *request)
{
    request->job = pick_parent(act);
    tree_request_begin(request, "CANCEL", NULL);
    add(request, " CHILDREN");
}

static bool check_cancel_all(struct act *act, const struct tree_request *request,
                             const redisReply *reply)
{
    struct forest before = *forest_of(act);

    for (int job = 0; job < FOREST_JOBS; job++) {
        if (forest_descends_from(&before, job, request->job))
            forest_remove(forest_of(act), job);
    }
    forest_remove(forest_of(act), request->job);
    return strcmp(reply->str ? reply->str : "absent", forest_state_name(&before, request->job)) ==
               0 ||
           fail(act->failure, "the job was %s", forest_state_name(&before, request->job));
}

const struct tree_verb tree_cancel_all_verb = {make_cancel_all, check_cancel_all,
                                               .spans_batches = true};

static void make_retry_all(struct act *act, struct tree_request *request)
{
    request->job = pick_parent(act);
    tree_request_begin(request, "RETRY", NULL);
    add(request, " CHILDREN");
}

static bool check_retry_all(struct act *act, const struct tree_request *request,
                            const redisReply *reply)
{
    int count = 0;

    for (int job = 0; job < FOREST_JOBS; job++)
        count += forest_descends_from(forest_of(act), job, request->job) && retry_if_dead(act, job);
    return expect_number(act, reply, count);
}

const struct tree_verb tree_retry_all_verb = {make_retry_all, check_retry_all,
                                              .spans_batches = true};

static void make_skip(struct act *act, struct tree_request *request)
{
    request->job = pick_parent(act);
    tree_request_begin(request, "SKIPFAILED", NULL);
}

static bool check_skip(struct act *act, const struct tree_request *request, const redisReply *reply)
{
    struct forest *forest = forest_of(act);
    struct tree_job *parent = job_of_request(act, request);
    int count = parent->removed + parent->missing;

    if (parent->state == TREE_ABSENT)
        return expect_no_job(act, reply);
    parent->removed = parent->missing = 0;
    for (int job = 0; job < FOREST_JOBS; job++) {
        if (forest_is_child(forest, job, request->job) &&
            forest_holds_for_good(&forest->jobs[job])) {
            forest->jobs[job].is.optional = true;
            count++;
        }
    }
    return expect_number(act, reply, count);
}

const struct tree_verb tree_skip_verb = {make_skip, check_skip, .spans_batches = true};

enum {
    FORM_RETRYALL,
    FORM_PURGE,
    FORM_QDEL
};

/* The request's value is an index into these. */
static const char *const swept_states[] = {"dead",   "ALL",  "ready",  "delayed",
                                           "leased", "done", "expired"};

static void make_sweep(struct act *act, struct tree_request *request)
{
    static const char *const commands[] = {"RETRYALL", "PURGE", "QDEL"};

    request->form = pick(act, 12) ? pick(act, 4) > 0 : FORM_QDEL;
    request->value = request->form == FORM_PURGE ? pick(act, G_N_ELEMENTS(swept_states))
                                                 : request->form == FORM_QDEL;
    request->definition.in_group = request->form != FORM_QDEL && pick(act, 3) == 0;
    tree_request_begin(request, commands[request->form],
                       request->form == FORM_PURGE ? swept_states[request->value] : "");
    if (request->definition.in_group)
        add(request, " GROUP ann");
}

static bool is_swept(const struct forest *forest, const struct tree_request *request, int job)
{
    const char *state = swept_states[request->value];

    return forest_queue_of(job) == forest_queue_of(request->job) &&
           forest->jobs[job].state != TREE_ABSENT &&
           (!request->definition.in_group || forest->jobs[job].is.in_group) &&
           (strcmp(state, "ALL") == 0 || strcmp(state, forest_state_name(forest, job)) == 0);
}

static bool check_sweep(struct act *act, const struct tree_request *request,
                        const redisReply *reply)
{
    struct forest *forest = forest_of(act);
    struct forest before = *forest;
    int queue = forest_queue_of(request->job);
    int count = 0;

    for (int job = 0; job < FOREST_JOBS; job++) {
        if (!is_swept(&before, request, job))
            continue;
        count++;
        if (request->form == FORM_RETRYALL)
            retry_if_dead(act, job);
        else
            forest_remove(forest, job);
    }
    if (request->form == FORM_QDEL)
        forest->ordered[queue] = forest->drops_dead[queue] = false;
    forest->lag = request->form == FORM_RETRYALL ? LAG_RETRIES : LAG_REMOVALS;
    return expect_number(act, reply, count);
}

const struct tree_verb tree_sweep_verb = {make_sweep, .check = check_sweep};

static void make_qset(struct act *act, struct tree_request *request)
{
    request->form = pick(act, 2);
    request->value = pick(act, 2);
    tree_request_begin(request, "QSET", request->form ? "ORDERED yes" : "ORDERED no");
    add(request, " KEEPDEAD %s", request->value ? "0" : "DEFAULT");
}

static bool check_qset(struct act *act, const struct tree_request *request, const redisReply *reply)
{
    if (lacks_memory(act, reply))
        return true;
    forest_of(act)->ordered[forest_queue_of(request->job)] = request->form;
    forest_of(act)->drops_dead[forest_queue_of(request->job)] = request->value;
    return expect(act, reply->type == REDIS_REPLY_STATUS, "expected OK");
}

const struct tree_verb tree_qset_verb = {make_qset, .check = check_qset};
