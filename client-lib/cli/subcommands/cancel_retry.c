/* cancel and retry: one request for each id. */
#include "base/json.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

/* Applies a change to each id, and says how many it reached. */
static enum exit_code call_for_each_id(const struct invocation *invocation,
                                       delayq_status (*change)(delayq_client *, delayq_bytes,
                                                               delayq_bytes),
                                       const char *lacking, int64_t *changed)
{
    enum exit_code code = EXIT_OK;

    for (int i = 1; i < invocation->count; i++) {
        delayq_bytes id = delayq_str(invocation->operands[i]);
        delayq_status status = change(invocation->client, delayq_str(invocation->operands[0]), id);
        g_autofree char *shown = format_text(id, SIZE_MAX);

        if (status < DELAYQ_OK)
            return complain_of(invocation->client, status);
        if (status == DELAYQ_NONE)
            code = complain(EXIT_NOTHING, "there is no %s '%s' in that queue", lacking, shown);
        *changed += status == DELAYQ_OK;
    }
    return code;
}

static enum exit_code print_count(const struct invocation *invocation, const char *verb,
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
    enum exit_code code = call_for_each_id(invocation, delayq_cancel, "job", &count);

    return print_count(invocation, "cancelled", count, code);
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

    enum exit_code code = call_for_each_id(invocation, delayq_retry, "dead job", &count);
    delayq_status status = retry_all ? delayq_retry_all(invocation->client,
                                                        delayq_str(invocation->operands[0]), &count)
                                     : DELAYQ_OK;

    return status ? complain_of(invocation->client, status)
                  : print_count(invocation, "retried", count, code);
}

const struct subcommand retry_command = {.name = "retry",
                                         .operands = "QUEUE [ID...]",
                                         .summary = "Make dead jobs due now, with fresh attempts",
                                         .least = 1,
                                         .most = INT_MAX,
                                         .has_json = true,
                                         .options = retry_options,
                                         .run = run_retry};
