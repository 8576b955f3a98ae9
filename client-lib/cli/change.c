/* add, cancel and retry. */
#include "human.h"
#include "json.h"

#include <errno.h>
#include <inttypes.h>

#define PAYLOAD_MAX_BYTES ((size_t)512 * 1024 * 1024)

/* Each is an option of ENQUEUE, whose value the server reads and judges. */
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
static enum exit_code tell(const struct invocation *invocation, const char *name,
                           const delayq_reply *value)
{
    g_autofree char *text = human_text(delayq_reply_text(value), SIZE_MAX);
    json_t *object = json_object();

    json_put_reply(object, name, value);
    if (invocation->json) {
        json_write_line(object, stdout);
        return EXIT_OK;
    }
    json_decref(object);
    puts(text);
    return EXIT_OK;
}

static enum exit_code run_add(const struct invocation *invocation)
{
    g_autoptr(GString) payload = g_string_new(invocation->operands[1]);
    g_autoptr(delayq_reply) id = NULL;
    delayq_bytes words[3 + 2 * G_N_ELEMENTS(add_options)] = {delayq_str("ENQUEUE"),
                                                             delayq_str(invocation->operands[0])};
    size_t count = 3;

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

    if (status == DELAYQ_E_DEAD)
        return complain(
            EXIT_NOTHING,
            "a dead job has the id; 'delayq retry' runs it again, and --replace defines it anew");
    if (status == DELAYQ_NONE)
        return complain(EXIT_NOTHING,
                        "the id is taken, and nothing changed; --replace defines the job anew");
    return status ? complain_of(invocation->client, status) : tell(invocation, "id", id);
}

const struct subcommand add_command = {
    .name = "add",
    .operands = "QUEUE [PAYLOAD]",
    .summary = "Add a job, and print its id",
    .details = "A PAYLOAD of - is read from standard input. Without one, it is empty.",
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
