/* history: lists a job's last deliveries. */
#include "output/listing.h"
#include "subcommands/subcommand.h"

static int limit = 100;

static const GOptionEntry history_options[] = {
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit, "Only the newest N", "N"}, {0}};

static enum exit_code run_history(const struct invocation *invocation)
{
    static const char *const columns[] = {"outcome", "taken", "took", "attempt",
                                          "worker",  "text",  NULL};

    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    g_autoptr(delayq_reply) entries = NULL;
    delayq_status status =
        delayq_history(invocation->client, delayq_str(invocation->operands[0]),
                       delayq_str(invocation->operands[1]), (size_t)limit, &entries);

    if (status == DELAYQ_E_NOJOB)
        return complain(EXIT_NOTHING, "there is no such job in that queue; one that is done stays "
                                      "only as long as its --keep");

    struct listing listing = listing_of(invocation->json, columns);

    for (size_t i = 0; i < delayq_reply_count(entries); i++) {
        const delayq_reply *entry = delayq_reply_item(entries, i);

        listing_add(&listing, delayq_reply_text(delayq_reply_field(entry, "outcome")), entry);
    }
    return listing_finish(&listing, invocation->client, status, "no attempts in its history");
}

const struct subcommand history_command = {
    .name = "history",
    .operands = "QUEUE ID",
    .summary = "List a job's last attempts, newest first",
    .details = "TEXT is the result or the error, cut short; --json has its first 1 KiB. A job\n"
               "remembers 10 deliveries, unless it or its queue has another --history.",
    .least = 2,
    .most = 2,
    .has_json = true,
    .options = history_options,
    .run = run_history};
