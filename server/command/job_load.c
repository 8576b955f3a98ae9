#include "command/job_load.h"

#include "command/job_map.h"

enum {
    ID,
    STATE,
    PAYLOAD,
    DUE,
    CLOCK,
    ATTEMPT,
    PRIORITY,
    CREATED,
    ERROR,
    RESULT,
    WHY,
    LEASE, /* these five are in the order of enum option */
    ATTEMPTS,
    BACKOFF,
    KEEP,
    MAXLATE,
    EVERY,
    FROM,
    CRON,
    TZ,
    AT,
    CATCHUP,
    TIMES,
    UNTIL,
    STOPONFAIL,
    SLOT,
    LAST_SLOT,
    RUNS,
    FAILURES,
    MISSED,
    LAST_SUCCESS,
    LAST_FAILURE,
    READY_AT,
    ENDED
};

#define SCHEDULE (BIT(EVERY) | BIT(CRON))
#define TIME_FIELD(token, needed)                                                                  \
    {                                                                                              \
        token, "time", ARG_TIME, ARG_AS_SHOWN, .needs = (needed)                                   \
    }
#define DURATION_FIELD(token, more)                                                                \
    {                                                                                              \
        token, "ms", ARG_DURATION, .flags = ARG_AS_SHOWN | (more)                                  \
    }
#define COUNT_FIELD(token)                                                                         \
    {                                                                                              \
        token, "n", ARG_INTEGER, .most = TALLY_MAX, .needs = SCHEDULE                              \
    }
#define TEXT_FIELD(token)                                                                          \
    {                                                                                              \
        token, "text", .type = ARG_TEXT                                                            \
    }

const struct arg job_load_fields[] = {
    [ID] = {"id", "id", .type = ARG_ID},
    [STATE] = {"state", "state", ARG_CHOICE, .choices = CHOICES(STATE_NAMES)},
    [PAYLOAD] = TEXT_FIELD("payload"),
    [DUE] = TIME_FIELD("due", 0),
    [CLOCK] = {"clock", "clock", ARG_CHOICE, .choices = CHOICES(CLOCK_NAMES)},
    [ATTEMPT] = {"attempt", "n", ARG_INTEGER, .most = UINT32_MAX},
    [PRIORITY] = {"priority", "n", ARG_INTEGER, .least = -PRIORITY_MAX, .most = PRIORITY_MAX},
    [CREATED] = TIME_FIELD("created", 0),
    [ERROR] = TEXT_FIELD("error"),
    [RESULT] = TEXT_FIELD("result"),
    [WHY] = TEXT_FIELD("why"),
    [LEASE] = DURATION_FIELD("lease", ARG_POSITIVE),
    [ATTEMPTS] = {"attempts", "n", ARG_ATTEMPTS, ARG_AS_SHOWN, .least = 1, .most = ATTEMPTS_MAX},
    [BACKOFF] = DURATION_FIELD("backoff", 0),
    [KEEP] = DURATION_FIELD("keep", 0),
    [MAXLATE] = DURATION_FIELD("maxlate", ARG_POSITIVE),
    [EVERY] = DURATION_FIELD("every", ARG_POSITIVE),
    [FROM] = {"from", "from", ARG_CHOICE, .choices = CHOICES(FROM_NAMES), .needs = BIT(EVERY)},
    [CRON] = {"cron", "expression", ARG_TEXT, .excludes = BIT(EVERY)},
    [TZ] = {"tz", "zone", ARG_TEXT, .needs = SCHEDULE},
    [AT] = TIME_FIELD("at", SCHEDULE),
    [CATCHUP] = {"catchup", "flag", ARG_INTEGER, .most = 1},
    [TIMES] = {"times", "n", ARG_INTEGER, .least = 1, .most = TALLY_MAX, .needs = SCHEDULE},
    [UNTIL] = TIME_FIELD("until", SCHEDULE),
    [STOPONFAIL] = {"stoponfail", "flag", ARG_INTEGER, .most = 1},
    [SLOT] = TIME_FIELD("slot", SCHEDULE),
    [LAST_SLOT] = TIME_FIELD("last-slot", SCHEDULE),
    [RUNS] = COUNT_FIELD("runs"),
    [FAILURES] = COUNT_FIELD("failures"),
    [MISSED] = COUNT_FIELD("missed"),
    [LAST_SUCCESS] = TIME_FIELD("last-success", SCHEDULE),
    [LAST_FAILURE] = TIME_FIELD("last-failure", SCHEDULE),
    [READY_AT] = TIME_FIELD("ready-at", 0),
    [ENDED] = TIME_FIELD("ended", 0),

    /* These follow from the rest, or belong to the server that made the map. */
    TEXT_FIELD("queue"),
    TEXT_FIELD("remaining"),
    TEXT_FIELD("sequence"),
    TEXT_FIELD("taken"),
    TEXT_FIELD("lease-until"),
    TEXT_FIELD("worker"),
    {0},
};

