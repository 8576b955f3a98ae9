#include "command/job_map_read.h"

#include "base/duration.h"
#include "cluster/routing.h"
#include "command/job_map.h"
#include "core/job_fields.h"
#include "core/job_pause.h"

/* The fields of a map that are worked out from the stored ones, and so are not in their tables. */
enum {
    ID,
    STATE,
    PAYLOAD,
    DUE,
    CLOCK,
    CREATED,
    WHY,
    READY_AT,
    ENDED,
    OPEN,
    PAUSED,
    OFFSET,
    PARENT_QUEUE,
    PARENT_ID,
    OPTIONAL,
    CHILDREN,
    CHILDREN_REMOVED,
    CHILDREN_MISSING
};

const struct arg job_load_args[] = {
    [ID] = {"id", .type = ARG_ID},
    [STATE] = {"state", .type = ARG_CHOICE, .choices = CHOICES(STATE_NAMES)},
    [PAYLOAD] = {"payload", .type = ARG_TEXT},
    [DUE] = {"due", .type = ARG_TIME, .flags = ARG_AS_SHOWN},
    [CLOCK] = {"clock", .type = ARG_CHOICE, .choices = CHOICES(CLOCK_NAMES)},
    [CREATED] = {"created", .type = ARG_TIME, .flags = ARG_AS_SHOWN},
    [WHY] = {"why", .type = ARG_TEXT},
    [READY_AT] = {"ready-at", .type = ARG_TIME, .flags = ARG_AS_SHOWN},
    [ENDED] = {"ended", .type = ARG_TIME, .flags = ARG_AS_SHOWN},
    [OPEN] = {"open", .type = ARG_INTEGER, .most = 1},
    [PAUSED] = {"paused", .type = ARG_INTEGER, .most = 1},
    [OFFSET] = {"offset", .type = ARG_DURATION, .flags = ARG_AS_SHOWN},
    [PARENT_QUEUE] = {"parent-queue", .type = ARG_QUEUE, .needs = BIT(PARENT_ID)},
    [PARENT_ID] = {"parent-id", .type = ARG_ID, .needs = BIT(PARENT_QUEUE)},
    [OPTIONAL] = {"optional", .type = ARG_INTEGER, .most = 1},
    [CHILDREN] = {"children", .type = ARG_INTEGER, .most = COUNT_MAX / 2},
    [CHILDREN_REMOVED] = {"children-removed", .type = ARG_INTEGER, .most = COUNT_MAX / 2},
    [CHILDREN_MISSING] = {"children-missing", .type = ARG_INTEGER, .most = COUNT_MAX / 2},

    /* These follow from the rest, or belong to the server that made the map. */
    {"queue", .type = ARG_TEXT},
    {"children-done", .type = ARG_TEXT},
    {"children-failed", .type = ARG_TEXT},
    {"remaining", .type = ARG_TEXT},
    {"sequence", .type = ARG_TEXT},
    {"taken", .type = ARG_TEXT},
    {"lease-until", .type = ARG_TEXT},
    {"worker", .type = ARG_TEXT},
    {0},
};

enum part {
    PART_SPEC,
    PART_OPTIONS,
    PART_STATUS,
    PART_NOTES,
    PART_SCHEDULE,
    PART_TALLY,
    PART_MARKS,
    PARTS
};

static const struct field *const tables[PARTS] = {spec_fields,  option_fields,   status_fields,
                                                  notes_fields, schedule_fields, tally_fields,
                                                  marks_fields};

/* A map that has been read. Its instants are on the wall clock. */
struct reading {
    struct args args;
    uint64_t given[PARTS]; /* a bit for each row */
    struct job_spec spec;
    struct schedule schedule;
};

#define SCHEDULE (BIT(SCHEDULE_EVERY) | BIT(SCHEDULE_CRON) | BIT(SCHEDULE_CALENDAR))

static bool refuse_as_local(struct call *call, const char *name)
{
    return refuse(call, "%s has no offset; add one, such as Z", name);
}

static bool read_field(struct call *call, struct reading *reading, enum part part,
                       const struct field *field, struct bytes text)
{
    struct job_spec *spec = &reading->spec;
    void *bases[PARTS] = {spec,
                          &spec->options,
                          &spec->status,
                          &spec->notes,
                          &reading->schedule,
                          &spec->status.tally,
                          &spec->status.marks};
    uint64_t bit = BIT(field - tables[part]);
    struct value value;

    if (reading->given[part] & bit)
        return refuse(call, "%s is given twice", field->name);
    reading->given[part] |= bit;
    if (!args_read_shown(field, text, &value, &call->failure))
        return false;
    if (field->kind == FIELD_TEXT)
        field_set_text(field, bases[part], text);
    else if (field->kind == FIELD_INSTANT)
        field_set_instant(field, bases[part], (struct instant){value.number, WALL});
    else
        field_set_number(field, bases[part], value.number);
    return !value.local || refuse_as_local(call, field->name);
}

