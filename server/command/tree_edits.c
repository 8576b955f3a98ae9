#include "command/tree_edits.h"

#include "command/job_map.h"
#include "core/change.h"
#include "core/descent.h"
#include "core/family_edits.h"
#include "core/job_edits.h"
#include "core/timers.h"

enum {
    SLICE_STEPS = 1024
};

bool tree_is_settled(struct call *call)
{
    if (call->core->sweeps.length == 0 || call->session->progress)
        return true;

    const struct job *job = call_job_by_id(call);

    return !job || !job_family(job);
}

struct cancelling {
    const char *state; /* that the job was in; NULL if there was none */
    bool had_children;
};

bool tree_cancel(struct call *call)
{
    struct cancelling *cancelling = call->session->progress;

    if (!cancelling) {
        struct job *job = call_job_by_id(call);

        cancelling = call->session->progress = g_new(struct cancelling, 1);
        *cancelling = (struct cancelling){job ? state_name(job->state) : NULL,
                                          job && family_size(job_family(job)) > 0};
        if (job)
            family_cancel(job);
    }
    call->unfinished = cancelling->had_children && call->core->cancelled.head;
    if (!call->unfinished)
        reply_text(call->reply, cancelling->state);
    return true;
}

struct mending {
    struct descent descent;
    int64_t count;
};

struct remedy {
    size_t levels;
    bool (*is_needed)(const struct job *job);
    void (*apply)(struct job *job);
};

/* Gives how many jobs it has mended so far. The call is unfinished if there may be more. */
static int64_t mend_slice(struct call *call, const struct remedy *remedy)
{
    struct mending *mending = call->session->progress;
    size_t logged = call->core->records.size;
    struct job *job;

    if (!mending) {
        mending = call->session->progress = g_new0(struct mending, 1);
        descent_begin(&mending->descent, call_job_by_id(call), remedy->levels);
    }
    for (size_t i = 0; (job = descent_job(&mending->descent, call->core)) && i < SLICE_STEPS; i++) {
        if (remedy->is_needed(job) && !queue_is_current(job_queue(job))) {
            timers_catch_up_queue(job_queue(job));
            break;
        }

        /* The call was admitted with room for one. */
        if (remedy->is_needed(job) && call->core->records.size > logged &&
            !(core_can_log(call->core) && core_has_room(call->core)))
            break;
        descent_step(&mending->descent, job);
        if (remedy->is_needed(job)) {
            remedy->apply(job);
            mending->count++;
        }
    }
    call->unfinished = job != NULL;
    return mending->count;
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
    int64_t count = mend_slice(call, &(struct remedy){TREE_MAX_LEVELS, is_dead, retry});

    if (!call->unfinished)
        reply_integer(call->reply, count);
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

    int64_t count = mend_slice(call, &(struct remedy){1, holds_parent_for_good, change_skip});
    struct job *parent = call_job_by_id(call);

    if (!call->unfinished)
        reply_integer(call->reply, count + (parent ? family_skip_absent(parent) : 0));
    return true;
}
