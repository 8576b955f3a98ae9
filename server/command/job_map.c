#include "command/job_map.h"

#include "command/map.h"
#include "core/family.h"
#include "core/job_fields.h"
#include "core/view.h"

const char *state_name(enum job_state state)
{
    return CHOICES(STATE_NAMES)[state];
}

const char *total_name(enum total total)
{
    return CHOICES("enqueued", "delivered", "acked", "failed", "expired", "missed")[total];
}

/* All that a job has before it has a past, but for its payload and due time. */
static void put_definition(struct map *map, const struct queue *queue, const struct job_spec *spec)
{
    const struct schedule *schedule = spec->schedule;
    int64_t spread_us = spec->options.values[OPTION_SPREAD];

    map_put_text(map, "clock", CHOICES(CLOCK_NAMES)[spec->status.due.clock]);
    map_put_field(map, &option_fields[OPTION_PRIORITY], &spec->options);
    map_put_number(map, "created", true, spec->created_ms);
    for (const struct field *field = option_fields; field->kind; field++) {
        if (field != &option_fields[OPTION_PRIORITY])
            map_put_field(map, field, &spec->options);
    }
    map_put_fields(map, schedule_fields, schedule,
                   schedule && schedule->every_us ? 0 : BIT(SCHEDULE_FROM));
    map_put_number(map, "offset", spread_us != UNSET,
                   floor_ms(schedule
                                ? schedule->offset_us
                                : schedule_spread_offset_us(queue->name, spec->id, spread_us)));
    map_put_fields(map, spec_fields, spec, 0);
}

static void put_tally(struct map *map, const struct job_spec *spec)
{
    struct tally tally = spec->status.tally;

    if (!spec->schedule) {
        map_put_fields(map, tally_fields, NULL, 0);
        return;
    }
    tally.last_slot = schedule_last_slot(spec, map->now);
    map_put_fields(map, tally_fields, &tally,
                   schedule_has_slots(spec->schedule) ? 0 : BIT(TALLY_SLOT));
}

static bool has_ready_time(const struct job *job)
{
    return state_is_waiting(job->state) && !job_is_held(job);
}

static void put_timers(struct map *map, const struct job *job, const struct status *status)
{
    bool leased = status->state == JOB_LEASED;

    map_put_instant(map, "ready-at", has_ready_time(job), job_timer(job));
    map_put_instant(map, "ended", state_has_ended(status->state), status->timer);
    map_put_wall(map, "taken", leased, status->lease.taken.wall);
    map_put_instant(map, "lease-until", leased, status->timer);
    map_put_text(map, "worker", leased ? job_lease(job)->worker : NULL);
}

static void put_relatives(struct map *map, const struct job *job)
{
    const struct job *parent = job_parent(job);
    const struct family *family = job_family(job);
    struct token token;

    map_put_bytes(map, "parent-queue", parent ? job_queue(parent)->name : NO_BYTES);
    map_put_bytes(map, "parent-id", parent ? job_id(parent, &token) : NO_BYTES);
    map_put_number(map, "optional", parent, parent && job_kinship(job)->optional);
    map_put_number(map, "children", true, family_size(family));
    map_put_number(map, "children-done", true, family_count(family, JOB_DONE));
    map_put_number(map, "children-failed", true,
                   family_count(family, JOB_DEAD) + family_count(family, JOB_EXPIRED));
    map_put_number(map, "children-removed", family, family ? family_removed(family) : 0);
    map_put_number(map, "children-missing", family, family ? family->tally.missing : 0);
}

static void put_replacement(struct map *map, const struct job *replacement, bool payload)
{
    struct job_spec spec = job_spec(replacement);

    map->prefix = REPLACEMENT_PREFIX;
    map_put_payload(map, payload ? replacement : NULL);
    map_put_instant(map, "due", true, spec.status.due);
    if (state_has_ended(spec.status.state))
        map_put_text(map, "state", state_name(spec.status.state));
    if (spec.status.marks.first_enqueued.us != NEVER_US)
        map_put_instant(map, "first-enqueued", true, spec.status.marks.first_enqueued);
    if (job_parent(replacement))
        map_put_number(map, "optional", true, spec.parentage.optional);
    put_definition(map, job_queue(replacement), &spec);
}

void job_map_write(struct reply *reply, const struct job *job, struct map_style style)
{
    struct map map = map_begin(reply, job_queue(job)->core->now);
    struct token token;
    struct job_spec spec = view_job(job, &token);
    const struct status *status = &spec.status;

    map.excerpt_bytes = style.excerpt_bytes;
    map_put_bytes(&map, "queue", job_queue(job)->name);
    map_put_bytes(&map, "id", spec.id);
    map_put_text(&map, "state", state_name(status->state));
    map_put_payload(&map, style.payload ? job : NULL);
    map_put_wall(&map, "due", true, status_shown_due(status, map.now));
    map_put_number(&map, "remaining", has_ready_time(job),
                   ceil_ms(instant_remaining_us(job_timer(job), map.now)));
    map_put_fields(&map, status_fields, status, 0);
    map_put_fields(&map, notes_fields, &spec.notes, 0);
    map_put_text(&map, "why", view_why(job));
    if (style.sequence)
        map_put_number(&map, "sequence", true, (int64_t)spec.serial);
    put_definition(&map, job_queue(job), &spec);
    put_tally(&map, &spec);
    put_timers(&map, job, status);
    map_put_number(&map, "open", true, status_is_open(status));
    map_put_number(&map, "paused", true, status_is_paused(status));
    map_put_fields(&map, marks_fields, &status->marks, 0);
    put_relatives(&map, job);
    if (job_replacement(job))
        put_replacement(&map, job_replacement(job), style.payload);
    map_end(&map);
}

void history_entry_write(struct reply *reply, const struct history_entry *entry)
{
    struct map map = map_begin(reply, (struct now){0});

    map_put_number(&map, "attempt", true, entry->attempt);
    map_put_number(&map, "due", true, entry->due_ms);
    map_put_number(&map, "taken", true, entry->taken_ms);
    map_put_number(&map, "ended", true, entry->ended_ms);
    map_put_bytes(&map, "worker", entry->worker);
    map_put_text(&map, "outcome",
                 CHOICES("done", "failed", "lapsed", "snoozed", "released")[entry->outcome]);
    map_put_bytes(&map, "text", entry->text);
    map_end(&map);
}