static const struct field *find_field(struct bytes name, enum part *part)
{
    for (*part = 0; *part < PARTS; (*part)++) {
        const struct field *field = field_named(tables[*part], name);

        if (field)
            return field;
    }
    return NULL;
}

static bool is_of_replacement(struct bytes name)
{
    return name.size > strlen(REPLACEMENT_PREFIX) &&
           g_ascii_strncasecmp(name.data, REPLACEMENT_PREFIX, strlen(REPLACEMENT_PREFIX)) == 0;
}

/* Reads either the job's own fields, or its id and those of its replacement. */
static bool read_map(struct call *call, bool replacement, struct reading *reading)
{
    const struct request *request = &call->request;
    struct bytes words[2 * ARGS_MAX];
    size_t count = 0;

    *reading = (struct reading){.args.listed = call->args.listed,
                                .spec.options = NO_OPTIONS,
                                .spec.status = status_due_at((struct instant){NEVER_US, WALL}),
                                .schedule = NO_SCHEDULE};
    for (size_t i = 1; i + 1 < request->count; i += 2) {
        struct bytes name = request->words[i];
        enum part part;

        if (is_of_replacement(name) != replacement && !bytes_is_word(name, "id"))
            continue;
        name = bytes_after(name, is_of_replacement(name) ? strlen(REPLACEMENT_PREFIX) : 0);

        const struct field *field = find_field(name, &part);

        if (field && !read_field(call, reading, part, field, request->words[i + 1]))
            return false;
        if (field)
            continue;
        if (count == G_N_ELEMENTS(words))
            return refuse(call, "there are more fields than a job has");
        words[count++] = name;
        words[count++] = request->words[i + 1];
    }
    return args_parse(&reading->args, job_load_args, count, words, &call->failure);
}

static bool has_more_than_an_id(const struct reading *reading)
{
    uint64_t given = reading->args.given & ~BIT(ID);

    for (enum part part = 0; part < PARTS; part++)
        given |= reading->given[part];
    return given != 0;
}

/* The first field that only a periodic job can have, or NULL. A flag that is 0 says nothing. */
static const struct field *periodic_field(const struct reading *reading)
{
    for (const struct field *field = schedule_fields; field->kind; field++) {
        if (!field_is_absent(field, &reading->schedule))
            return field;
    }
    return reading->given[PART_TALLY] ? &tally_fields[__builtin_ctzll(reading->given[PART_TALLY])]
                                      : NULL;
}

static bool check_schedule(struct call *call, const struct reading *reading)
{
    const struct schedule *schedule = &reading->schedule;
    uint64_t given = reading->given[PART_SCHEDULE];

    if (__builtin_popcountll(given & SCHEDULE) > 1)
        return refuse(call, given & BIT(SCHEDULE_CALENDAR)
                                ? "calendar cannot be given together with every or cron"
                                : "every and cron cannot be given together");
    if (given & BIT(SCHEDULE_LOCAL_AT) && !(given & BIT(SCHEDULE_CALENDAR)))
        return refuse(call, "local-at needs calendar");
    if (reading->spec.options.values[OPTION_SPREAD] != UNSET && !schedule_has_slots(schedule))
        return refuse(call, "spread needs a schedule with slots");
    if (status_is_extra_run(&reading->spec.status) && !(given & SCHEDULE))
        return refuse(call, "planned-due needs every or cron");
    if (given & BIT(SCHEDULE_FROM) && !schedule->every_us)
        return refuse(call, "from needs every");
    if (schedule->catchup && (!(given & SCHEDULE) || !schedule_has_slots(schedule)))
        return refuse(call, "catchup needs a schedule with slots");
    return given & SCHEDULE || !periodic_field(reading) ||
           refuse(call, "%s needs every or cron", periodic_field(reading)->name);
}