static bool is_of_replacement(struct bytes field)
{
    return field.size > strlen(REPLACEMENT_PREFIX) &&
           g_ascii_strncasecmp(field.data, REPLACEMENT_PREFIX, strlen(REPLACEMENT_PREFIX)) == 0;
}

/* Reads either the job's own fields, or its id and those of its replacement. */
static bool parse_fields(struct call *call, bool replacement, struct args *fields)
{
    const struct request *request = &call->request;
    struct bytes words[2 * ARGS_MAX];
    size_t count = 0;

    for (size_t i = 1; i + 1 < request->count; i += 2) {
        struct bytes field = request->words[i];

        if (is_of_replacement(field) != replacement && !bytes_is_word(field, "id"))
            continue;
        if (count == G_N_ELEMENTS(words))
            return refuse(call, "there are more fields than a job has");
        words[count++] =
            is_of_replacement(field) ? bytes_after(field, strlen(REPLACEMENT_PREFIX)) : field;
        words[count++] = request->words[i + 1];
    }
    fields->listed = call->args.listed;
    return args_parse(fields, job_load_fields, count, words, &call->failure);
}

static bool check_fields(struct call *call, const struct args *fields)
{
    for (size_t i = 0; job_load_fields[i].type; i++) {
        if (args_has(fields, i) && fields->values[i].local)
            return refuse(call, "%s has no offset; add one, such as Z", job_load_fields[i].token);
    }
    if (!args_has(fields, PAYLOAD))
        return refuse(call, "JOBLOAD needs the field payload");
    if (!args_has(fields, ID))
        return refuse(call, "JOBLOAD needs the field id");
    if (args_number(fields, CREATED, 0) < FIRST_WALL_US ||
        args_number(fields, CREATED, 0) > LAST_WALL_US)
        return refuse(call, "created must be within the years 1 to 9999");
    if (args_number(fields, CATCHUP, 0) &&
        (!(fields->given & SCHEDULE) || args_number(fields, FROM, FROM_DUE) != FROM_DUE))
        return refuse(call, "catchup needs a schedule with slots");
    if (args_number(fields, STOPONFAIL, 0) && !(fields->given & SCHEDULE))
        return refuse(call, "stoponfail needs every or cron");
    return true;
}

static bool load_schedule(struct call *call, const struct args *fields)
{
    struct schedule schedule = {.every_us = args_number(fields, EVERY, 0),
                                .from = (enum period_from)args_number(fields, FROM, FROM_DUE),
                                .cron_text = args_text(fields, CRON),
                                .at = {args_number(fields, AT, NEVER_US)},
                                .until = {args_number(fields, UNTIL, NEVER_US)},
                                .times = args_number(fields, TIMES, 0),
                                .catchup = args_number(fields, CATCHUP, 0),
                                .stoponfail = args_number(fields, STOPONFAIL, 0)};

    if (!(fields->given & SCHEDULE))
        return true;
    if (args_has(fields, TZ) &&
        !(schedule.zone = zone_find(call->core->zones, args_text(fields, TZ), &call->failure)))
        return false;
    call->spec.schedule = schedule_new(&schedule, &call->failure);
    return call->spec.schedule != NULL;
}

static struct instant instant_at(int64_t wall_us, enum clock clock, struct now now)
{
    return (struct instant){instant_on((struct instant){wall_us, WALL}, clock, now), clock};
}

