/* export: queues and jobs as JSON Lines, each queue's jobs in the order in which they came. */
#include "base/json.h"
#include "input/names.h"
#include "output/progress.h"
#include "output/settings_lines.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PAGE_JOBS "1000"

static char *group;
static gboolean old_format;

static const GOptionEntry export_options[] = {
    GROUP_OPTION(&group),
    FLAG_OPTION("old-format", &old_format, "For release 1.0: leave out \"open\" and \"last-slot\""),
    {0},
};

/* Where a job's line is in the temporary file. */
struct place {
    int64_t sequence;
    off_t offset;
    bool goes_first; /* an ordered group's open run, so that no job overtakes it during an import */
};

/* JOBS lists jobs in no order, and those with one due time are taken in the order of import. */
struct spool {
    FILE *file;
    GArray *places;
    bool is_ordered;
    bool has_sequences; /* a server of release 1.0 has none, and the time of creation stands in */
};

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a;
    const struct place *right = b;

    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

/* An earlier release refuses a field that it does not know, even one that says nothing. */
static void drop_needless_fields(json_t *line)
{
    bool shows_a_delivery =
        json_integer_value(json_object_get(line, "attempt")) > 0 && !json_object_get(line, "ended");

    for (const char *const *name = WORDS("open", "paused", "passes-pause", "extra-runs"); *name;
         name++) {
        if (json_integer_value(json_object_get(line, *name)) == 0)
            json_object_del(line, *name);
    }
    if (old_format || shows_a_delivery)
        json_object_del(line, "open");
    if (old_format)
        json_object_del(line, "last-slot");
    json_object_del(line, "sequence");
}

static void spool_job(struct spool *spool, const delayq_reply *job)
{
    struct place place = {
        delayq_reply_number(delayq_reply_field(job, spool->has_sequences ? "sequence" : "created")),
        ftello(spool->file),
        spool->is_ordered && delayq_reply_number(delayq_reply_field(job, "open"))};
    json_t *line = json_put_map(json_object(), job, false);

    drop_needless_fields(line);
    json_write_line(line, spool->file);
    g_array_append_val(spool->places, place);
}

/* A job that came on two pages is written once, if sequences show it. Returns how many were. */
static int64_t write_part(struct spool *spool, bool first)
{
    const struct place *places = (struct place *)(void *)spool->places->data;
    g_autofree char *line = NULL;
    size_t capacity = 0;
    int64_t count = 0;

    for (size_t i = 0; i < spool->places->len && !ferror(stdout); i++) {
        if (places[i].goes_first != first ||
            (spool->has_sequences && i > 0 && places[i].sequence == places[i - 1].sequence))
            continue;
        if (fseeko(spool->file, places[i].offset, SEEK_SET) != 0 ||
            getline(&line, &capacity, spool->file) < 0)
            break;
        count += fputs(line, stdout) >= 0;
    }
    return count;
}

static int64_t write_in_order(struct spool *spool)
{
    g_array_sort(spool->places, compare_places);

    int64_t count = write_part(spool, true);

    return count + write_part(spool, false);
}

static delayq_status spool_queue(struct spool *spool, delayq_client *client, delayq_bytes queue,
                                 int64_t before)
{
    g_autofree char *cursor = g_strdup("0");
    delayq_status status;

    g_array_set_size(spool->places, 0);
    fseeko(spool->file, 0, SEEK_SET);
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
            spool_job(spool, delayq_reply_item(jobs, i));
        progress_show("exporting", before + spool->places->len);
    } while (g_strcmp0(cursor, "0") != 0 && !ferror(spool->file));
    return status;
}

static FILE *open_temporary_file(void)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp(NULL, &path, NULL);

    if (descriptor < 0)
        return NULL;
    unlink(path);
    return fdopen(descriptor, "w+");
}

static enum exit_code complain_of_spool(void)
{
    return complain(EXIT_REFUSED, "cannot sort the jobs in %s: %s; TMPDIR chooses another place",
                    g_get_tmp_dir(), g_strerror(errno));
}

static enum exit_code export_queue(struct spool *spool, const struct settings *settings,
                                   delayq_client *client, delayq_bytes queue, int64_t *count)
{
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status = delayq_queue_stat(client, queue, &stat);
    const char *ordered = delayq_reply_text(delayq_reply_field(stat, "ordered")).data;

    spool->is_ordered = ordered && strcmp(ordered, "no") != 0;

    /* Settings come before the jobs, since KEEP and ORDERED decide whether an ended job stays. */
    if (status || (status = settings_write(settings, client, queue, stat, delayq_str(group))) ||
        (status = spool_queue(spool, client, queue, *count)))
        return complain_of(client, status);
    if (fflush(spool->file) == 0 && !ferror(spool->file))
        *count += write_in_order(spool);
    if (ferror(spool->file))
        return complain_of_spool();
    return ferror(stdout) ? EXIT_REFUSED : EXIT_OK;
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
    int64_t count = 0;

    if (status)
        return complain_of(invocation->client, status);

    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    struct spool spool = {
        .file = open_temporary_file(), .places = places, .has_sequences = has_sequences};
    enum exit_code code = EXIT_OK;

    if (!spool.file)
        return complain_of_spool();
    for (size_t i = 0; !code && i < queues; i++) {
        delayq_bytes queue = names ? delayq_reply_text(delayq_reply_item(names, i))
                                   : delayq_str(invocation->operands[i]);

        if (!names || !lacks_group(invocation->client, queue))
            code = export_queue(&spool, settings, invocation->client, queue, &count);
    }
    fclose(spool.file);
    progress_end();
    if (code)
        return code;
    if (fflush(stdout) != 0 || ferror(stdout))
        return EXIT_REFUSED;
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
        "moment, so stop producers and workers for an exact copy.",
    .most = INT_MAX,
    .options = export_options,
    .run = run_export};
