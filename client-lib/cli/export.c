/* export: queues and jobs as JSON Lines, a page at a time. */
#include "human.h"
#include "json.h"

#include <inttypes.h>

enum {
    PAGE_JOBS = 1000
};

/* QSTAT shows the values in force, so one that equals the default is left out. */
static const struct {
    const char *name;
    int64_t standard;
    const char *unit;
} settings[] = {{"lease", 30000, "ms"}, {"attempts", 25, ""}, {"backoff", 1000, "ms"},
                {"keep", 0, "ms"},      {"maxlen", 0, ""},    {"concurrency", 0, ""},
                {"keepdead", -1, "ms"}, {"rate", -1, ""},     {"paused", 0, ""}};

static json_t *settings_of(const delayq_reply *stat)
{
    json_t *object = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const delayq_reply *value = delayq_reply_field(stat, settings[i].name);
        int64_t number = delayq_reply_number(value);
        g_autofree char *text = human_duration(number, false);

        if (!value || number == settings[i].standard)
            continue;
        if (settings[i].unit[0] || number < 0)
            json_put_bytes(object, settings[i].name, delayq_str(number < 0 ? "unlimited" : text));
        else
            json_put_reply(object, settings[i].name, value);
    }
    return object;
}

/* They come before the jobs, since KEEP decides whether a finished job stays. */
static delayq_status export_settings(delayq_client *client, delayq_bytes queue)
{
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status = delayq_queue_stat(client, queue, &stat);
    g_autoptr(json_t) values = settings_of(stat);

    if (json_object_size(values) > 0) {
        json_t *line = json_object();

        json_put_bytes(line, "queue", queue);
        json_object_set(line, "settings", values);
        json_write_line(line, stdout);
    }
    return status;
}

static delayq_status export_queue(delayq_client *client, delayq_bytes queue, int64_t *count)
{
    delayq_status status = export_settings(client, queue);

    for (uint64_t cursor = 0, pages = 0; !status && !ferror(stdout) && (cursor || pages == 0);
         pages++) {
        g_autoptr(delayq_reply) jobs = NULL;

        status = delayq_jobs(client, queue, NULL, PAGE_JOBS, true, &cursor, &jobs);
        for (size_t i = 0; i < delayq_reply_count(jobs); i++, ++*count)
            json_write_line(json_put_map(json_object(), delayq_reply_item(jobs, i), false), stdout);
        human_show_progress("exporting", *count);
    }
    return status;
}

static enum exit_code run_export(const struct invocation *invocation)
{
    g_autoptr(delayq_reply) names = NULL;
    delayq_status status =
        invocation->count ? DELAYQ_OK : delayq_queues(invocation->client, delayq_str(NULL), &names);
    size_t queues = invocation->count ? (size_t)invocation->count : delayq_reply_count(names);
    int64_t count = 0;

    for (size_t i = 0; !status && i < queues; i++)
        status = export_queue(invocation->client,
                              names ? delayq_reply_text(delayq_reply_item(names, i))
                                    : delayq_str(invocation->operands[i]),
                              &count);
    human_end_progress();
    if (status)
        return complain_of(invocation->client, status);
    if (fflush(stdout) != 0 || ferror(stdout))
        return EXIT_REFUSED;
    return complain(invocation->count > 0 && count == 0 ? EXIT_NOTHING : EXIT_OK,
                    "exported %" PRId64 " job%s", count, count == 1 ? "" : "s");
}

const struct subcommand export_command = {
    .name = "export",
    .operands = "[QUEUE...]",
    .summary = "Write jobs and queue settings as JSON Lines",
    .details =
        "Without a QUEUE, all of them. A job that changes meanwhile is written as it was at some\n"
        "moment, so stop producers and workers for an exact copy.",
    .most = INT_MAX,
    .run = run_export};
