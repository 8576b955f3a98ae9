/* ls: lists a queue's jobs. */
#include "output/listing.h"
#include "subcommands/subcommand.h"

enum {
    PAGE_JOBS = 1000
};

static char *state;
static int limit = 100;

static const GOptionEntry ls_options[] = {
    TEXT_OPTION("state", &state, "Only delayed, ready, leased, dead, done or expired jobs",
                "STATE"),
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit, "At most this many (default: 100)", "N"},
    {0},
};

/* A job can change state between two requests, or come twice in a scan. */
static void add_jobs(struct listing *listing, const delayq_reply *jobs, GHashTable *seen)
{
    for (size_t i = 0; i < delayq_reply_count(jobs) && listing->rows < limit; i++) {
        const delayq_reply *job = delayq_reply_item(jobs, i);
        delayq_bytes id = delayq_reply_text(delayq_reply_field(job, "id"));

        if (g_hash_table_add(seen, g_bytes_new(id.data, id.size)))
            listing_add(listing, id, job);
    }
}

static delayq_status list_state(struct listing *listing, const struct invocation *invocation,
                                const char *wanted, GHashTable *seen)
{
    delayq_status status = DELAYQ_OK;

    for (uint64_t cursor = 0, pages = 0; !status && listing->rows < limit && (cursor || pages == 0);
         pages++) {
        g_autoptr(delayq_reply) jobs = NULL;

        status = delayq_jobs(invocation->client, delayq_str(invocation->operands[0]), wanted,
                             (size_t)MIN(limit, PAGE_JOBS), true, &cursor, &jobs);
        add_jobs(listing, jobs, seen);
    }
    return status;
}

static enum exit_code run_ls(const struct invocation *invocation)
{
    static const char *const columns[] = {"id",       "state",   "due",   "attempt",
                                          "schedule", "payload", "error", NULL};

    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(delayq_reply) upcoming = NULL;
    struct listing listing = listing_of(invocation->json, columns);
    delayq_status status = state ? DELAYQ_OK : list_state(&listing, invocation, "leased", seen);

    if (!status && !state)
        status = delayq_peek_many(invocation->client, delayq_str(invocation->operands[0]),
                                  (size_t)limit, true, &upcoming);
    add_jobs(&listing, upcoming, seen);
    if (!status)
        status = list_state(&listing, invocation, state, seen);

    bool cut = listing.rows == limit;
    enum exit_code code = listing_finish(&listing, invocation->client, status, "no jobs");

    if (cut && !code && fflush(stdout) == 0)
        complain(EXIT_OK, "stopped at %d jobs; --limit shows more", limit);
    return code;
}

const struct subcommand ls_command = {
    .name = "ls",
    .operands = "QUEUE",
    .summary = "List a queue's jobs: leased, then upcoming, then the rest",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options = ls_options,
    .run = run_ls};
