/* ls: lists a queue's jobs. */
#include "output/listing.h"
#include "subcommands/subcommand.h"

enum {
    PAGE_JOBS = 1000
};

static char *state;
static char *group;
static int limit = 100;
static bool cut; /* a job past the limit has been seen */

static const GOptionEntry ls_options[] = {
    TEXT_OPTION("state", &state, "Only delayed, ready, leased, dead, done or expired jobs",
                "STATE"),
    GROUP_OPTION(&group),
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit, "At most this many (default: 100)", "N"},
    {0},
};

/* A job can change state between two requests, or come twice in a scan. */
static void add_jobs(struct listing *listing, const delayq_reply *jobs, GHashTable *seen)
{
    for (size_t i = 0; i < delayq_reply_count(jobs) && !cut; i++) {
        const delayq_reply *job = delayq_reply_item(jobs, i);
        delayq_bytes id = delayq_reply_text(delayq_reply_field(job, "id"));

        if (!g_hash_table_add(seen, g_bytes_new(id.data, id.size)))
            continue;
        cut = listing->rows == limit;
        if (!cut)
            listing_add(listing, id, job);
    }
}

static delayq_status list_state(struct listing *listing, const struct invocation *invocation,
                                const char *wanted, GHashTable *seen)
{
    delayq_bytes queue = delayq_str(invocation->operands[0]);
    size_t count = (size_t)MIN(limit, PAGE_JOBS);
    delayq_status status = DELAYQ_OK;

    for (uint64_t cursor = 0, pages = 0; !status && !cut && (cursor || pages == 0); pages++) {
        g_autoptr(delayq_reply) jobs = NULL;

        status = group
                     ? delayq_group_jobs(invocation->client, queue, delayq_str(group), wanted,
                                         count, true, &cursor, &jobs)
                     : delayq_jobs(invocation->client, queue, wanted, count, true, &cursor, &jobs);
        add_jobs(listing, jobs, seen);
    }
    return status;
}

static delayq_status list_upcoming(struct listing *listing, const struct invocation *invocation,
                                   GHashTable *seen)
{
    delayq_bytes queue = delayq_str(invocation->operands[0]);
    g_autoptr(delayq_reply) jobs = NULL;
    delayq_status status =
        group ? delayq_group_peek_many(invocation->client, queue, delayq_str(group), (size_t)limit,
                                       true, &jobs)
              : delayq_peek_many(invocation->client, queue, (size_t)limit, true, &jobs);

    add_jobs(listing, jobs, seen);
    return status;
}

/* A table has a column for the group only if its rows can differ in that. */
static delayq_status choose_columns(const struct invocation *invocation,
                                    const char *const **columns)
{
    static const char *const plain[] = {"id",     "state",   "due",   "attempt", "schedule",
                                        "parent", "payload", "error", NULL};
    static const char *const grouped[] = {"id",       "state",  "group",   "due",   "attempt",
                                          "schedule", "parent", "payload", "error", NULL};
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status =
        group || invocation->json
            ? DELAYQ_OK
            : delayq_queue_stat(invocation->client, delayq_str(invocation->operands[0]), &stat);

    *columns = delayq_reply_number(delayq_reply_field(stat, "groups")) > 0 ? grouped : plain;
    return status;
}

static enum exit_code run_ls(const struct invocation *invocation)
{
    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    const char *const *columns;
    delayq_status status = choose_columns(invocation, &columns);
    struct listing listing = listing_of(invocation->json, columns);

    if (!status && !state)
        status = list_state(&listing, invocation, "leased", seen);
    if (!status && !state)
        status = list_upcoming(&listing, invocation, seen);
    if (!status)
        status = list_state(&listing, invocation, state, seen);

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
