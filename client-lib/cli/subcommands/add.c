/* add: enqueues one job. */
#include "base/json.h"
#include "input/times.h"
#include "output/format.h"
#include "output/schedule_hints.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <unistd.h>

#define PAYLOAD_MAX_BYTES ((size_t)512 * 1024 * 1024)

/* Each is an option of ENQUEUE, whose value the server judges. */
static char *values[15];
static gboolean flags[3];

static const GOptionEntry add_options[] = {
    TEXT_OPTION("id", &values[0], "The job's id; nothing changes if it is taken", "ID"),
    FLAG_OPTION("replace", &flags[0], "Define the job with this id anew"),
    TEXT_OPTION("delay", &values[1], "Run after this long, such as 90s or 1h30m", "DURATION"),
    TEXT_OPTION("at", &values[2], "Run at this time, such as 2027-03-01T09:00Z", "TIME"),
    TEXT_OPTION("every", &values[3], "Run again with this period; needs --id", "DURATION"),
    TEXT_OPTION("from", &values[4], "What the period counts from", "due|take|ack"),
    TEXT_OPTION("cron", &values[5], "Run on this schedule, in UTC unless --tz is given; needs --id",
                "EXPRESSION"),
    TEXT_OPTION("tz", &values[6], "The zone of --cron and of times without an offset", "ZONE"),
    FLAG_OPTION("catchup", &flags[1], "Run every slot, even those that have passed"),
    TEXT_OPTION("times", &values[7], "End after this many runs", "N"),
    TEXT_OPTION("until", &values[8], "Run no later than this", "TIME"),
    FLAG_OPTION("stoponfail", &flags[2], "End the series if a run fails"),
    TEXT_OPTION("priority", &values[9], "-1000 to 1000, higher first", "N"),
    TEXT_OPTION("attempts", &values[10], "Deliveries that a run may use", "N|unlimited"),
    TEXT_OPTION("backoff", &values[11], "The wait after the first failure", "DURATION"),
    TEXT_OPTION("maxlate", &values[12], "Drop a run that is this late", "DURATION"),
    TEXT_OPTION("keep", &values[13], "Keep the finished job and its result this long", "DURATION"),
    TEXT_OPTION("lease", &values[14], "How long a worker has to answer", "DURATION"),
    {0},
};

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

static const char *value_of(const char *name)
{
    const GOptionEntry *option = add_options;

    while (strcmp(option->long_name, name) != 0)
        option++;
    return *(char **)option->arg_data;
}

/* Puts the times and durations into the server's spelling, or complains of one. */
static bool respell_values(void)
{
    for (const GOptionEntry *option = add_options; option->long_name; option++) {
        if (!times_apply_to(option->long_name) || !value_of(option->long_name))
            continue;

        char **value = option->arg_data;
        g_autofree char *given = *value;
        g_autofree char *problem = NULL;

        *value = times_respell(option->long_name, given, &problem);
        if (problem) {
            complain(EXIT_REFUSED, "--%s %s", option->long_name, problem);
            return false;
        }

        char *local = value_of("tz") ? NULL : times_make_local(option->long_name, *value);

        if (local) {
            complain(EXIT_OK, "warning: --%s has no zone, so it is read as %s; --tz names one",
                     option->long_name, local);
            g_free(*value);
            *value = local;
        }
    }
    return true;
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

static enum exit_code run_add(const struct invocation *invocation)
{
    g_autoptr(GString) payload = g_string_new(invocation->operands[1]);
    g_autoptr(delayq_reply) id = NULL;
    delayq_bytes words[3 + 2 * G_N_ELEMENTS(add_options)] = {delayq_str("ENQUEUE"),
                                                             delayq_str(invocation->operands[0])};
    size_t count = 3;
    g_autofree char *warning = value_of("cron") ? schedule_warning(value_of("cron")) : NULL;

    if (!respell_values())
        return EXIT_REFUSED;
    if (warning)
        complain(EXIT_OK, "warning: %s", warning);
    if (strcmp(payload->str, "-") == 0 && !read_input(g_string_truncate(payload, 0)))
        return complain(EXIT_REFUSED, "cannot read the payload: %s", strerror(errno));
    words[2] = delayq_buf(payload->str, payload->len);
    for (const GOptionEntry *option = add_options; option->long_name; option++) {
        bool is_flag = option->arg == G_OPTION_ARG_NONE;

        if (is_flag ? *(gboolean *)option->arg_data : *(char **)option->arg_data != NULL)
            words[count++] = delayq_str(option->long_name);
        if (!is_flag && *(char **)option->arg_data)
            words[count++] = delayq_str(*(char **)option->arg_data);
    }

    delayq_status status = delayq_command(invocation->client, count, words, &id);

    if (status)
        return complain_of_add(invocation->client, status);
    print_reply(invocation, "id", id);
    if ((value_of("cron") || value_of("every")) && isatty(STDERR_FILENO))
        schedule_show_runs(invocation->client, words[1], delayq_reply_text(id));
    return EXIT_OK;
}

const struct subcommand add_command = {
    .name = "add",
    .operands = "QUEUE [PAYLOAD]",
    .summary = "Add a job, and print its id",
    .details =
        "A PAYLOAD of - is read from standard input. Without one, it is empty.\n"
        "A DURATION is like 90s, 1h30m, 5min, '5 minutes' or PT5M. A TIME is like\n"
        "2027-03-01T09:00Z, '2027-03-01 9:00', 2027-03-01 or Unix milliseconds. Without an\n"
        "offset or --tz, it is local. On a terminal, a schedule's next three runs are shown.",
    .least = 1,
    .most = 2,
    .has_json = true,
    .options = add_options,
    .run = run_add};
