#include "core/job_status.h"

#include "core/job_fields.h"
#include "core/tagged.h"

struct job_extra *job_add_extra(struct job *job)
{
    if (job->has_extra)
        return job->extra;

    struct job_extra *extra = g_new(struct job_extra, 1);

    *extra = (struct job_extra){.profile = job->profile,
                                .due_us = job->timer_us,
                                .due_clock = job->timer_clock,
                                .shown_due = {NEVER_US}};
    job->extra = extra;
    job->has_extra = true;
    return extra;
}

struct job_more *job_add_more(struct job *job)
{
    struct job_extra *extra = job_add_extra(job);
    struct heap_node node = {.serial = job->place.serial};

    if (!extra->more) {
        extra->more = g_new(struct job_more, 1);
        *extra->more = (struct job_more){.job = job,
                                         .alarms = {node, node},
                                         .open_node = node,
                                         .timer = job_timer(job),
                                         .tally = status_due_at(job_timer(job)).tally};
    }
    return extra->more;
}

static void free_lease(struct job_lease *lease)
{
    if (lease->worker)
        g_ref_string_release(lease->worker);
    g_free(lease);
}

void job_free_extra(struct job *job)
{
    struct job_extra *extra = job->extra;

    if (extra->lease)
        free_lease(extra->lease);
    if (extra->more) {
        schedule_release(extra->more->schedule);
        g_free(extra->more->marks);
        g_free(extra->more);
    }
    g_free(extra);
}

struct notes job_notes(const struct job *job)
{
    struct notes notes = NO_NOTES;

    if (job->has_extra && job->extra->notes_bytes > 0)
        tagged_decode(&(struct decoder){{job->extra->notes, job->extra->notes_bytes}, false},
                      &(struct tagged_part){notes_fields, &notes, false}, 1);
    return notes;
}

static void set_notes(struct job *job, const struct notes *change)
{
    struct notes notes = job_notes(job);
    struct buffer packed = {0};

    if (change->drops_result)
        notes.result = NO_BYTES;
    if (change->drops_progress)
        notes.progress = NO_BYTES;
    for (const struct field *field = notes_fields; field->kind; field++) {
        if (field->kind == FIELD_TEXT && !field_is_absent(field, change))
            field_set_text(field, &notes, field_text(field, change));
    }
    tagged_encode(&packed, notes_fields, &notes);

    /* realloc would grow it into the lease that has just gone, and leave a gap too small to use. */
    struct job_extra *old = job->extra;

    job->extra = g_malloc(MAX(offsetof(struct job_extra, notes) + packed.size, sizeof *old));
    memcpy(job->extra, old, offsetof(struct job_extra, notes));
    g_free(old);
    job->extra->notes_bytes = (uint32_t)packed.size;
    memcpy(job->extra->notes, buffer_bytes(&packed).data, packed.size);
    buffer_fini(&packed);
}

/* Once it has been answered, it only tells that a run is open, and when a periodic one was taken.
 */
static void set_lease(struct job *job, const struct status *status)
{
    struct job_extra *extra = job->extra;

    if (status->state != JOB_LEASED && !status->lease.receipt &&
        (status->lease.length_us == 0 || (status->attempt > 0 && !job_schedule(job)))) {
        g_clear_pointer(&extra->lease, free_lease);
        return;
    }
    if (!extra->lease) {
        extra->lease = g_new(struct job_lease, 1);
        *extra->lease = (struct job_lease){.job = job};
    }
    extra->lease->lease = status->lease;
}

static void set_more(struct job_more *more, const struct status *status)
{
    more->timer = status->timer;
    if (more->schedule)
        more->tally = status->tally;
    if (marks_are_absent(&status->marks))
        g_clear_pointer(&more->marks, g_free);
    else if (more->marks)
        *more->marks = status->marks;
    else
        more->marks = g_memdup2(&status->marks, sizeof status->marks);
}

static void set_extra(struct job *job, const struct status *status, const struct notes *notes)
{
    struct job_extra *extra = job_add_extra(job);

    extra->due_us = status->due.us;
    extra->due_clock = status->due.clock & 1;
    extra->shown_due = status->shown_due;
    extra->attempt = status->attempt;
    extra->lapses = (uint16_t)MIN(status->lapses, UINT16_MAX);
    extra->lapsed = status->lapsed;
    extra->backoff = status->backoff;
    extra->kept_open = status->kept_open;
    set_lease(job, status);
    if (extra->more || !marks_are_absent(&status->marks))
        set_more(job_add_more(job), status);
    if (notes_have_text(notes) ||
        (extra->notes_bytes > 0 && (notes->drops_result || notes->drops_progress)))
        set_notes(job, notes);
}

void job_set_status(struct job *job, const struct status *status, struct notes notes)
{
    if (job->has_extra || !status_is_plain(status) || notes_have_text(&notes))
        set_extra(job, status, &notes);
    job->state = status->state & 7;
    job->timer_us = status->timer.us;
    job->timer_clock = status->timer.clock & 1;
}

void job_get_status(const struct job *job, struct status *status)
{
    status_init(status, job_timer(job));
    status->state = job->state;
    if (!job->has_extra)
        return;

    const struct job_extra *extra = job->extra;

    status->due = (struct instant){extra->due_us, extra->due_clock};
    status->shown_due = extra->shown_due;
    status->attempt = extra->attempt;
    status->lapses = extra->lapses;
    status->lapsed = extra->lapsed;
    status->backoff = extra->backoff;
    status->kept_open = extra->kept_open;
    if (extra->lease)
        status->lease = extra->lease->lease;
    if (!extra->more)
        return;
    status->timer = extra->more->timer;
    if (extra->more->schedule)
        status->tally = extra->more->tally;
    if (extra->more->marks)
        status->marks = *extra->more->marks;
}
