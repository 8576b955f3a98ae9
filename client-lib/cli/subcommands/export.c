/* export: queues and jobs as JSON Lines, each queue's jobs in the order in which they came. */
#include "base/json.h"
#include "output/format.h"
#include "output/progress.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PAGE_JOBS "1000"

/* What the server says of queue settings. */
struct settings {
    struct fields fields;
    delayq_reply *defaults; /* the map of a queue that does not exist */
};

static delayq_status settings_fetch(struct settings *settings, delayq_client *client)
{
    g_autofree char *unused_name = g_uuid_string_random();
    delayq_status status = fields_fetch(&settings->fields, client, "QSET");

    return status ? status
                  : delayq_queue_stat(client, delayq_str(unused_name), &settings->defaults);
}

static bool is_same(const delayq_reply *a, const delayq_reply *b)
{
    delayq_bytes left = delayq_reply_text(a);
    delayq_bytes right = delayq_reply_text(b);

    return !a == !b && delayq_reply_number(a) == delayq_reply_number(b) &&
           left.size == right.size &&
           (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

/* In the form that QSET takes. */
static void put_setting(json_t *object, const char *name, enum field_kind kind,
                        const delayq_reply *value)
{
    int64_t number = delayq_reply_number(value);
    g_autofree char *duration = format_duration(number, false);

    if (kind == FIELD_NUMBER && number == DELAYQ_UNLIMITED)
        json_put_bytes(object, name, delayq_str("unlimited"));
    else if (kind == FIELD_DURATION && delayq_reply_is_number(value))
        json_put_bytes(object, name, delayq_str(duration));
    else
        json_put_reply(object, name, value);
}

/* QSTAT shows the values in force, so one that equals the default is left out. */
static json_t *settings_of(const struct settings *settings, const delayq_reply *stat)
{
    json_t *object = json_object();

    for (size_t i = 0; i < delayq_reply_count(stat); i += 2) {
        const char *name = delayq_reply_text(delayq_reply_item(stat, i)).data;
        const delayq_reply *value = delayq_reply_item(stat, i + 1);
        enum field_kind kind = name ? fields_kind(&settings->fields, name) : FIELD_UNKNOWN;

        if (kind != FIELD_UNKNOWN && value &&
            !is_same(value, delayq_reply_field(settings->defaults, name)))
            put_setting(object, name, kind, value);
    }
    if (delayq_reply_number(delayq_reply_field(stat, "paused")))
        json_object_set_new(object, "paused", json_integer(1));
    return object;
}

/* They come before the jobs, since KEEP decides whether a finished job stays. */
static delayq_status export_settings(const struct settings *settings, delayq_client *client,
                                     delayq_bytes queue)
{
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status = delayq_queue_stat(client, queue, &stat);
    g_autoptr(json_t) values = settings_of(settings, stat);

    if (json_object_size(values) > 0) {
        json_t *line = json_object();

        json_put_bytes(line, "queue", queue);
        json_object_set(line, "settings", values);
        json_write_line(line, stdout);
    }
    return status;
}

/* Where a job's line is in the temporary file. */
struct place {
    int64_t sequence;
    off_t offset;
};

/* JOBS lists jobs in no order, and those with one due time are taken in the order of import. */
struct spool {
    FILE *file;
    GArray *places;
};

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a;
    const struct place *right = b;

    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

static void spool_job(struct spool *spool, const delayq_reply *job)
{
    struct place place = {delayq_reply_number(delayq_reply_field(job, "sequence")),
                          ftello(spool->file)};
    json_t *line = json_put_map(json_object(), job, false);

    json_object_del(line, "sequence");
    json_write_line(line, spool->file);
    g_array_append_val(spool->places, place);
}

/* A job that came on two pages is written once. Returns how many were. */
static int64_t write_in_order(struct spool *spool)
{
    const struct place *places = (struct place *)(void *)spool->places->data;
    g_autofree char *line = NULL;
    size_t capacity = 0;
    int64_t count = 0;

    g_array_sort(spool->places, compare_places);
    for (size_t i = 0; i < spool->places->len && !ferror(stdout); i++) {
        if (i > 0 && places[i].sequence == places[i - 1].sequence)
            continue;
        if (fseeko(spool->file, places[i].offset, SEEK_SET) != 0 ||
            getline(&line, &capacity, spool->file) < 0)
            break;
        count += fputs(line, stdout) >= 0;
    }
    return count;
}

static delayq_status spool_queue(struct spool *spool, delayq_client *client, delayq_bytes queue,
                                 int64_t before)
{
    g_autofree char *cursor = g_strdup("0");
    delayq_status status;

    g_array_set_size(spool->places, 0);
    fseeko(spool->file, 0, SEEK_SET);
    do {
        delayq_bytes words[] = {delayq_str("JOBS"),        queue,
                                delayq_str("CURSOR"),      delayq_str(cursor),
                                delayq_str("COUNT"),       delayq_str(PAGE_JOBS),
                                delayq_str("WITHSEQUENCE")};
        g_autoptr(delayq_reply) page = NULL;

        if ((status = delayq_command(client, G_N_ELEMENTS(words), words, &page)))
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
    delayq_status status = export_settings(settings, client, queue);

    if (status || (status = spool_queue(spool, client, queue, *count)))
        return complain_of(client, status);
    if (fflush(spool->file) == 0 && !ferror(spool->file))
        *count += write_in_order(spool);
    if (ferror(spool->file))
        return complain_of_spool();
    return ferror(stdout) ? EXIT_REFUSED : EXIT_OK;
}

static enum exit_code export_queues(const struct invocation *invocation,
                                    const struct settings *settings)
{
    g_autoptr(delayq_reply) names = NULL;
    delayq_status status =
        invocation->count ? DELAYQ_OK : delayq_queues(invocation->client, delayq_str(NULL), &names);
    size_t queues = invocation->count ? (size_t)invocation->count : delayq_reply_count(names);
    int64_t count = 0;

    if (status)
        return complain_of(invocation->client, status);

    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    struct spool spool = {open_temporary_file(), places};
    enum exit_code code = EXIT_OK;

    if (!spool.file)
        return complain_of_spool();
    for (size_t i = 0; !code && i < queues; i++)
        code = export_queue(&spool, settings, invocation->client,
                            names ? delayq_reply_text(delayq_reply_item(names, i))
                                  : delayq_str(invocation->operands[i]),
                            &count);
    fclose(spool.file);
    progress_end();
    if (code)
        return code;
    if (fflush(stdout) != 0 || ferror(stdout))
        return EXIT_REFUSED;
    return complain(invocation->count > 0 && count == 0 ? EXIT_NOTHING : EXIT_OK,
                    "exported %" PRId64 " job%s", count, count == 1 ? "" : "s");
}

static enum exit_code run_export(const struct invocation *invocation)
{
    struct settings settings = {0};
    delayq_status status = settings_fetch(&settings, invocation->client);
    enum exit_code code =
        status ? complain_of(invocation->client, status) : export_queues(invocation, &settings);

    fields_fini(&settings.fields);
    delayq_reply_free(settings.defaults);
    return code;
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
