/* apply: makes the server's settings and schedules match a file. */
#include "apply/transactions.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

enum {
    VALUE_CHARACTERS = 60
};

static gboolean prune;
static gboolean dry_run;

static const GOptionEntry apply_options[] = {
    FLAG_OPTION("prune", &prune, "Remove the other schedules of the queues that the file names"),
    FLAG_OPTION("dry-run", &dry_run, "Check the file and print the changes, but make none"),
    {0},
};

static const char *const action_names[] = {"keep", "add", "change", "remove"};

struct report {
    json_t *steps; /* NULL without --json */
    int64_t counts[G_N_ELEMENTS(action_names)];
    int64_t refused;
};

static void append_text(GString *line, const char *before, delayq_bytes text, size_t most)
{
    g_autofree char *plain = format_text(text, most);
    g_autoptr(GString) shown = g_string_new(plain);
    const char *quote = !plain[0] || strpbrk(plain, " ,'") ? "'" : "";

    g_string_replace(shown, "'", "\\'", 0);
    g_string_append_printf(line, "%s%s%s%s", before, quote, shown->str, quote);
}

static void append_value(GString *line, const char *before, delayq_bytes value)
{
    append_text(line, before, value.data ? value : delayq_str("none"), VALUE_CHARACTERS);
}

/* Long values that differ are shown from a little before where they do. */
static void append_change(GString *line, delayq_bytes before, delayq_bytes after)
{
    size_t same = 0;

    while (same < MIN(before.size, after.size) && before.data[same] == after.data[same])
        same++;

    size_t skip = same > VALUE_CHARACTERS / 2 ? same - VALUE_CHARACTERS / 3 : 0;

    if (skip == 0) {
        append_value(line, " ", before);
        append_value(line, " -> ", after);
        return;
    }
    append_value(line, " ...", delayq_buf(before.data + skip, before.size - skip));
    append_value(line, " -> ...", delayq_buf(after.data + skip, after.size - skip));
}

/* `before` is NULL for what is new. */
static void append_options(GString *line, json_t *before, json_t *after)
{
    g_autoptr(json_t) names = json_copy(after);
    const char *separator = ":";

    json_object_update_missing(names, before);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);

        g_string_append_printf(line, "%s %s", separator, name);
        if (before)
            append_change(line, options_get(before, name), options_get(after, name));
        else
            append_value(line, " ", options_get(after, name));
        separator = ",";
    }
}

static GString *describe(const struct plan *plan, const struct step *step)
{
    GString *line = g_string_new(action_names[step->action]);

    append_text(line, " ", bytes_in(plan->queue), SIZE_MAX);
    if (step->name)
        append_text(line, step->is_job ? " " : " group ", bytes_in(step->name), SIZE_MAX);
    return line;
}

static void print_step(const struct plan *plan, const struct step *step)
{
    g_autoptr(GString) line = describe(plan, step);

    if (step->action != ACTION_NONE)
        append_options(line, step->before, step->after);
    if (step->note)
        g_string_append_printf(line, " (%s)", step->note);
    puts(line->str);
}

static void put_options(json_t *object, const char *name, json_t *options)
{
    json_t *values = options ? json_object() : NULL;

    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
        json_put_bytes(values, json_object_iter_key(at),
                       options_get(options, json_object_iter_key(at)));
    json_object_set_new(object, name, values);
}

static json_t *json_of_step(const struct plan *plan, const struct step *step)
{
    json_t *object = json_pack("{ss}", "action", action_names[step->action]);

    json_put_bytes(object, "queue", bytes_in(plan->queue));
    if (step->name)
        json_put_bytes(object, step->is_job ? "id" : "group", bytes_in(step->name));
    if (step->action != ACTION_NONE) {
        put_options(object, "before", step->before);
        put_options(object, "after", step->after);
    }
    if (step->note)
        json_put_bytes(object, "note", delayq_str(step->note));
    return object;
}

static void report_step(const struct plan *plan, const struct step *step, const char *problem,
                        void *context)
{
    struct report *report = context;

    if (problem) {
        g_autoptr(GString) subject = describe(plan, step);

        report->refused++;
        complain(EXIT_REFUSED, "cannot %s: %s", subject->str, problem);
        return;
    }
    report->counts[step->action]++;
    if (step->action == ACTION_NONE && !step->note)
        return;
    if (report->steps)
        json_array_append_new(report->steps, json_of_step(plan, step));
    else
        print_step(plan, step);
}

