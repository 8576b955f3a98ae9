#include "apply/plan.h"

#include "base/queue_defaults.h"
#include "base/server_time.h"
#include "output/format.h"

#define PAGE_TEXT "1000"
#define LONG_AGO "1980-01-01T00:00:00Z"

enum {
    PAGE = 1000,
    SOON_MS = 60000,      /* a run that is this near may have begun by the time of the commit */
    PAUSE_SLACK_MS = 1000 /* a pause is given as a length, so its end is never exact */
};

static const char *const job_times[] = {"at", "until"};

static void free_step(void *pointer)
{
    struct step *step = pointer;

    g_bytes_unref(step->name);
    g_ptr_array_unref(step->command);
    json_decref(step->before);
    json_decref(step->after);
    g_free(step);
}

static void add_bytes(struct step *step, delayq_bytes word)
{
    g_ptr_array_add(step->command, g_bytes_new(word.data, word.size));
}

static void add_words(struct step *step, const char *const *words)
{
    for (; *words; words++)
        g_ptr_array_add(step->command, g_bytes_new_static(*words, strlen(*words)));
}

static void add_name(struct step *step)
{
    if (!step->name)
        return;
    add_words(step, WORDS(step->is_job ? "ID" : "GROUP"));
    g_ptr_array_add(step->command, g_bytes_ref(step->name));
}

static void add_options(struct step *step, json_t *options, const struct fields *fields)
{
    const char *name;
    const json_t *value;

    add_name(step);
    json_object_foreach(options, name, value)
    {
        if (step->is_job && strcmp(name, "payload") == 0)
            continue;
        add_bytes(step, delayq_str(name));
        if (fields_kind(fields, name) != FIELD_FLAG)
            add_bytes(step, options_get(options, name));
    }
}

static struct step *add_step(struct plan *plan, const char *command, int64_t number, GBytes *name)
{
    struct step *step = g_new(struct step, 1);

