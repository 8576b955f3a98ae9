/* export: queues and jobs as JSON Lines, each queue's jobs in the order in which they came. */
#include "base/json.h"
#include "base/temporary_file.h"
#include "input/names.h"
#include "output/family.h"
#include "output/job_spool.h"
#include "output/progress.h"
#include "output/settings_lines.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

#define PAGE_JOBS "1000"

static char *group;
static gboolean old_format;
static int64_t jobs_in_trees;
static int64_t unreadable_jobs;

static const GOptionEntry export_options[] = {
    GROUP_OPTION(&group),
    FLAG_OPTION("old-format", &old_format, "For release 1.0: leave out \"open\" and \"last-slot\""),
    {0},
};

/* An earlier release refuses a field that it does not know, even one that says nothing. */
static void drop_needless_fields(json_t *line)
{
    bool shows_a_delivery =
        json_integer_value(json_object_get(line, "attempt")) > 0 && !json_object_get(line, "ended");

    for (const char *const *name = WORDS("open", "paused", "passes-pause", "extra-runs", "optional",
                                         "next-optional", "children", "children-done",
                                         "children-failed", "children-removed", "children-missing");
         *name; name++) {
        if (json_integer_value(json_object_get(line, *name)) == 0)
            json_object_del(line, *name);
    }
    if (old_format || shows_a_delivery)
        json_object_del(line, "open");
    if (old_format)
        json_object_del(line, "last-slot");
    json_object_del(line, "sequence");
}

static bool lacks_a_payload(const delayq_reply *job)
{
    return !delayq_reply_field(job, "payload") ||
           (delayq_reply_field(job, "next-due") && !delayq_reply_field(job, "next-payload"));
}

static void spool_job(struct job_spool *spool, const delayq_reply *job, bool is_ordered)
{
    if (lacks_a_payload(job)) {
        unreadable_jobs++;
        return;
    }

    json_t *line = json_put_map(json_object(), job, false);

    drop_needless_fields(line);
    jobs_in_trees += family_size(job) > 0 || delayq_reply_field(job, "parent-id");
    job_spool_add(spool, job, line, is_ordered);
}

static delayq_status spool_queue(struct job_spool *spool, delayq_client *client, delayq_bytes queue,
                                 bool is_ordered)
{
    g_autofree char *cursor = g_strdup("0");
    delayq_status status;

    do {
        delayq_bytes words[] = {delayq_str("JOBS"),         queue,
                                delayq_str("CURSOR"),       delayq_str(cursor),
                                delayq_str("COUNT"),        delayq_str(PAGE_JOBS),
                                delayq_str("WITHSEQUENCE"), delayq_str("GROUP"),
                                delayq_str(group)};
        size_t count = G_N_ELEMENTS(words) - (group ? 0 : spool->has_sequences ? 2 : 3);
        g_autoptr(delayq_reply) page = NULL;

        if ((status = delayq_command(client, count, words, &page)))
            break;

        delayq_bytes next = delayq_reply_text(delayq_reply_item(page, 0));
        const delayq_reply *jobs = delayq_reply_item(page, 1);

        g_free(cursor);
        cursor = g_strndup(next.data, next.size);
        for (size_t i = 0; i < delayq_reply_count(jobs); i++)
            spool_job(spool, delayq_reply_item(jobs, i), is_ordered);
        progress_show("exporting", spool->added);
    } while (g_strcmp0(cursor, "0") != 0 && !ferror(spool->file));
    return status;
}

static enum exit_code check_files(const struct job_spool *spool)
{
    if (ferror(spool->file))
        return temporary_file_complain("sort the jobs");
    return fflush(stdout) != 0 || ferror(stdout) ? EXIT_REFUSED : EXIT_OK;
}

