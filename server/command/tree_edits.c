#include "command/tree_edits.h"

#include "command/job_map.h"
#include "core/change.h"
#include "core/descent.h"
#include "core/family_edits.h"
#include "core/job_edits.h"
#include "core/timers.h"
#include "request/rights.h"

enum {
    SLICE_STEPS = 1024
};

/* What is kept from slice to slice. */
struct progress {
    struct descent descent;
    bool is_checked; /* the user may name the queue of every job that the command reaches */
    bool has_begun;
    int64_t count;     /* of the jobs that it has mended */
    const char *state; /* that a cancelled job was in; NULL if there was none */
    bool had_children;
};

static bool may_lose_parent(const struct job *job)
{
    return job_parent(job) && job_queue(job_parent(job))->sweep;
}

bool tree_is_settled(struct call *call)
{
    if (call->core->sweeps.length == 0 || call->session->progress)
        return true;

    const struct job *job = call_job_by_id(call);

    return !job || (!job_family(job) && !may_lose_parent(job));
}

/* On a full disk, a tree that is being cancelled may stay for long. */
bool tree_cancels_are_over(struct call *call)
{
    return !call->core->cancelled.head || call->core->disk_full;
}

bool tree_id_is_settled(struct call *call)
{
    if ((call->core->sweeps.length == 0 && tree_cancels_are_over(call)) || call->spec.id.size == 0)
        return true;

    const struct job *job = queue_find_job(call->queue, call->spec.id);

    return !job || (!may_lose_parent(job) && (!job_is_cancelled(job) || call->core->disk_full));
}

/* A refusal changes nothing, so the whole tree is looked at first. The call may be unfinished. */
static bool check_reach(struct call *call, size_t levels)
{
    struct progress *progress = call->session->progress;
    const struct job *job;

    if (!progress) {
        progress = call->session->progress = g_new0(struct progress, 1);
        descent_begin(&progress->descent, call_job_by_id(call), levels);
    }
    progress->is_checked |= call->session->user->has_all_queues;
    for (size_t i = 0; !progress->is_checked && i < SLICE_STEPS; i++) {
        progress->is_checked = !(job = descent_job(&progress->descent, call->core));
        if (job && !rights_check_reach(call->session, job_queue(job), &call->failure))
            return false;
        if (job)
            descent_step(&progress->descent, job);
    }
    call->unfinished = !progress->is_checked;
    return true;
}

bool tree_cancel(struct call *call)
{
    bool is_allowed = check_reach(call, TREE_MAX_LEVELS);
    struct progress *progress = call->session->progress;
    struct job *job = call_job_by_id(call);

    if (!is_allowed || call->unfinished)
        return is_allowed;
    if (!progress->has_begun && job) {
        progress->state = state_name(job->state);
        progress->had_children = family_size(job_family(job)) > 0;
        family_cancel(job);
    }
    progress->has_begun = true;
    call->unfinished = progress->had_children && call->core->cancelled.head;
    if (!call->unfinished)
        reply_text(call->reply, progress->state);
    return true;
}

struct remedy {
    size_t levels;
    bool (*is_needed)(const struct job *job);
    void (*apply)(struct job *job);
};

/* The call is unfinished if there may be more to mend. */
static bool mend_slice(struct call *call, const struct remedy *remedy)
{
    bool is_allowed = check_reach(call, remedy->levels);
    struct progress *progress = call->session->progress;
    size_t logged = call->core->records.size;
    struct job *job;

    if (!is_allowed || call->unfinished)
        return is_allowed;
    if (!progress->has_begun)
        descent_begin(&progress->descent, call_job_by_id(call), remedy->levels);
    progress->has_begun = true;
    for (size_t i = 0; (job = descent_job(&progress->descent, call->core)) && i < SLICE_STEPS;
         i++) {
        bool is_needed =
            remedy->is_needed(job) && user_may_name(call->session->user, job_queue(job)->name);

        if (is_needed && !queue_is_current(job_queue(job))) {
            timers_catch_up_queue(job_queue(job));
            break;
        }

        /* The call was admitted with room for one. */
        if (is_needed && call->core->records.size > logged &&
            !(core_can_log(call->core) && core_has_room(call->core)))
            break;
        descent_step(&progress->descent, job);
        if (is_needed) {
            remedy->apply(job);
            progress->count++;
        }
    }
    call->unfinished = job != NULL;
    return true;
}

static int64_t mended(const struct call *call)
{
    return ((const struct progress *)call->session->progress)->count;
}

static bool is_dead(const struct job *job)
{
    return job->state == JOB_DEAD;
}

static void retry(struct job *job)
{
    edit_retry(job);
}

bool tree_retry(struct call *call)
{
    if (!mend_slice(call, &(struct remedy){TREE_MAX_LEVELS, is_dead, retry}))
        return false;
    if (!call->unfinished)
        reply_integer(call->reply, mended(call));
    return true;
}

static bool holds_parent_for_good(const struct job *job)
{
    return !job_kinship(job)->optional && (job->state == JOB_DEAD || job->state == JOB_EXPIRED);
}

bool tree_skip_failed(struct call *call)
{
    if (!call->session->progress && !call_job_by_id(call))
        return refuse_as_no_job(call, args_text(&call->args, 1));
    if (!mend_slice(call, &(struct remedy){1, holds_parent_for_good, change_skip}))
        return false;

    struct job *parent = call_job_by_id(call);

    if (!call->unfinished)
        reply_integer(call->reply, mended(call) + (parent ? family_skip_absent(parent) : 0));
    return true;
}
