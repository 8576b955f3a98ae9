#include "worker/task.h"

#include "input/times.h"
#include "output/format.h"
#include "worker/error_text.h"
#include "worker/log.h"

#include <inttypes.h>

#define IN_SHELL(line) ((char *[]){"/bin/sh", "-c", "--", (char *)(line), NULL})

enum {
    ON_FAILURE_TIMEOUT_MS = 60000,
    USUAL_PAUSE_MS = 60000
};

static char **with_attempt(char **environment, int64_t number, int64_t due_ms)
{
    g_autofree char *attempt = g_strdup_printf("%" PRId64, number);
    g_autofree char *due = g_strdup_printf("%" PRId64, due_ms);

    environment = g_environ_setenv(environment, "DELAYQ_ATTEMPT", attempt, true);
    return g_environ_setenv(environment, "DELAYQ_DUE", due, true);
}

static char **environment_for(const delayq_delivery *delivery, const delayq_reply *job)
{
    static const char *const from_map[][2] = {{"DELAYQ_GROUP", "group"},
                                              {"DELAYQ_PARENT_QUEUE", "parent-queue"},
                                              {"DELAYQ_PARENT_ID", "parent-id"},
                                              {"DELAYQ_PROGRESS", "progress"}};
    char **environment = g_get_environ();

    environment =
        g_environ_setenv(environment, "DELAYQ_QUEUE", delayq_delivery_queue(delivery).data, true);
    environment =
        g_environ_setenv(environment, "DELAYQ_ID", delayq_delivery_id(delivery).data, true);
    for (size_t i = 0; i < G_N_ELEMENTS(from_map); i++) {
        const char *value = delayq_reply_text(delayq_reply_field(job, from_map[i][1])).data;

        environment = g_environ_setenv(environment, from_map[i][0], value ? value : "", true);
    }
    return with_attempt(environment, delayq_delivery_attempt(delivery),
                        delayq_delivery_due_ms(delivery));
}

static void report(const delayq_run *run, const char *what, const char *cause)
{
    const delayq_delivery *delivery = delayq_run_delivery(run);
    g_autofree char *queue = format_text(delayq_delivery_queue(delivery), SIZE_MAX);
    g_autofree char *id = format_text(delayq_delivery_id(delivery), SIZE_MAX);
    g_autofree char *shown = format_text(delayq_str(cause), SIZE_MAX);

    log_line("queue %s, job %s, attempt %" PRId64 ": %s%s%s", queue, id,
             delayq_delivery_attempt(delivery), what, cause ? ": " : "", shown);
}

static void report_end(const delayq_run *run, const struct child_end *end, int64_t took_ms)
{
    g_autofree char *took = format_duration(MAX(took_ms, 1), true);
    const char *outcome = end->was_cancelled ? "stopped" : end->failure ? "failed" : "done";
    g_autofree char *what = g_strconcat(outcome, " after ", took, NULL);
    bool drops_output = !end->failure && end->output->len > RESULT_MAX_BYTES;

    report(run, what,
           drops_output ? "its output is over 8 MiB, and is not kept as its result" : end->failure);
}

/* NULL for a command of the worker's own, whose output may be for a program to read. */
static char *label_for(const struct task *task, const delayq_run *run)
{
    g_autofree char *id = format_name(delayq_delivery_id(delayq_run_delivery(run)));

    return task->command ? NULL : g_strdup_printf("[%s] ", id);
}

static struct child_end run_job(const struct task *task, delayq_run *run, char **environment)
{
    delayq_bytes payload = delayq_delivery_payload(delayq_run_delivery(run));
    g_autofree char *label = label_for(task, run);

    if (delayq_run_is_cancelled(run)) {
        struct child_end end = child_end_of(g_strdup(CANCELLED_CAUSE));

        end.was_cancelled = true;
        return end;
    }
    if (task->command)
        return child_run(
            &(struct child_plan){task->command, environment, payload, task->timeout_ms, NULL}, run);

    /* What stands before the zero may be another command than the whole. */
    if (strlen(payload.data) < payload.size)
        return child_end_of(g_strdup("the payload has a zero byte, so it is no shell command"));
    return child_run(&(struct child_plan){IN_SHELL(payload.data), environment, delayq_str(""),
                                          task->timeout_ms, label},
                     run);
}

static void run_on_failure(const struct task *task, delayq_run *run, char **environment,
                           GString *error)
{
    g_string_append_c(error, '\n');

    g_autofree char *label = label_for(task, run);
    struct child_plan plan = {IN_SHELL(task->on_failure), environment,
                              delayq_buf(error->str, error->len), ON_FAILURE_TIMEOUT_MS, label};
    struct child_end end = child_run(&plan, run);

    if (end.failure)
        report(run, "--on-failure failed", end.failure);
    child_end_fini(&end);
}

