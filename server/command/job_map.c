#include "command/job_map.h"

#include "core/queue.h"
#include "core/view.h"

struct map {
    struct reply *reply;
    struct now now;
    const char *prefix;
    size_t excerpt_bytes;
    size_t pairs;
};

const char *state_name(enum job_state state)
{
    return CHOICES(STATE_NAMES)[state];
}

const char *total_name(enum total total)
{
    return CHOICES("enqueued", "delivered", "acked", "failed", "expired", "missed")[total];
}

const char *option_name(enum option option)
{
    return CHOICES("lease", "attempts", "backoff", "keep", "maxlate")[option];
}

int64_t option_shown(enum option option, int64_t value)
{
    if (option == OPTION_ATTEMPTS)
        return value == UNLIMITED ? -1 : value;
    return floor_ms(value);
}

static void put_name(struct map *map, const char *name)
{
    char prefixed[32];

    map->pairs++;
    if (map->prefix)
        g_snprintf(prefixed, sizeof prefixed, "%s%s", map->prefix, name);
    reply_text(map->reply, map->prefix ? prefixed : name);
}

static void put_bytes(struct map *map, const char *name, struct bytes bytes)
{
    put_name(map, name);
    reply_bytes(map->reply, bytes);
}

static void put_text(struct map *map, const char *name, const char *text)
{
    put_name(map, name);
    reply_text(map->reply, text);
}

static void put_number(struct map *map, const char *name, bool applies, int64_t number)
{
    put_name(map, name);
    if (applies)
        reply_integer(map->reply, number);
    else
        reply_null(map->reply);
}

static void put_content(struct map *map, const char *name, struct bytes bytes)
{
    put_bytes(map, name, (struct bytes){bytes.data, MIN(bytes.size, map->excerpt_bytes)});
    if (bytes.size > map->excerpt_bytes) {
        g_autofree char *field = g_strconcat(name, "-bytes", NULL);

        put_number(map, field, true, (int64_t)bytes.size);
    }
}

static void put_wall(struct map *map, const char *name, bool applies, struct wall time)
{
    put_number(map, name, applies && time.us != NEVER_US, floor_ms(time.us));
}

static void put_instant(struct map *map, const char *name, bool applies, struct instant instant)
{
    applies &= instant.us != NEVER_US;
    put_number(map, name, applies, applies ? instant_ms(instant, map->now) : 0);
}

static void put_schedule(struct map *map, const struct schedule *schedule)
{
    static const struct schedule none = {.at = {NEVER_US}, .until = {NEVER_US}};
    bool periodic = schedule != NULL;

    schedule = periodic ? schedule : &none;
    put_number(map, "every", schedule->every_us, floor_ms(schedule->every_us));
    put_text(map, "from", schedule->every_us ? CHOICES(FROM_NAMES)[schedule->from] : NULL);
    put_bytes(map, "cron", schedule->cron_text);
    put_text(map, "tz", schedule->zone ? zone_name(schedule->zone) : NULL);
    put_wall(map, "at", true, schedule->at);
    put_number(map, "catchup", periodic, schedule->catchup);
    put_number(map, "times", schedule->times, schedule->times);
    put_wall(map, "until", true, schedule->until);
    put_number(map, "stoponfail", periodic, schedule->stoponfail);
}

/* All that a job has before it has a past, but for its payload and due time. */
static void put_definition(struct map *map, const struct job_spec *spec)
{
    put_text(map, "clock", CHOICES(CLOCK_NAMES)[spec->status.due.clock]);
    put_number(map, "priority", true, spec->options.priority);
    put_number(map, "created", true, spec->created_ms);
    for (enum option option = 0; option < OPTIONS; option++) {
        int64_t value = spec->options.values[option];

        put_number(map, option_name(option), value != UNSET, option_shown(option, value));
    }
    put_schedule(map, spec->schedule);
}

static void put_tally(struct map *map, const struct job_spec *spec)
{
    const struct schedule *schedule = spec->schedule;
    const struct tally *tally = &spec->status.tally;

    put_instant(map, "slot", schedule && schedule_has_slots(schedule), tally->slot);
    put_wall(map, "last-slot", schedule,
             schedule ? schedule_last_slot(spec, map->now) : tally->last_slot);
    put_number(map, "runs", schedule, tally->runs);
    put_number(map, "failures", schedule, tally->failures);
    put_number(map, "missed", schedule, tally->missed);
    put_wall(map, "last-success", schedule, tally->last_success);
    put_wall(map, "last-failure", schedule, tally->last_failure);
}

static void put_timers(struct map *map, const struct job *job, const struct status *status)
{
    bool leased = status->state == JOB_LEASED;

    put_instant(map, "ready-at", state_is_waiting(status->state), job_timer(job));
    put_instant(map, "ended", state_has_ended(status->state), status->timer);
    put_wall(map, "taken", leased, status->lease.taken.wall);
    put_instant(map, "lease-until", leased, status->timer);
    put_text(map, "worker", leased ? job->extra->worker : NULL);
}

static void put_replacement(struct map *map, const struct job *replacement, bool payload)
{
    struct job_spec spec = job_spec(replacement);

    map->prefix = REPLACEMENT_PREFIX;
    put_content(map, "payload", payload ? spec.payload : NO_BYTES);
    put_instant(map, "due", true, spec.status.due);
    if (state_has_ended(spec.status.state))
        put_text(map, "state", state_name(spec.status.state));
    put_definition(map, &spec);
}

void job_map_write(struct reply *reply, const struct job *job, struct map_style style)
{
    struct map map = {
        .reply = reply, .now = job_queue(job)->core->now, .excerpt_bytes = style.excerpt_bytes};
    size_t mark = reply_mark(reply);
    struct token token;
    struct job_spec spec = view_job(job, &token);
    const struct status *status = &spec.status;

    put_bytes(&map, "queue", job_queue(job)->name);
    put_bytes(&map, "id", spec.id);
    put_text(&map, "state", state_name(status->state));
    put_content(&map, "payload", style.payload ? spec.payload : NO_BYTES);
    put_wall(&map, "due", true, status_shown_due(status, map.now));
    put_number(&map, "remaining", state_is_waiting(status->state),
               ceil_ms(instant_remaining_us(job_timer(job), map.now)));
    put_number(&map, "attempt", true, status->attempt);
    put_bytes(&map, "error", spec.notes.error);
    put_content(&map, "result", spec.notes.result);
    put_text(&map, "why", view_why(job));
    if (style.sequence)
        put_number(&map, "sequence", true, (int64_t)spec.serial);
    put_definition(&map, &spec);
    put_tally(&map, &spec);
    put_timers(&map, job, status);
    if (job_replacement(job))
        put_replacement(&map, job_replacement(job), style.payload);
    reply_close_map(reply, mark, map.pairs);
}
