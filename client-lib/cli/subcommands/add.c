/* add: enqueues one job, or one for each line of its input. */
#include "base/json.h"
#include "input/text_file.h"
#include "output/format.h"
#include "output/schedule_hints.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PAYLOAD_MAX_BYTES ((size_t)512 * 1024 * 1024)

enum {
    BATCH_LINES = 1000,
    BATCH_BYTES = 4 * 1024 * 1024
};

static gboolean by_lines;

static const GOptionEntry add_options[] = {
    FLAG_OPTION("lines", &by_lines, "Add a job for each line of standard input that is not empty"),
    {0}};

static bool read_input(GString *payload)
{
    char piece[65536];

    for (size_t size;
         payload->len <= PAYLOAD_MAX_BYTES && (size = fread(piece, 1, sizeof piece, stdin)) > 0;)
        g_string_append_len(payload, piece, (gssize)size);
    errno = ferror(stdin) ? errno : EFBIG;
    return !ferror(stdin) && payload->len <= PAYLOAD_MAX_BYTES;
}

/* Prints a reply as text, or under this name in JSON. */
static void print_reply(const struct invocation *invocation, const char *name,
                        const delayq_reply *value)
{
    g_autofree char *text = format_text(delayq_reply_text(value), SIZE_MAX);
    json_t *object = json_object();

    json_put_reply(object, name, value);
    if (invocation->json) {
        json_write_line(object, stdout);
        return;
    }
    json_decref(object);
    puts(text);
}

static enum exit_code complain_of_add(const delayq_client *client, delayq_status status)
{
    if (status == DELAYQ_E_NOJOB)
        return complain(EXIT_NOTHING, "%s; --parent takes its id, and --parent-queue its queue",
                        delayq_error(client) + strlen("NOJOB "));
    if (status == DELAYQ_E_DEAD)
        return complain(
            EXIT_NOTHING,
            "a dead job has the id; 'delayq retry' runs it again, and --replace defines it anew");
    if (status == DELAYQ_NONE)
        return complain(EXIT_NOTHING,
                        "the id is taken, and nothing changed; --replace defines the job anew");
    return complain_of(client, status);
}

static delayq_status enqueue(const struct invocation *invocation, const GString *payload,
                             const GPtrArray *options, delayq_reply **id)
{
    delayq_bytes words[] = {delayq_str("ENQUEUE"), delayq_str(invocation->operands[0]),
                            delayq_buf(payload->str, payload->len)};

    return server_options_send(invocation->client, G_N_ELEMENTS(words), words, options, id);
}

/* Lines that are on their way to the server together. */
struct lines {
    delayq_batch *batch;
    int64_t numbers[BATCH_LINES];
    size_t count;
    size_t bytes;
};

static void read_lines(struct lines *lines, struct text_file *file, const char *queue,
                       const GPtrArray *options)
{
    delayq_bytes *words = g_new(delayq_bytes, 3 + options->len);

    words[0] = delayq_str("ENQUEUE");
    words[1] = delayq_str(queue);
    for (size_t i = 0; i < options->len; i++)
        words[3 + i] = delayq_str(options->pdata[i]);
    while (lines->count < BATCH_LINES && lines->bytes < BATCH_BYTES && text_file_next(file)) {
        if (file->size == 0)
            continue;
        words[2] = delayq_buf(file->line, file->size);
        delayq_batch_command(lines->batch, 3 + options->len, words);
        lines->numbers[lines->count++] = file->number;
        lines->bytes += file->size;
    }
    g_free(words);
}

/* Prints the id of each job that was added, and names the lines that were not. */
static enum exit_code send_lines(const struct invocation *invocation, const struct lines *lines)
{
    delayq_status status = delayq_batch_run(lines->batch);
    g_autoptr(GString) lacking = g_string_new("");

    for (size_t i = 0; i < lines->count; i++) {
        delayq_status own = delayq_batch_status(lines->batch, i);

        if (own == DELAYQ_OK) {
            print_reply(invocation, "id", delayq_batch_reply(lines->batch, i));
            continue;
        }
        status = status ? status : own;
        if (i == 0 || delayq_batch_status(lines->batch, i - 1) == DELAYQ_OK)
            g_string_append_printf(lacking, "%s%" PRId64, lacking->len ? ", " : "",
                                   lines->numbers[i]);
        else if (i + 1 == lines->count || delayq_batch_status(lines->batch, i + 1) == DELAYQ_OK)
            g_string_append_printf(lacking, "-%" PRId64, lines->numbers[i]);
    }
    if (!status)
        return EXIT_OK;
    return complain(complain_of_add(invocation->client, status),
                    "%s: line %s, and any after %" PRId64,
                    status == DELAYQ_E_UNKNOWN ? "perhaps not added" : "not added", lacking->str,
                    lines->numbers[lines->count - 1]);
}