static enum exit_code export_queue(struct job_spool *spool, const struct settings *settings,
                                   delayq_client *client, delayq_bytes queue)
{
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status = delayq_queue_stat(client, queue, &stat);
    const char *ordered = delayq_reply_text(delayq_reply_field(stat, "ordered")).data;
    bool is_ordered = ordered && strcmp(ordered, "no") != 0;

    /* Settings come before the jobs, since KEEP and ORDERED decide whether an ended job stays. */
    if (status || (status = settings_write(settings, client, queue, stat, delayq_str(group))) ||
        (status = spool_queue(spool, client, queue, is_ordered)))
        return complain_of(client, status);
    job_spool_end_queue(spool);
    return check_files(spool);
}

/* After an error it is false, and the export of that queue reports the error. */
static bool lacks_group(delayq_client *client, delayq_bytes queue)
{
    g_autoptr(delayq_reply) map = NULL;

    return group && delayq_group_stat(client, queue, delayq_str(group), &map) == DELAYQ_OK &&
           !map_has_jobs(map) && !map_has_own_settings(map);
}

static enum exit_code export_queues(const struct invocation *invocation,
                                    const struct settings *settings, bool has_sequences)
{
    g_autoptr(delayq_reply) names = NULL;
    delayq_status status =
        invocation->count ? DELAYQ_OK : delayq_queues(invocation->client, delayq_str(NULL), &names);
    size_t queues = invocation->count ? (size_t)invocation->count : delayq_reply_count(names);

    if (status)
        return complain_of(invocation->client, status);

    struct job_spool spool;
    enum exit_code code = EXIT_OK;

    if (!job_spool_init(&spool, has_sequences))
        return temporary_file_complain("sort the jobs");
    for (size_t i = 0; !code && i < queues; i++) {
        delayq_bytes queue = names ? delayq_reply_text(delayq_reply_item(names, i))
                                   : delayq_str(invocation->operands[i]);

        if (!names || !lacks_group(invocation->client, queue))
            code = export_queue(&spool, settings, invocation->client, queue);
    }
    if (!code)
        job_spool_finish(&spool);
    progress_end();
    code = code ? code : check_files(&spool);
    if (!code)
        job_spool_warn_of_cuts(&spool);

    int64_t count = spool.written;

    job_spool_fini(&spool);
    if (code)
        return code;
    if (unreadable_jobs > 0)
        return complain(EXIT_REFUSED,
                        "left out %" PRId64 " of %" PRId64
                        " jobs, whose payloads the server cannot "
                        "read from its disk; restart it, and export again",
                        unreadable_jobs, unreadable_jobs + count);
    if (old_format && jobs_in_trees > 0)
        complain(EXIT_OK,
                 "warning: release 1.0 has no parents and children, and will refuse the lines of "
                 "%" PRId64 " job%s",
                 jobs_in_trees, jobs_in_trees == 1 ? "" : "s");
    return complain((invocation->count > 0 || group) && count == 0 ? EXIT_NOTHING : EXIT_OK,
                    "exported %" PRId64 " job%s", count, count == 1 ? "" : "s");
}

static enum exit_code run_export(const struct invocation *invocation)
{
    struct settings settings = {0};
    struct fields of_jobs;
    delayq_status status = fields_fetch(&of_jobs, invocation->client, "JOBS");

    status = status ? status : settings_fetch(&settings, invocation->client);

    bool has_sequences = fields_kind(&of_jobs, "withsequence") == FIELD_FLAG;
    enum exit_code code = status ? complain_of(invocation->client, status)
                                 : export_queues(invocation, &settings, has_sequences);

    fields_fini(&of_jobs);
    settings_fini(&settings);
    return code;
}

const struct subcommand export_command = {
    .name = "export",
    .operands = "[QUEUE...]",
    .summary = "Write jobs, settings and pauses as JSON Lines",
    .details =
        "Without a QUEUE, all of them. A job that changes meanwhile is written as it was at some\n"
        "moment, so stop producers and workers for an exact copy. Parents come before their\n"
        "children, and a warning tells if the choice of queues or --group parts them.",
    .most = INT_MAX,
    .options = export_options,
    .run = run_export};
