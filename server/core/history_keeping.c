#include "core/history_keeping.h"

#include "core/change.h"

enum {
    /* The most that a record of history holds besides its entry, the queue's name and the id. */
    RECORD_BYTES = 32,

    /* An entry may be a few bytes longer than the one that it replaces, so growth stops early. */
    SPARE_PART = 64
};

/* Whether the newest entry is that of this delivery's lapse. */
static bool find_lapse(const struct job *job, const struct status *status,
                       struct history_entry *newest)
{
    return job->has_extra && job->extra->lapsed && history_read(job_history(job), 1, newest) &&
           newest->outcome == OUTCOME_LAPSED && newest->attempt == status->attempt &&
           newest->taken_ms == floor_ms(status->lease.taken.wall.us);
}

static bool has_log_room(const struct job *job, const struct history_change *change)
{
    const struct queue *queue = job_queue(job);
    const struct core *core = queue->core;
    size_t bytes = RECORD_BYTES + queue->name.size + job->id_bytes + change->entries.size;

    return core->records.size + core->promised_bytes + bytes <
           core->room_limit + core->history_leeway;
}

/* Whether the change is within the limit, or at least takes no more than it gives back. */
static bool fits(const struct job *job, const struct history_change *change, int64_t limit)
{
    int64_t growth = history_memory_bytes_after(job_history(job), change) -
                     history_memory_bytes(job_history(job));

    return growth <= 0 || job_queue(job)->core->history_bytes + growth <= limit;
}

static void set_entry(struct history_change *change, struct buffer *buffer,
                      const struct history_entry *entry)
{
    buffer->size = 0;
    history_encode_entry(buffer, entry);
    change->entries = buffer_bytes(buffer);
}

static size_t oldest_worker_bytes(const struct history *history)
{
    struct history_entry entries[HISTORY_MAX];

    return entries[history_read(history, HISTORY_MAX, entries) - 1].worker.size;
}

/* Makes the entry one that takes another's place, with no text. False if there is no other. */
static bool shrink(const struct job *job, struct history_change *change, struct buffer *buffer,
                   struct history_entry entry)
{
    const struct core *core = job_queue(job)->core;
    const struct history *history = job_history(job);
    bool is_over = core->history_bytes > core->history_limit;

    if (!history)
        return false;
    change->kept = MIN(change->kept, (int64_t)history->count - 1);
    entry.text = NO_BYTES;
    set_entry(change, buffer, &entry);
    if (!fits(job, change, core->history_limit) &&
        (!is_over || entry.worker.size > oldest_worker_bytes(history))) {
        entry.worker = NO_BYTES;
        set_entry(change, buffer, &entry);
    }

    /* Longer times alone can pass the limit. One that was lowered costs no job its entries. */
    if (!is_over && change->kept > 0 && !fits(job, change, core->history_limit))
        change->kept--;
    return true;
}

static void add_entry(struct job *job, struct history_change *change,
                      const struct history_entry *entry)
{
    const struct core *core = job_queue(job)->core;
    struct buffer buffer = {0};

    set_entry(change, &buffer, entry);

    bool is_whole = !core->disk_full && has_log_room(job, change) &&
                    core->history_bytes <= core->history_limit &&
                    fits(job, change, core->history_limit - core->history_limit / SPARE_PART);

    if (is_whole || (shrink(job, change, &buffer, *entry) && has_log_room(job, change)))
        change_history(job, change);
    buffer_fini(&buffer);
}

void history_note_ending(struct job *job, const struct status *status, struct ending ending)
{
    const struct core *core = job_queue(job)->core;
    struct history_change change = {.kept = job_option(job, OPTION_HISTORY) - 1};
    struct history_entry lapse;
    struct history_entry entry = {
        .outcome = ending.outcome,
        .attempt = status->attempt,
        .due_ms = floor_ms(status_shown_due(status, core->now).us),
        .taken_ms = floor_ms(status->lease.taken.wall.us),
        .ended_ms = floor_ms(ending.at.us),
        .worker = ending.worker ? text_cut(bytes_of(ending.worker), NAME_MAX_BYTES) : NO_BYTES,
        .text = text_cut(ending.text, HISTORY_TEXT_MAX_BYTES)};

    if (core->format < 2)
        return;
    if (change.kept < 0) {
        change.kept = 0;
        if (job_history(job) && has_log_room(job, &change))
            change_history(job, &change);
        return;
    }
    change.drops_newest = find_lapse(job, status, &lapse);
    if (change.drops_newest) {
        entry.due_ms = lapse.due_ms;
        entry.worker = lapse.worker;
    }
    add_entry(job, &change, &entry);
}

void history_forget_lapse(struct job *job, const struct status *status)
{
    struct history_change change = {.drops_newest = true, .kept = HISTORY_MAX};
    struct history_entry lapse;

    if (find_lapse(job, status, &lapse) && has_log_room(job, &change))
        change_history(job, &change);
}
