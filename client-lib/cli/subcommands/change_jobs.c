/* cancel, retry, skip-failed and purge: each changes jobs, and says how many. */
#include "base/json.h"
#include "input/names.h"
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

        if (status < DELAYQ_OK && status != DELAYQ_E_NOJOB)
            return complain_of(invocation->client, status);
        if (status != DELAYQ_OK)
            code = complain(EXIT_NOTHING, "there is no %s '%s' in that queue",
                            status == DELAYQ_NONE ? lacking : "job", shown);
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

static gboolean with_children;
static const GOptionEntry cancel_options[] = {
    FLAG_OPTION("children", &with_children, "Also remove their children, on every level"), {0}};

static enum exit_code run_cancel(const struct invocation *invocation)
{
    int64_t count = 0;
    enum exit_code code = call_for_each_id(
        invocation, with_children ? delayq_cancel_with_children : delayq_cancel, "job", &count);

    if (!with_children || invocation->json || count == 0)
        return print_count(invocation, "cancelled", count, code);
    printf("cancelled %" PRId64 " job%s children\n", count,
           count == 1 ? " with its" : "s with their");
    return code;
}

const struct subcommand cancel_command = {.name = "cancel",
                                          .operands = "QUEUE ID...",
                                          .summary = "Remove jobs, whatever their state",
                                          .least = 2,
                                          .most = INT_MAX,
                                          .has_json = true,
                                          .options = cancel_options,
                                          .run = run_cancel};

static char *group;
static gboolean retry_all;
static const GOptionEntry retry_options[] = {
    FLAG_OPTION("all", &retry_all, "All of the queue's dead jobs"),
    FLAG_OPTION("children", &with_children,
                "Not these jobs, but the dead ones on every level below"),
    GROUP_OPTION(&group),
    {0}};

static delayq_status retry_dead_jobs(delayq_client *client, delayq_bytes queue, int64_t *count)
{
    return group ? delayq_group_retry_all(client, queue, delayq_str(group), count)
                 : delayq_retry_all(client, queue, count);
}

/* Applies a change to the children of each id. One that reaches none is told of. */
static enum exit_code change_children(const struct invocation *invocation,
                                      delayq_status (*change)(delayq_client *, delayq_bytes,
                                                              delayq_bytes, int64_t *),
                                      const char *verb, const char *wanted)
{
    enum exit_code code = EXIT_OK;
    int64_t total = 0;

    for (int i = 1; i < invocation->count; i++) {
        delayq_bytes id = delayq_str(invocation->operands[i]);
        g_autofree char *shown = format_text(id, SIZE_MAX);
        int64_t count;
        delayq_status status =
            change(invocation->client, delayq_str(invocation->operands[0]), id, &count);

        if (status < DELAYQ_OK && status != DELAYQ_E_NOJOB)
            return complain_of(invocation->client, status);
        if (count == 0)
            code =
                complain(EXIT_NOTHING, "there is no job '%s' with %s in that queue", shown, wanted);
        total += count;
    }
    return print_count(invocation, verb, total, code);
}

static void note_parents(const struct invocation *invocation)
{
    for (int i = 1; i < invocation->count; i++) {
        delayq_bytes id = delayq_str(invocation->operands[i]);
        g_autofree char *shown = format_text(id, SIZE_MAX);
        g_autoptr(delayq_reply) job = NULL;

        /* Without an answer, there is only less to tell. */
        delayq_job(invocation->client, delayq_str(invocation->operands[0]), id, &job);
        if (delayq_reply_number(delayq_reply_field(job, "children")) > 0)
            complain(EXIT_OK, "note: '%s' is a parent; --children retries the dead jobs below it",
                     shown);
    }
}

static enum exit_code run_retry(const struct invocation *invocation)
{
    int64_t count = 0;

    if (retry_all == (invocation->count > 1))
        return complain(EXIT_USAGE, "retry takes either ids or --all");
    if (group && !retry_all)
        return complain(EXIT_USAGE, "--group needs --all");
    if (with_children && retry_all)
        return complain(EXIT_USAGE, "--children needs ids, and not --all");
    if (with_children)
        return change_children(invocation, delayq_retry_children, "retried", "dead descendants");

    enum exit_code code = group ? names_check(invocation->client, invocation->operands[0], group)
                                : call_for_each_id(invocation, delayq_retry, "dead job", &count);
    delayq_status status =
        retry_all && !code
            ? retry_dead_jobs(invocation->client, delayq_str(invocation->operands[0]), &count)
            : DELAYQ_OK;

    if (code == EXIT_NOTHING)
        note_parents(invocation);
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

static enum exit_code run_skip_failed(const struct invocation *invocation)
{
    return change_children(invocation, delayq_skip_failed, "skipped", "failed children");
}

const struct subcommand skip_failed_command = {
    .name = "skip-failed",
    .operands = "QUEUE ID...",
    .summary = "Let parents go on without their failed children",
    .details = "These are the children that are dead, have expired, were removed before they were\n"
               "done, or are missing from an import. One that fails later holds the parent again.",
    .least = 2,
    .most = INT_MAX,
    .has_json = true,
    .run = run_skip_failed};

static const GOptionEntry purge_options[] = {GROUP_OPTION(&group), {0}};

static enum exit_code run_purge(const struct invocation *invocation)
{
    delayq_bytes queue = delayq_str(invocation->operands[0]);
    const char *state = invocation->operands[1];
    enum exit_code code = names_check(invocation->client, invocation->operands[0], group);
    int64_t count;

    if (code)
        return code;

    delayq_status status =
        group ? delayq_group_purge(invocation->client, queue, delayq_str(group), state, &count)
              : delayq_purge(invocation->client, queue, state, &count);

    return status ? complain_of(invocation->client, status)
                  : print_count(invocation, "purged", count, EXIT_OK);
}

const struct subcommand purge_command = {
    .name = "purge",
    .operands = "QUEUE STATE|all",
    .summary = "Remove a queue's or a group's jobs that are in a state, or all",
    .details =
        "A STATE is delayed, ready, leased, dead, done or expired. Settings and pauses stay.",
    .least = 2,
    .most = 2,
    .has_json = true,
    .options = purge_options,
    .run = run_purge};
