#include "core/family_edits.h"

#include "core/change.h"
#include "core/state_heaps.h"

static struct family_tally tally_of(const struct job *parent)
{
    if (job_family(parent))
        return job_family(parent)->tally;
    return NEW_TALLY(core_next_serial(job_queue(parent)->core));
}

uint64_t family_begin(struct job *parent)
{
    struct family_tally tally = tally_of(parent);

    if (!job_family(parent))
        change_family(parent, &tally);
    return tally.number;
}

void family_expect(struct job *parent, int64_t missing, int64_t removed)
{
    struct family_tally tally = tally_of(parent);

    tally.missing = missing;
    tally.pending = removed;
    change_family(parent, &tally);
    family_check(job_family(parent));
}

void family_note_arrival(struct job *parent)
{
    struct family_tally tally = tally_of(parent);

    if (tally.missing == 0)
        return;
    tally.missing--;
    change_family(parent, &tally);
}

/* A salvaged log can leave a parent that waits and has no family. This frees that too. */
int64_t family_skip_absent(struct job *parent)
{
    if (!job_awaits_children(parent))
        return 0;
    family_begin(parent);

    struct family *family = job_family(parent);
    struct family_tally tally = family->tally;
    int64_t count = family_removed(family) + tally.missing;

    tally.pending -= family_removed(family);
    tally.missing = 0;
    if (count > 0)
        change_family(parent, &tally);
    family_check(family);
    return count;
}

void family_cancel(struct job *job)
{
    change_cancel_children(job);
    change_remove(job);
}

static void note_letting_go(struct job *parent)
{
    struct family_tally tally = tally_of(parent);

    tally.let_go_at = job_queue(parent)->core->now.elapsed;
    change_family(parent, &tally);
}

bool family_review_step(struct queue *queue)
{
    GList *link = g_queue_pop_head_link(&queue->reviews);

    if (!link)
        return false;

    struct family *family = g_steal_pointer(&link->data);
    struct job *parent = family->parent;
    struct status status = job_status(parent);
    bool was_failing = family->failing;

    family->failing = family_failed(family) > 0;
    if (family_holds_parent(family) != status.marks.awaits_children) {
        status.marks.awaits_children = family_holds_parent(family);
        status.marks.awaited_children |=
            state_is_waiting(status.state) && (status.kept_open || status_was_delivered(&status));
        if (!status.marks.awaits_children)
            note_letting_go(parent);
        change_status(parent, &status, NO_NOTES);
    } else if (family->failing != was_failing) {
        state_heaps_remove(parent);
        state_heaps_add(parent);
    }
    return true;
}
