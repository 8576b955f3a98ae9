/* add, cancel and retry. */
#include "human.h"
#include "json.h"
#include "schedule.h"
#include "times.h"

#include <errno.h>
#include <inttypes.h>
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

/* Prints the one thing that a change has to say. */
static void tell(const struct invocation *invocation, const char *name, const delayq_reply *value)
{
    g_autofree char *text = human_text(delayq_reply_text(value), SIZE_MAX);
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
    g_autofree char *doubt = value_of("cron") ? schedule_doubt(value_of("cron")) : NULL;

    if (!respell_values())
        return EXIT_REFUSED;
    if (doubt)
        complain(EXIT_OK, "warning: %s", doubt);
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
    tell(invocation, "id", id);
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

/* Applies a change to each id, and says how many it reached. */
static enum exit_code change_each(const struct invocation *invocation,
                                  delayq_status (*change)(delayq_client *, delayq_bytes,
                                                          delayq_bytes),
                                  const char *lacking, int64_t *changed)
{
    enum exit_code code = EXIT_OK;

    for (int i = 1; i < invocation->count; i++) {
        delayq_bytes id = delayq_str(invocation->operands[i]);
        delayq_status status = change(invocation->client, delayq_str(invocation->operands[0]), id);
        g_autofree char *shown = human_text(id, SIZE_MAX);

        if (status < DELAYQ_OK)
            return complain_of(invocation->client, status);
        if (status == DELAYQ_NONE)
            code = complain(EXIT_NOTHING, "there is no %s '%s' in that queue", lacking, shown);
        *changed += status == DELAYQ_OK;
    }
    return code;
}

static enum exit_code tell_count(const struct invocation *invocation, const char *verb,
                                 int64_t count, enum exit_code code)
{
    if (invocation->json)
        json_write_line(json_pack("{sI}", verb, (json_int_t)count), stdout);
    else if (count > 0 || code == EXIT_OK)
        printf("%s %" PRId64 " job%s\n", verb, count, count == 1 ? "" : "s");
    return code;
}

static enum exit_code run_cancel(const struct invocation *invocation)
{
    int64_t count = 0;
    enum exit_code code = change_each(invocation, delayq_cancel, "job", &count);

    return tell_count(invocation, "cancelled", count, code);
}

const struct subcommand cancel_command = {.name = "cancel",
                                          .operands = "QUEUE ID...",
                                          .summary = "Remove jobs, whatever their state",
                                          .least = 2,
                                          .most = INT_MAX,
                                          .has_json = true,
                                          .run = run_cancel};

static gboolean retry_all;
static const GOptionEntry retry_options[] = {
    FLAG_OPTION("all", &retry_all, "All of the queue's dead jobs"), {0}};

static enum exit_code run_retry(const struct invocation *invocation)
{
    int64_t count = 0;

    if (retry_all == (invocation->count > 1))
        return complain(EXIT_USAGE, "retry takes either ids or --all");

    enum exit_code code = change_each(invocation, delayq_retry, "dead job", &count);
    delayq_status status = retry_all ? delayq_retry_all(invocation->client,
                                                        delayq_str(invocation->operands[0]), &count)
                                     : DELAYQ_OK;

    return status ? complain_of(invocation->client, status)
                  : tell_count(invocation, "retried", count, code);
}

const struct subcommand retry_command = {.name = "retry",
                                         .operands = "QUEUE [ID...]",
                                         .summary = "Make dead jobs due now, with fresh attempts",
                                         .least = 1,
                                         .most = INT_MAX,
                                         .has_json = true,
                                         .options = retry_options,
                                         .run = run_retry};