static enum exit_code add_lines(const struct invocation *invocation, const GPtrArray *options)
{
    struct text_file file;
    enum exit_code code = EXIT_OK;

    if (server_options_text(invocation->server_options, "id") ||
        (invocation->operands[1] && strcmp(invocation->operands[1], "-") != 0))
        return complain(EXIT_USAGE, "--lines takes no PAYLOAD and no --id; 'delayq import' can "
                                    "give each job an id");
    if (text_file_open(&file, NULL))
        return EXIT_REFUSED;
    for (bool more = true; more && !code;) {
        struct lines lines = {.batch = delayq_batch_new(invocation->client)};

        read_lines(&lines, &file, invocation->operands[0], options);
        more = lines.count > 0;
        code = more ? send_lines(invocation, &lines) : EXIT_OK;
        delayq_batch_free(lines.batch);
    }
    return text_file_close(&file) ? EXIT_REFUSED : code;
}

static enum exit_code run_add(const struct invocation *invocation)
{
    g_autoptr(GString) payload = g_string_new(invocation->operands[1]);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(delayq_reply) id = NULL;
    const char *cron = server_options_text(invocation->server_options, "cron");
    g_autofree char *warning = cron ? schedule_warning(cron) : NULL;

    server_options_imply_zone(invocation->server_options, cron);
    if (!server_options_append(invocation->server_options, invocation->operands[0], options))
        return EXIT_REFUSED;
    if (warning)
        complain(EXIT_OK, "warning: %s", warning);
    if (by_lines)
        return add_lines(invocation, options);
    if (strcmp(payload->str, "-") == 0 && !read_input(g_string_truncate(payload, 0)))
        return complain(EXIT_REFUSED, "cannot read the payload: %s", strerror(errno));

    delayq_status status = enqueue(invocation, payload, options, &id);

    if (status)
        return complain_of_add(invocation->client, status);
    print_reply(invocation, "id", id);
    if ((cron || server_options_text(invocation->server_options, "every")) && isatty(STDERR_FILENO))
        schedule_show_runs(invocation->client, delayq_str(invocation->operands[0]),
                           delayq_reply_text(id));
    return EXIT_OK;
}

const struct subcommand add_command = {
    .name = "add",
    .operands = "QUEUE [PAYLOAD]",
    .summary = "Add a job, and print its id",
    .details =
        "Each option of the server's ENQUEUE is a flag, listed above if the server is reached:\n"
        "  delayq add mail hi --delay 90s --priority 5 --attempts 3\n"
        "  delayq add mail hi --id welcome --replace --at 2027-03-01T09:00Z\n"
        "  delayq add reports --id hourly --every 1h --times 24\n"
        "  delayq add reports --id daily --cron '0 8 * * *' --tz Europe/Berlin --attempts 3\n"
        "  delayq add bills --id ann --every 1mo --calendar --at 2027-01-31 --tz Asia/Tokyo\n"
        "  delayq add hooks hi --backoff 1m,5m,30m --spread 10s --history 20 --paused\n"
        "  ls | delayq add resize --lines --parent album-7 --parent-queue albums --optional\n"
        "A parent is in QUEUE unless --parent-queue is given. Add it --paused, and resume it\n"
        "after its last child, or it may run before that.\n"
        "A taken id changes nothing without --replace. --cron is in UTC unless --tz is given.\n\n"
        "A PAYLOAD of - is read from standard input. Without one, it is empty.\n"
        "A DURATION is like 90s, 1h30m, 5min, '5 minutes' or PT5M. A TIME is like\n"
        "2027-03-01T09:00Z, '2027-03-01 9:00', 2027-03-01 or Unix milliseconds. Without an\n"
        "offset or --tz, it is local. On a terminal, a schedule's next three runs are shown.",
    .least = 1,
    .most = 2,
    .has_json = true,
    .options = add_options,
    .options_from = "ENQUEUE",
    .run = run_add};