static bool check_args(struct call *call, const struct args *args)
{
    for (size_t i = 0; job_load_args[i].type; i++) {
        if (args_has(args, i) && args->values[i].local)
            return refuse_as_local(call, job_load_args[i].token);
    }
    if (!args_has(args, PAYLOAD))
        return refuse(call, "JOBLOAD needs the field payload");
    if (!args_has(args, ID))
        return refuse(call, "JOBLOAD needs the field id");
    if (args_number(args, CREATED, 0) < FIRST_WALL_US ||
        args_number(args, CREATED, 0) > LAST_WALL_US)
        return refuse(call, "created must be within the years 1 to 9999");
    return true;
}

static bool check_texts(struct call *call, struct job_spec *spec)
{
    int64_t steps_us[STEPS_MAX];

    if (spec->options.backoff_steps.data) {
        if (duration_parse_steps(spec->options.backoff_steps, steps_us, &call->failure) == 0)
            return fail_within(&call->failure, "backoff-steps ");
        spec->options.values[OPTION_BACKOFF] = steps_us[0];
    }
    if (spec->notes.progress.size > PROGRESS_MAX_BYTES)
        return refuse(call, "progress has at most %d bytes", PROGRESS_MAX_BYTES);
    return MAX(spec->group.size, spec->notes.moves_to.size) <= NAME_MAX_BYTES ||
           refuse(call, "group and moves-to must have at most %d bytes", NAME_MAX_BYTES);
}

static bool take_cron_zone(struct call *call, struct schedule *fields)
{
    struct bytes name;

    fields->cron_text = cron_split_zone(fields->cron_text, &name);
    if (name.data && fields->zone_name.data &&
        !bytes_is_word(name, printable(fields->zone_name).text))
        return refuse(call, "cron's CRON_TZ and tz name different zones");
    if (name.data)
        fields->zone_name = name;
    return true;
}

static bool load_schedule(struct call *call, struct reading *reading)
{
    struct schedule *fields = &reading->schedule;
    int64_t spread_us = reading->spec.options.values[OPTION_SPREAD];

    if (!(reading->given[PART_SCHEDULE] & SCHEDULE))
        return true;
    if (fields->cron_text.data && !take_cron_zone(call, fields))
        return false;
    if (spread_us != UNSET)
        fields->offset_us =
            args_number(&reading->args, OFFSET,
                        schedule_spread_offset_us(call_queue_name(call, 0),
                                                  args_text(&reading->args, ID), spread_us));
    if (fields->zone_name.data &&
        !(fields->zone = zone_find(call->core->zones, fields->zone_name, &call->failure)))
        return false;
    call->spec.schedule = schedule_new(fields, &call->failure);
    return call->spec.schedule != NULL;
}

static struct instant instant_at(int64_t wall_us, enum clock clock, struct now now)
{
    return (struct instant){instant_on((struct instant){wall_us, WALL}, clock, now), clock};
}

static struct instant load_due(const struct args *args, const struct schedule *schedule,
                               struct now now)
{
    enum clock clock =
        (enum clock)args_number(args, CLOCK, schedule ? schedule_slot_clock(schedule) : ELAPSED);
    int64_t start_us = schedule && schedule->at.us != NEVER_US ? schedule->at.us : now.wall.us;
    struct instant due = instant_at(args_number(args, DUE, start_us), clock, now);

    return schedule && !args_has(args, DUE) ? schedule_first_due(schedule, due, now) : due;
}

static void load_slot(const struct schedule *schedule, struct status *status, struct now now)
{
    struct instant slot = status->tally.slot.us != NEVER_US ? status->tally.slot : status->due;

    status->tally.slot =
        instant_at(instant_on(slot, WALL, now), schedule_slot_clock(schedule), now);
}

static void load_state(const struct args *args, struct status *status, struct now now)
{
    enum job_state state = (enum job_state)args_number(args, STATE, JOB_DELAYED);
    int64_t due_us = instant_on(status->due, WALL, now);
    int64_t ready_us = args_number(args, READY_AT, due_us);

    /* Only merged slots are ready from before their due time, and that has passed. */
    if (due_us > now.wall.us && status->attempt == 0)
        ready_us = MAX(ready_us, due_us);
    if (status->attempt > 0 || state_has_ended(state))
        status->shown_due.us = due_us;
    if (state_has_ended(state)) {
        status->state = state;
        status->timer =
            instant_at(MIN(args_number(args, ENDED, NEVER_US), now.wall.us), ELAPSED, now);
    } else if (state == JOB_LEASED) {
        status->timer = instant_at(MIN(due_us, now.wall.us), status->due.clock, now);
    } else {
        /* A wait beyond the due time is a retry's or a snooze's, and counts elapsed time. */
        status->timer = instant_at(ready_us, ready_us > due_us ? ELAPSED : status->due.clock, now);
        status->backoff = bytes_is_word(args_text(args, WHY), "backoff");
    }
}