    *step = (struct step){.number = number,
                          .name = name ? g_bytes_ref(name) : NULL,
                          .command = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    add_words(step, WORDS(command));
    g_ptr_array_add(step->command, g_bytes_ref(plan->queue));
    g_ptr_array_add(plan->steps, step);
    return step;
}

static bool is_same(const char *name, const json_t *a, const json_t *b)
{
    if (!a || !b)
        return a == b;
    return strcmp(name, "tz") == 0
               ? g_ascii_strcasecmp(json_string_value(a), json_string_value(b)) == 0
               : json_equal(a, b);
}

static void compare_option(struct step *step, const char *name, const json_t *present,
                           const json_t *wanted)
{
    if (is_same(name, json_object_get(present, name), json_object_get(wanted, name)))
        return;
    if (!step->before) {
        step->before = json_object();
        step->after = json_object();
    }
    step->action = ACTION_CHANGE;
    json_object_set_nocheck(step->before, name, json_object_get(present, name));
    json_object_set_nocheck(step->after, name, json_object_get(wanted, name));
}

/* Compares the options that `names` has. */
static void compare(struct step *step, json_t *names, const json_t *present, const json_t *wanted)
{
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        compare_option(step, json_object_iter_key(at), present, wanted);
}

static bool field_is(const json_t *map, const char *name, const char *value)
{
    return g_strcmp0(options_get(map, name).data, value) == 0;
}

/* ------------------------------------------ Settings ----------------------------------------- */

static json_t *settings_in(const json_t *map, bool of_group, const struct fields *fields)
{
    g_autoptr(json_t) settings = options_in_map(map, of_group ? "own-" : "", fields);

    return options_normalise(settings, fields);
}

/* A pause that lasts as long as the file's, or longer, is left alone. */
static void plan_pause(struct plan *plan, const struct planner *planner,
                       const struct declaration *line, const json_t *map)
{
    bool wanted = field_is(line->options, "paused", "1");
    int64_t end_ms = INT64_MAX;
    int64_t present_end_ms = INT64_MAX;

    options_read_time(options_get(line->options, "paused-until").data, &end_ms);
    options_read_time(options_get(map, "paused-until").data, &present_end_ms);

    struct step *step = add_step(plan, wanted ? "PAUSE" : "RESUME", line->number, line->name);

    add_name(step);
    if (end_ms <= planner->now_ms ||
        (wanted == field_is(map, "paused", "1") && present_end_ms >= end_ms - PAUSE_SLACK_MS))
        return;

    g_autoptr(json_t) present =
        json_pack("{ss}", "paused", field_is(map, "paused", "1") ? "1" : "0");

    if (present_end_ms != INT64_MAX)
        options_put_time(present, "paused-until", present_end_ms);
    compare_option(step, "paused", present, line->options);
    compare_option(step, "paused-until", present, line->options);
    if (end_ms != INT64_MAX) {
        g_autofree char *left = format_duration(end_ms - planner->now_ms, false);

        add_words(step, WORDS("FOR"));
        add_bytes(step, delayq_str(left));
    }
}

static void plan_qset(struct plan *plan, const struct planner *planner,
                      const struct declaration *line, const json_t *present)
{
    const struct fields *fields = &planner->declarations->context.queue_settings;
    g_autoptr(json_t) given = json_copy(line->options);
    const char *name;
    const json_t *value;

    json_object_del(given, "paused");
    json_object_del(given, "paused-until");
    if (json_object_size(given) == 0)
        return;

    g_autoptr(json_t) wanted = options_normalise(given, fields);
    struct step *step = add_step(plan, "QSET", line->number, line->name);

    add_options(step, given, fields);
    json_object_foreach(given, name, value)
    {
        json_t *preset = line->name ? NULL : json_object_get(planner->defaults, name);

        if (field_is(wanted, name, "default") && json_object_set(wanted, name, preset) != 0)
            json_object_del(wanted, name);
    }
    compare(step, given, present, wanted);
}

static void find_unnamed(struct plan *plan, const struct planner *planner,
                         const struct declared_queue *queue, json_t *present)
{
    const char *name;
    json_t *value;

    json_object_foreach(present, name, value)
    {
        if (!json_object_get(queue->own_settings, name) &&
            !json_equal(value, json_object_get(planner->defaults, name)))
            json_object_set(plan->unnamed, name, value);
    }
}

/* True if the server has refused the request, which makes the line a bad one. */
static bool is_refused(const struct planner *planner, const struct declaration *line,
                       const delayq_batch *batch, size_t index)
{
    if (delayq_batch_status(batch, index) >= DELAYQ_OK)
        return false;

    const char *problem = delayq_reply_text(delayq_batch_reply(batch, index)).data;

    declarations_refuse(planner->declarations, line->number,
                        problem ? problem : delayq_error(planner->client));
    return true;
}

static delayq_status plan_settings(struct plan *plan, const struct planner *planner,
                                   const struct declared_queue *queue, size_t first)
{
    struct declaration **lines = (struct declaration **)queue->settings->pdata + first;
    size_t count = MIN(PAGE, queue->settings->len - first);
    delayq_batch *batch = delayq_batch_new(planner->client);

    for (size_t i = 0; i < count; i++)
        delayq_batch_command(batch, lines[i]->name ? 4 : 2,
                             (delayq_bytes[]){delayq_str("QSTAT"), bytes_in(queue->name),
                                              delayq_str("GROUP"), bytes_in(lines[i]->name)});

    delayq_status status = delayq_batch_run(batch);

    for (size_t i = 0; !status && i < count; i++) {
        if (is_refused(planner, lines[i], batch, i))
            continue;

        g_autoptr(json_t) map = options_of_reply(delayq_batch_reply(batch, i));
        g_autoptr(json_t) present =
            settings_in(map, lines[i]->name, &planner->declarations->context.queue_settings);

        if (json_object_get(lines[i]->options, "paused"))
            plan_pause(plan, planner, lines[i], map);
        plan_qset(plan, planner, lines[i], present);
        if (!lines[i]->name)
            find_unnamed(plan, planner, queue, present);
    }
    delayq_batch_free(batch);
    return status;
}

/* ------------------------------------------ Removals ----------------------------------------- */

/*
 * CANCEL would stop a run that is under way. A definition that is over from the start waits for the
 * delivery to end, and then takes the job with it.
 */
static void plan_removal(struct plan *plan, GBytes *id, const delayq_reply *job)
{
    const delayq_reply *remaining = delayq_reply_field(job, "remaining");
    bool is_leased = delayq_reply_field(job, "lease-until");
    bool may_run = is_leased || (remaining && delayq_reply_number(remaining) < SOON_MS);
    struct step *step = add_step(plan, may_run ? "ENQUEUE" : "CANCEL", 0, id);

    step->action = ACTION_REMOVE;
    step->is_job = true;
    if (is_leased)
        step->note = "once the run that is under way has ended";
    else if (delayq_reply_number(delayq_reply_field(job, "paused")))
        step->note = "it was paused";
    if (may_run)
        add_words(step, WORDS("", "REPLACE", "EVERY", "1d", "AT", LONG_AGO, "UNTIL", LONG_AGO,
                              "KEEP", "0", "ID"));
    g_ptr_array_add(step->command, g_bytes_ref(id));
}

/* Whether the job ends, or stops being periodic, with the delivery that is under way. */
static bool is_leaving(const delayq_reply *job)
{
    return delayq_reply_field(job, "next-due") &&
           (delayq_reply_field(job, "next-state") ||
            !(delayq_reply_field(job, "next-every") || delayq_reply_field(job, "next-cron") ||
              delayq_reply_field(job, "next-calendar")));
}

static delayq_status plan_removals(struct plan *plan, const struct planner *planner,
                                   const struct declared_queue *queue)
{
    g_autoptr(GBytes) id = NULL;

    for (;;) {
        delayq_bytes words[] = {delayq_str("SCHEDULES"),
                                bytes_in(queue->name),
                                delayq_str("COUNT"),
                                delayq_str(PAGE_TEXT),
                                delayq_str("NOPAYLOAD"),
                                delayq_str("AFTER"),
                                bytes_in(id)};
        g_autoptr(delayq_reply) page = NULL;
        delayq_status status =
            delayq_command(planner->client, G_N_ELEMENTS(words) - (id ? 0 : 2), words, &page);

        if (status || delayq_reply_count(page) == 0)
            return status;
        for (size_t i = 0; i < delayq_reply_count(page); i++) {
            const delayq_reply *job = delayq_reply_item(page, i);
            delayq_bytes name = delayq_reply_text(delayq_reply_field(job, "id"));

            g_bytes_unref(id);
            id = g_bytes_new(name.data, name.size);
            if (g_hash_table_contains(queue->by_id, id) || is_leaving(job))
                continue;
            if (planner->prunes)
                plan_removal(plan, id, job);
            else
                plan->unpruned++;
        }
    }
}

/* ----------------------------------------- Schedules ----------------------------------------- */

/* What the clocks read at a time that has no offset, as if that were UTC. */
static bool read_local_time(const json_t *options, const char *name, int64_t *reading_ms)
{
    const char *text = options_get(options, name).data;
    g_autofree char *in_utc = g_strconcat(text, "Z", NULL);

    return text && json_object_get(options, "tz") && options_read_time(in_utc, reading_ms);
}

/* Local times go by the server's zones, so it is asked for the second that follows each. */
static void ask_about(delayq_batch *batch, GBytes *queue, const struct declaration *line)
{
    int64_t reading_ms;

    delayq_batch_command(
        batch, 3, (delayq_bytes[]){delayq_str("JOB"), bytes_in(queue), bytes_in(line->name)});
    for (size_t i = 0; i < G_N_ELEMENTS(job_times); i++) {
        if (read_local_time(line->options, job_times[i], &reading_ms))
            delayq_batch_command(
                batch, 6,
                (delayq_bytes[]){delayq_str("CRONNEXT"), delayq_str("* * * * * *"),
                                 delayq_str("TZ"), options_get(line->options, "tz"),
                                 delayq_str("AFTER"), options_get(line->options, job_times[i])});
    }
}

/* Takes those answers, which start at `*index`, and moves past them. */
static void resolve_times(json_t *wanted, const struct declaration *line, const delayq_batch *batch,
                          size_t *index)
{
    int64_t reading_ms;

    for (size_t i = 0; i < G_N_ELEMENTS(job_times); i++) {
        if (!read_local_time(line->options, job_times[i], &reading_ms))
            continue;

        const delayq_reply *next = delayq_reply_item(delayq_batch_reply(batch, (*index)++), 0);

        if (next)
            options_put_time(wanted, job_times[i],
                             delayq_reply_number(next) - 1000 + reading_ms % 1000);
    }
}

static void judge_new(struct step *step, const struct planner *planner,
                      const struct declaration *line, json_t *wanted)
{
    int64_t until_ms = INT64_MAX;

    options_read_time(options_get(wanted, "until").data, &until_ms);
    if (until_ms < planner->now_ms) {
        step->note = "its \"until\" has passed";
        return;
    }
    step->action = ACTION_ADD;
    step->after = json_incref(wanted);
    for (const char *const *name = WORDS("delay", "paused"); *name; name++)
        json_object_set(wanted, *name, json_object_get(line->options, *name));
    if (json_object_get(wanted, "times") && !json_object_get(wanted, "keep"))
        step->note = "once it has ended and is gone, apply adds it again; \"keep\" prevents that";
}

static const char *note_on(const struct step *step, const struct declaration *line,
                           const json_t *map)
{
    bool changes = step->action == ACTION_CHANGE;

    if (field_is(map, "state", "dead"))
        return changes ? "it was dead, and starts anew" : "it is dead; 'delayq retry' revives it";
    if (json_object_get(map, "ended"))
        return changes ? "it had ended, and starts anew" : NULL;
    if (field_is(map, "paused", "1"))
        return changes || !json_object_get(line->options, "paused") ? "it stays paused" : NULL;
    if (json_object_get(line->options, "paused"))
        return "it is not paused: \"paused\" counts only when a schedule is added";
    return changes && field_is(map, "state", "leased") ? "the run that is under way goes on" : NULL;
}

/* Whether plan_removal's definition waits for the delivery to end. */
static bool is_pruned(const json_t *map)
{
    int64_t until_ms;
    int64_t long_ago_ms;

    return options_read_time(options_get(map, REPLACEMENT_PREFIX "until").data, &until_ms) &&
           options_read_time(LONG_AGO, &long_ago_ms) && until_ms == long_ago_ms;
}

static void judge_present(struct step *step, const struct planner *planner,
                          const struct declaration *line, json_t *wanted, const delayq_reply *job)
{
    const struct fields *fields = &planner->declarations->context.job_options;
    g_autoptr(json_t) map = options_of_reply(job);
    g_autoptr(json_t) options = options_of_job(map, fields);
    g_autoptr(json_t) present = options_normalise_job(options, fields);

    if (!options_are_periodic(present) && !json_object_get(map, "ended")) {
        declarations_refuse(planner->declarations, line->number,
                            "a job that is not periodic has this id; cancel it, or take another");
        return;
    }
    if (is_pruned(map)) {
        step->action = ACTION_ADD;
        step->after = json_incref(wanted);
        step->note = "it was to be removed after the run that is under way, and now stays";
    } else {
        compare(step, wanted, present, wanted);
        compare(step, present, present, wanted);
        step->note = note_on(step, line, map);
    }
    if (step->action != ACTION_NONE)
        add_words(step, WORDS("REPLACE"));
}

static void plan_schedule(struct plan *plan, const struct planner *planner,
                          const struct declaration *line, const delayq_batch *batch, size_t *index)
{
    const struct fields *fields = &planner->declarations->context.job_options;
    g_autoptr(json_t) wanted = options_normalise_job(line->options, fields);
    size_t at = (*index)++;

    resolve_times(wanted, line, batch, index);
    if (is_refused(planner, line, batch, at))
        return;

    struct step *step = add_step(plan, "ENQUEUE", line->number, line->name);

    step->is_job = true;
    add_bytes(step, options_get(line->options, "payload"));
    add_options(step, line->options, fields);
    if (delayq_batch_status(batch, at) == DELAYQ_NONE)
        judge_new(step, planner, line, wanted);
    else
        judge_present(step, planner, line, wanted, delayq_batch_reply(batch, at));
}

static delayq_status plan_schedules(struct plan *plan, const struct planner *planner,
                                    const struct declared_queue *queue, size_t first)
{
    struct declaration **lines = (struct declaration **)queue->schedules->pdata + first;
    size_t count = MIN(PAGE, queue->schedules->len - first);
    delayq_batch *batch = delayq_batch_new(planner->client);
    size_t index = 0;

    for (size_t i = 0; i < count; i++)
        ask_about(batch, queue->name, lines[i]);

    delayq_status status = delayq_batch_run(batch);

    for (size_t i = 0; !status && i < count; i++)
        plan_schedule(plan, planner, lines[i], batch, &index);
    delayq_batch_free(batch);
    return status;
}

delayq_status plan_make(struct plan *plan, const struct planner *planner,
                        const struct declared_queue *queue)
{
    delayq_status status = DELAYQ_OK;

    *plan = (struct plan){.queue = queue->name,
                          .steps = g_ptr_array_new_with_free_func(free_step),
                          .unnamed = json_object()};
    for (size_t first = 0; !status && first < queue->settings->len; first += PAGE)
        status = plan_settings(plan, planner, queue, first);
    status = status ? status : plan_removals(plan, planner, queue);

    /* A queue's name that is bad is reported with each of its lines. */
    if (status == DELAYQ_E_INVALID && queue->settings->len + queue->schedules->len > 0)
        status = DELAYQ_OK;
    for (size_t first = 0; !status && first < queue->schedules->len; first += PAGE)
        status = plan_schedules(plan, planner, queue, first);
    return status;
}

void plan_fini(struct plan *plan)
{
    g_ptr_array_unref(plan->steps);
    json_decref(plan->unnamed);
}

delayq_status planner_init(struct planner *planner, delayq_client *client,
                           struct declarations *declarations, bool prunes)
{
    g_autoptr(delayq_reply) reply = NULL;
    const delayq_reply *stat;
    delayq_status status = queue_defaults_fetch(client, &reply, &stat);
    g_autoptr(json_t) map = options_of_reply(stat);

    *planner = (struct planner){client, declarations, prunes, 0,
                                settings_in(map, false, &declarations->context.queue_settings)};
    return status ? status : server_time(client, &planner->now_ms);
}

void planner_fini(struct planner *planner)
{
    json_decref(planner->defaults);
}