static struct instant load_due(const struct args *fields, const struct schedule *schedule,
                               struct now now)
{
    enum clock clock =
        (enum clock)args_number(fields, CLOCK, schedule ? schedule_slot_clock(schedule) : ELAPSED);
    struct instant due =
        instant_at(args_number(fields, DUE, args_number(fields, AT, now.wall.us)), clock, now);

    return schedule && !args_has(fields, DUE) ? schedule_first_due(schedule, due, now) : due;
}

static void load_tally(const struct args *fields, const struct schedule *schedule,
                       struct status *status, struct now now)
{
    int64_t slot_us = args_number(fields, SLOT, instant_on(status->due, WALL, now));

    status->tally = (struct tally){.slot = instant_at(slot_us, schedule_slot_clock(schedule), now),
                                   .last_slot = {args_number(fields, LAST_SLOT, NEVER_US)},
                                   .runs = args_number(fields, RUNS, 0),
                                   .failures = args_number(fields, FAILURES, 0),
                                   .missed = args_number(fields, MISSED, 0),
                                   .last_success = {args_number(fields, LAST_SUCCESS, NEVER_US)},
                                   .last_failure = {args_number(fields, LAST_FAILURE, NEVER_US)}};
}

static void load_state(const struct args *fields, struct status *status, struct now now)
{
    enum job_state state = (enum job_state)args_number(fields, STATE, JOB_DELAYED);
    int64_t due_us = instant_on(status->due, WALL, now);
    int64_t ready_us = args_number(fields, READY_AT, due_us);

    /* Only merged slots are ready from before their due time, and that has passed. */
    if (due_us > now.wall.us && args_number(fields, ATTEMPT, 0) == 0)
        ready_us = MAX(ready_us, due_us);

    status->attempt = (uint32_t)args_number(fields, ATTEMPT, 0);
    if (status->attempt > 0 || state_has_ended(state))
        status->shown_due.us = due_us;
    if (state_has_ended(state)) {
        status->state = state;
        status->timer =
            instant_at(MIN(args_number(fields, ENDED, NEVER_US), now.wall.us), ELAPSED, now);
    } else if (state == JOB_LEASED) {
        status->timer = instant_at(MIN(due_us, now.wall.us), status->due.clock, now);
    } else {
        /* A wait beyond the due time is a retry's or a snooze's, and counts elapsed time. */
        status->timer = instant_at(ready_us, ready_us > due_us ? ELAPSED : status->due.clock, now);
        status->backoff = bytes_is_word(args_text(fields, WHY), "backoff");
    }
}

static bool load(struct call *call, const struct args *fields)
{
    struct job_spec *spec = &call->spec;
    struct now now = call->core->now;

    if (!check_fields(call, fields) || !load_schedule(call, fields))
        return false;
    spec->id = args_text(fields, ID);
    spec->payload = args_text(fields, PAYLOAD);
    spec->created_ms = floor_ms(args_number(fields, CREATED, now.wall.us));
    spec->options.priority = args_number(fields, PRIORITY, 0);
    for (enum option option = 0; option < OPTIONS; option++)
        spec->options.values[option] = args_number(fields, LEASE + option, UNSET);
    spec->notes = (struct notes){.error = error_cut(args_text(fields, ERROR)),
                                 .result = args_text(fields, RESULT)};
    spec->status = status_due_at(load_due(fields, spec->schedule, now));
    if (spec->status.due.us == NEVER_US)
        return refuse(call, "cron never matches from now on");
    if (spec->schedule)
        load_tally(fields, spec->schedule, &spec->status, now);
    load_state(fields, &spec->status, now);
    return true;
}

bool job_load_check(struct call *call)
{
    struct args own;
    struct args next;

    if (call->request.count % 2 == 0)
        return refuse(
            call, "ERR wrong number of arguments for 'jobload' command: each field needs a value");

    /* Loading ends the delivery that a replacement was waiting for. */
    return (parse_fields(call, false, &own) && parse_fields(call, true, &next) &&
            load(call, next.given & ~BIT(ID) ? &next : &own)) ||
           refuse_as_error(call);
}