/* Says what the queue has beyond the file. */
static void warn_of_extras(const struct plan *plan)
{
    g_autofree char *queue = format_text(bytes_in(plan->queue), SIZE_MAX);
    g_autoptr(GString) settings = g_string_new("");

    append_options(settings, NULL, plan->unnamed);
    if (settings->len > 0)
        complain(EXIT_OK,
                 "%s keeps settings that the file lacks%s; the value \"default\" resets one", queue,
                 settings->str);
    if (plan->unpruned > 0)
        complain(EXIT_OK, "%s keeps %" PRId64 " schedule%s that the file lacks; see --prune", queue,
                 plan->unpruned, plan->unpruned == 1 ? "" : "s");
}

static void summarise(const struct report *report)
{
    const int64_t *counts = report->counts;

    if (report->steps)
        json_write_line(json_pack("{sI sI sI sI sb so}", "added", (json_int_t)counts[ACTION_ADD],
                                  "changed", (json_int_t)counts[ACTION_CHANGE], "removed",
                                  (json_int_t)counts[ACTION_REMOVE], "unchanged",
                                  (json_int_t)counts[ACTION_NONE], "dry-run", dry_run, "steps",
                                  report->steps),
                        stdout);
    else
        printf("%" PRId64 " added, %" PRId64 " changed, %" PRId64 " removed, %" PRId64
               " unchanged%s\n",
               counts[ACTION_ADD], counts[ACTION_CHANGE], counts[ACTION_REMOVE],
               counts[ACTION_NONE], dry_run ? "; this was a dry run, and nothing was done" : "");
}

static enum exit_code carry_out(const struct invocation *invocation, const GArray *plans)
{
    struct report report = {.steps = invocation->json ? json_array() : NULL};
    delayq_status status = DELAYQ_OK;

    for (size_t i = 0; !status && i < plans->len; i++) {
        const struct plan *plan = &g_array_index(plans, struct plan, i);

        for (size_t at = 0; dry_run && at < plan->steps->len; at++)
            report_step(plan, plan->steps->pdata[at], NULL, &report);
        if (!dry_run)
            status = transactions_commit(plan, invocation->client, report_step, &report);
        warn_of_extras(plan);
    }
    summarise(&report);
    if (!status && report.refused == 0)
        return EXIT_OK;
    return complain(status ? complain_of(invocation->client, status) : EXIT_REFUSED,
                    "the file is not wholly applied; it is safe to run again");
}

static void clear_plan(void *plan)
{
    plan_fini(plan);
}

static enum exit_code apply(const struct invocation *invocation, struct declarations *declarations)
{
    g_autoptr(GArray) plans = g_array_new(false, false, sizeof(struct plan));
    struct planner planner;
    delayq_status status = planner_init(&planner, invocation->client, declarations, prune);

    g_array_set_clear_func(plans, clear_plan);
    for (size_t i = 0; !status && i < declarations->queues->len; i++) {
        struct plan plan;

        status = plan_make(&plan, &planner, declarations->queues->pdata[i]);
        status = status ? status : transactions_check(&plan, &planner);
        g_array_append_val(plans, plan);
    }
    planner_fini(&planner);
    if (status)
        return complain(complain_of(invocation->client, status), "nothing was changed");
    if (declarations_complain(declarations))
        return EXIT_REFUSED;

    /* It is what a command that failed leaves in a pipe, or in a file that it was to write. */
    if (plans->len == 0)
        return complain(EXIT_REFUSED, "the file is empty; nothing was changed");
    return carry_out(invocation, plans);
}

static enum exit_code run_apply(const struct invocation *invocation)
{
    struct declarations declarations;
    struct text_file file;

    if (text_file_open(&file, invocation->operands[0]))
        return EXIT_REFUSED;

    delayq_status status = declarations_init(&declarations, invocation->client);

    if (!status)
        declarations_read(&declarations, &file);

    enum exit_code code = text_file_close(&file);

    if (!code)
        code = status ? complain_of(invocation->client, status) : apply(invocation, &declarations);
    declarations_fini(&declarations);
    return code;
}

const struct subcommand apply_command = {
    .name = "apply",
    .operands = "FILE",
    .summary = "Make settings and schedules match a file",
    .details =
        "The file has lines as for import, and - is standard input:\n"
        "  {\"queue\":\"reports\",\"settings\":{\"concurrency\":2}}\n"
        "  {\"queue\":\"reports\",\"id\":\"daily\",\"cron\":\"0 8 * * *\",\"payload\":\"sales\"}\n"
        "If any line is bad, or there is none, nothing changes. A schedule keeps its pause and\n"
        "history, a run under way goes on, and a setting that the file does not name stays.",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options = apply_options,
    .run = run_apply};