/* The job's history, cut to the delivery before this one. NULL if the server does not tell it. */
static delayq_reply *fetch_last_delivery(const struct task *task, const delayq_run *run)
{
    static GMutex client_lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client_lock);
    const delayq_delivery *delivery = delayq_run_delivery(run);
    delayq_reply *entries = NULL;

    if (delayq_history(task->client, delayq_delivery_queue(delivery), delayq_delivery_id(delivery),
                       1, &entries))
        report(run, "--on-failure may miss a lapse", delayq_error(task->client));
    return entries;
}

/* A worker that has died tells nobody, so the next to get the job does it. */
static void tell_of_lapse(const struct task *task, delayq_run *run, const delayq_reply *job)
{
    g_autoptr(delayq_reply) entries = fetch_last_delivery(task, run);
    const delayq_reply *entry = delayq_reply_item(entries, 0);

    if (g_strcmp0(delayq_reply_text(delayq_reply_field(entry, "outcome")).data, "lapsed") != 0)
        return;

    g_autofree char *taken = format_date(delayq_reply_number(delayq_reply_field(entry, "taken")));
    g_autoptr(GString) error = g_string_new("");
    g_auto(GStrv) environment = environment_for(delayq_run_delivery(run), job);

    environment =
        with_attempt(environment, delayq_reply_number(delayq_reply_field(entry, "attempt")),
                     delayq_reply_number(delayq_reply_field(entry, "due")));
    g_string_printf(error, "lease expired: the worker that took it on %s never answered", taken);
    run_on_failure(task, run, environment, error);
}

/* By the last line of output: a duration, or seconds as in HTTP's Retry-After. */
static int64_t pause_asked_ms(const GString *output)
{
    g_autofree char *text = g_strchomp(g_strdup(output->str));
    char *line = g_strchug(strrchr(text, '\n') ? strrchr(text, '\n') : text);
    guint64 seconds;
    int64_t ms;

    if (g_ascii_string_to_unsigned(line, 10, 0, INT32_MAX, &seconds, NULL))
        return MAX((int64_t)seconds, 1) * 1000;
    return times_read_duration(line, &ms) ? ms : USUAL_PAUSE_MS;
}

static int snooze_with_group(delayq_run *run, struct child_end *end)
{
    int64_t pause_ms = pause_asked_ms(end->output);
    g_autofree char *length = format_duration(pause_ms, false);
    g_autofree char *what = g_strconcat("snoozed, with its group paused for ", length, NULL);

    report(run, what, end->failure);
    delayq_run_set_snooze(run, true);
    delayq_run_set_group_pause(run, pause_ms);
    child_end_fini(end);
    return 1;
}

static int run_with_map(const struct task *task, delayq_run *run, const delayq_reply *job)
{
    g_auto(GStrv) environment = environment_for(delayq_run_delivery(run), job);
    int64_t start_us = g_get_monotonic_time();
    struct child_end end = run_job(task, run, environment);
    bool failed = end.failure != NULL;

    if (task->pause_status && end.exit_status == task->pause_status)
        return snooze_with_group(run, &end);
    report_end(run, &end, (g_get_monotonic_time() - start_us) / 1000);
    if (failed) {
        g_autoptr(GString) error = error_text_for_server(&end, !task->command);

        delayq_run_set_error(run, delayq_buf(error->str, error->len));
    } else if (end.output->len <= RESULT_MAX_BYTES) {
        delayq_run_set_result(run, delayq_buf(end.output->str, end.output->len));
    }
    /* Before the answer is sent, so that a failure which the server has counted has been told of.
     */
    if (failed && task->on_failure && !end.was_cancelled) {
        g_autoptr(GString) error = error_text(&end, !task->command);

        run_on_failure(task, run, environment, error);
    }
    child_end_fini(&end);
    return failed;
}

/* A command never runs with a wrong group, parent or progress. An outage costs the job no attempt.
 */
int task_run(delayq_run *run, void *context)
{
    const struct task *task = context;
    g_autoptr(delayq_reply) job = NULL;
    delayq_status status = delayq_run_job(run, &job);

    /* A lapse leaves an error, so a job without one needs no look at its history. */
    if (task->on_failure && delayq_reply_text(delayq_reply_field(job, "error")).data)
        tell_of_lapse(task, run, job);
    if (status == DELAYQ_OK)
        return run_with_map(task, run, job);

    const char *cause = status == DELAYQ_NONE ? "not run, as the job was cancelled"
                                              : "not run, as the server did not tell its group";

    report(run, cause, NULL);
    delayq_run_set_snooze(run, status == DELAYQ_E_CONNECTION || status == DELAYQ_E_AUTH);
    delayq_run_set_error(run, delayq_str(cause));
    return 1;
}
