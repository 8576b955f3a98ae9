/* children: lists a job's children. */
#include "base/job_key.h"
#include "output/format.h"
#include "output/listing.h"
#include "subcommands/subcommand.h"

enum {
    PAGE_JOBS = 1000
};

static char *state;
static int limit = INT_MIN;

static const GOptionEntry children_options[] = {
    TEXT_OPTION("state", &state, "Only those in this state, such as dead or done", "STATE"),
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit,
     "At most this many (default: 100, or all with --json)", "N"},
    {0},
};

static delayq_status list_children(struct listing *listing, const struct invocation *invocation,
                                   const char *wanted, GHashTable *seen)
{
    delayq_status status;
    uint64_t cursor = 0;

    do {
        g_autoptr(delayq_reply) jobs = NULL;

        status = delayq_children(invocation->client, delayq_str(invocation->operands[0]),
                                 delayq_str(invocation->operands[1]), wanted, PAGE_JOBS, true,
                                 &cursor, &jobs);
        for (size_t i = 0; i < delayq_reply_count(jobs) && listing->rows < limit; i++) {
            const delayq_reply *job = delayq_reply_item(jobs, i);

            if (!g_hash_table_add(seen, job_key(job, "")))
                continue;
            listing_add(listing, delayq_reply_text(delayq_reply_field(job, "queue")), job);
            if (!invocation->json)
                listing_set_cell(listing, "id", format_field(job, "id", SIZE_MAX));
        }
    } while (!status && cursor && listing->rows < limit);
    return status;
}

static enum exit_code run_children(const struct invocation *invocation)
{
    static const char *const columns[] = {"queue",   "id",     "state", "optional", "attempt",
                                          "payload", "result", "error", NULL};

    if (limit == INT_MIN)
        limit = invocation->json ? INT_MAX : 100;
    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct listing listing = listing_of(invocation->json, columns);
    const char *const *states =
        state ? WORDS(state) : WORDS("dead", "expired", "leased", "delayed", "ready", "done");
    delayq_status status = DELAYQ_OK;

    for (; !status && *states && listing.rows < limit; states++)
        status = list_children(&listing, invocation, *states, seen);

    bool cut = listing.rows == limit;
    enum exit_code code = listing_finish(&listing, invocation->client, status, "no children");

    if (cut && !code && fflush(stdout) == 0)
        complain(EXIT_OK, "stopped at %d children; --limit shows more", limit);
    return code;
}

const struct subcommand children_command = {
    .name = "children",
    .operands = "QUEUE ID",
    .summary = "List a job's children: failed, then unfinished, then done",
    .least = 2,
    .most = 2,
    .has_json = true,
    .options = children_options,
    .run = run_children};
