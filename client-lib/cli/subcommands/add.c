/* add: enqueues one job. */
#include "base/json.h"

#include "output/format.h"
#include "output/schedule_hints.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <unistd.h>

#define PAYLOAD_MAX_BYTES ((size_t)512 * 1024 * 1024)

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

static enum exit_code run_add(const struct invocation *invocation)
{
    g_autoptr(GString) payload = g_string_new(invocation->operands[1]);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(delayq_reply) id = NULL;
    const char *cron = server_options_text(invocation->server_options, "cron");
    g_autofree char *warning = cron ? schedule_warning(cron) : NULL;

    if (!server_options_append(invocation->server_options, options))
        return EXIT_REFUSED;
    if (warning)
        complain(EXIT_OK, "warning: %s", warning);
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
        "  delayq add reports --id daily --cron '0 8 * * *' --tz Europe/Berlin\n"
        "  delayq add bills --id ann --every 1mo --calendar --at 2027-01-31 --tz Asia/Tokyo\n"
        "  delayq add hooks hi --backoff 1m,5m,30m --spread 10s --history 20 --paused\n"
        "A taken id changes nothing without --replace. --cron is in UTC unless --tz is given.\n\n"
        "A PAYLOAD of - is read from standard input. Without one, it is empty.\n"
        "A DURATION is like 90s, 1h30m, 5min, '5 minutes' or PT5M. A TIME is like\n"
        "2027-03-01T09:00Z, '2027-03-01 9:00', 2027-03-01 or Unix milliseconds. Without an\n"
        "offset or --tz, it is local. On a terminal, a schedule's next three runs are shown.",
    .least = 1,
    .most = 2,
    .has_json = true,
    .options_from = "ENQUEUE",
    .run = run_add};
