#include "core/family.h"
#include "support/fake_scratch.h"
#include "support/model/forest.h"

static int number_in(struct bytes text)
{
    g_autofree char *copy = g_strndup(text.data, text.size);

    return (int)g_ascii_strtoll(copy, NULL, 10);
}

static struct tree_definition definition_of(const struct job *job)
{
    struct job_spec spec = job_spec(job);
    const int64_t *options = spec.options.values;

    return (struct tree_definition){.payload = number_in(fake_scratch_payload(job)),
                                    .in_group = spec.group.size > 0,
                                    .optional = spec.parentage.optional,
                                    .has_one_attempt = options[OPTION_ATTEMPTS] == 1,
                                    .kept = options[OPTION_KEEP] > 0,
                                    .maxlate_ms = (int)(MAX(options[OPTION_MAXLATE], 0) / 1000),
                                    .due_ms = spec.status.due.us / 1000};
}

/* A cancel that has begun will be finished. */
static bool is_as_good_as_gone(const struct job *job)
{
    while (job_parent(job))
        job = job_parent(job);
    return job_is_child(job) && job_siblings(job)->tally.cancelled;
}

static struct tree_job read_job(const struct job *job)
{
    static const enum tree_state states[JOB_STATES] = {TREE_WAITING, TREE_WAITING, TREE_LEASED,
                                                       TREE_DEAD,    TREE_DONE,    TREE_EXPIRED};
    const struct job *parent = job_parent(job);
    struct status status = job_status(job);
    struct tree_job read = {.state = states[job->state],
                            .is = definition_of(job),
                            .has_next = job_replacement(job),
                            .paused = status_is_paused(&status),
                            .has_parent = parent,
                            .attempt = (int)status.attempt,
                            .lease_end_ms = status.timer.us / 1000};

    if (status.lease.receipt) {
        struct token token;
        struct bytes receipt = token_for_receipt(status.lease.receipt, &token);

        memcpy(read.receipt, receipt.data, receipt.size);
    }
    if (read.has_next)
        read.next = definition_of(job_replacement(job));
    if (parent)
        read.parent =
            (job_queue(parent)->name.data[1] - '0') * FOREST_IDS + number_in(job_stored_id(parent));
    if (job_family(job)) {
        read.removed = (int)family_removed(job_family(job));
        read.missing = (int)job_family(job)->tally.missing;
    }
    return read;
}

void forest_read(struct forest *forest, const struct core *core)
{
    for (int index = 0; index < FOREST_JOBS; index++) {
        g_autofree char *name = g_strdup_printf("t%d", forest_queue_of(index));
        g_autofree char *id = g_strdup_printf("%d", forest_id_of(index));
        const struct queue *queue = queue_find(core, bytes_of(name));
        const struct job *job = queue_find_job(queue, bytes_of(id));

        forest->jobs[index] =
            job && !is_as_good_as_gone(job) ? read_job(job) : (struct tree_job){0};
        forest->ordered[forest_queue_of(index)] = queue && queue_is_ordered(queue);
        forest->drops_dead[forest_queue_of(index)] = queue_setting(queue, QUEUE_KEEPDEAD) == 0;
    }
    forest->is_midway = false;
    forest->lag = LAG_ANY;
}