static void load_open_run(const struct args *args, struct job_spec *spec)
{
    struct status *status = &spec->status;

    status->kept_open =
        args_number(args, OPEN, 0) && status->state <= JOB_DEAD && !status_is_open(status);
    if (spec->notes.moves_to.data && !status_is_open(status)) {
        spec->group = spec->notes.moves_to;
        spec->notes.moves_to = NO_BYTES;
    }
    if (spec->group.size == 0)
        spec->group = NO_BYTES;
}

static void set_clock(struct instant *instant, enum clock clock, struct now now)
{
    if (instant->us != NEVER_US)
        *instant = instant_at(instant->us, clock, now);
}

static void load_marks(const struct args *args, struct job_spec *spec, struct now now)
{
    struct status *status = &spec->status;
    struct marks *marks = &status->marks;
    enum clock clock = spec->schedule ? schedule_slot_clock(spec->schedule) : ELAPSED;
    bool paused =
        args_number(args, PAUSED, status_is_paused(status) || marks->paused_until.us != NEVER_US);

    set_clock(&marks->paused_since, clock, now);
    set_clock(&marks->paused_until, ELAPSED, now);
    set_clock(&marks->planned_due, clock, now);
    set_clock(&marks->first_enqueued, ELAPSED, now);
    if (!paused || status->state > JOB_DEAD)
        status_resume(status);
    else if (!status_is_paused(status))
        job_pause_mark(status, spec->schedule, marks->paused_until.us, now);
    if (state_has_ended(status->state))
        status_clear_run_marks(status);
}

static bool load(struct call *call, struct reading *reading)
{
    const struct args *args = &reading->args;
    struct job_spec *spec = &call->spec;
    struct now now = call->core->now;

    *spec = reading->spec;
    if (!check_schedule(call, reading) || !check_args(call, args) || !check_texts(call, spec) ||
        !load_schedule(call, reading))
        return false;
    spec->id = args_text(args, ID);
    spec->payload = args_text(args, PAYLOAD);
    spec->parentage.optional = args_number(args, OPTIONAL, 0);
    spec->created_ms = floor_ms(args_number(args, CREATED, now.wall.us));
    spec->notes.error = text_cut(spec->notes.error, ERROR_MAX_BYTES);
    spec->status.due = load_due(args, spec->schedule, now);
    if (spec->status.due.us == NEVER_US)
        return refuse(call, "cron never matches from now on");
    if (spec->schedule)
        load_slot(spec->schedule, &spec->status, now);
    load_state(args, &spec->status, now);
    load_open_run(args, spec);
    load_marks(args, spec, now);
    return true;
}

/* They are the job's own, whether or not it has a replacement. */
static bool load_kin(struct call *call, const struct args *args)
{
    struct named_kin *kin = &call->kin;

    kin->parent_queue = args_text(args, PARENT_QUEUE);
    kin->parent_id = args_text(args, PARENT_ID);
    kin->children_to_load = args_number(args, CHILDREN, 0) + args_number(args, CHILDREN_MISSING, 0);
    kin->children_removed = args_number(args, CHILDREN_REMOVED, 0);
    if (call->spec.parentage.optional && !kin->parent_queue.data)
        return refuse(call, "ERR optional needs parent-queue and parent-id");
    if (!kin->parent_queue.data && !call_loads_parent(call))
        return true;
    if (call->spec.schedule)
        return refuse(call, "ERR a periodic job can have no parent and no children");
    if (call_loads_parent(call) && call->spec.status.state > JOB_DEAD)
        return refuse(call, "ERR a job that is done or expired has no children");
    return call->core->format >= 2 ? routing_check_parent(call) : refuse_as_format_1(call);
}

bool job_load_check(struct call *call)
{
    struct reading own;
    struct reading next;

    if (call->request.count % 2 == 0)
        return refuse(
            call, "ERR wrong number of arguments for 'jobload' command: each field needs a value");

    if (!read_map(call, false, &own) || !read_map(call, true, &next))
        return refuse_as_error(call);

    /* Loading ends the delivery that a replacement was waiting for. */
    bool is_replaced = has_more_than_an_id(&next);

    if (is_replaced)
        status_inherit(&next.spec.status, &own.spec.status);
    return load(call, is_replaced ? &next : &own) ? load_kin(call, &own.args)
                                                  : refuse_as_error(call);
}
