/* queues: lists the queues, with their counts. */
#include "output/listing.h"
#include "subcommands/subcommand.h"

static bool uses_groups(const delayq_reply *stat)
{
    return delayq_reply_number(delayq_reply_field(stat, "groups")) > 0 ||
           delayq_reply_number(delayq_reply_field(stat, "groups-held")) > 0;
}

static enum exit_code run_queues(const struct invocation *invocation)
{
    static const char *const columns[] = {"queue",   "delayed",  "ready",   "leased",
                                          "failing", "dead",     "waiters", "paused",
                                          "lag",     "next-due", NULL};
    static const char *const columns_with_groups[] = {
        "queue",  "delayed",     "ready",          "leased",   "failing",
        "dead",   "waiters",     "paused",         "lag",      "oldest",
        "groups", "groups-held", "groups-blocked", "next-due", NULL};
    g_autoptr(delayq_reply) names = NULL;
    g_autoptr(GPtrArray) stats = g_ptr_array_new_with_free_func((GDestroyNotify)delayq_reply_free);
    bool has_groups = false;
    delayq_status status =
        delayq_queues(invocation->client, delayq_str(invocation->operands[0]), &names);

    for (size_t i = 0; !status && i < delayq_reply_count(names); i++) {
        delayq_reply *stat = NULL;

        status = delayq_queue_stat(invocation->client,
                                   delayq_reply_text(delayq_reply_item(names, i)), &stat);
        has_groups = has_groups || uses_groups(stat);
        g_ptr_array_add(stats, stat);
    }

    struct listing listing =
        listing_of(invocation->json, has_groups ? columns_with_groups : columns);

    for (size_t i = 0; i < stats->len; i++)
        listing_add(&listing, delayq_reply_text(delayq_reply_item(names, i)), stats->pdata[i]);
    return listing_finish(&listing, invocation->client, status, "no queues");
}

const struct subcommand queues_command = {
    .name = "queues",
    .operands = "[PATTERN]",
    .summary = "List the queues, with their counts",
    .details =
        "LAG is the wait of the next job. Where groups take turns, OLDEST is the longest wait\n"
        "outside paused groups, and 'delayq groups QUEUE --held' shows those that are held.",
    .most = 1,
    .has_json = true,
    .run = run_queues};
