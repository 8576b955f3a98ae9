/* queues: lists the queues, with their counts. */
#include "output/listing.h"
#include "subcommands/subcommand.h"

static enum exit_code run_queues(const struct invocation *invocation)
{
    static const char *const columns[] = {"queue",   "delayed",  "ready",   "leased",
                                          "failing", "dead",     "waiters", "paused",
                                          "lag",     "next-due", NULL};
    g_autoptr(delayq_reply) names = NULL;
    struct listing listing = listing_of(invocation->json, columns);
    delayq_status status =
        delayq_queues(invocation->client, delayq_str(invocation->operands[0]), &names);

    for (size_t i = 0; !status && i < delayq_reply_count(names); i++) {
        delayq_bytes name = delayq_reply_text(delayq_reply_item(names, i));
        g_autoptr(delayq_reply) stat = NULL;

        status = delayq_queue_stat(invocation->client, name, &stat);
        listing_add(&listing, name, stat);
    }
    return listing_finish(&listing, invocation->client, status, "no queues");
}

const struct subcommand queues_command = {.name = "queues",
                                          .operands = "[PATTERN]",
                                          .summary = "List the queues, with their counts",
                                          .most = 1,
                                          .has_json = true,
                                          .run = run_queues};
