/* ls, show and queues. */
#include "human.h"
#include "json.h"

#include <inttypes.h>

enum {
    CELL_CHARACTERS = 40,
    SHOWN_CHARACTERS = 4096,
    PAGE_JOBS = 1000
};

/* Rows for a table, or the items of a JSON array. */
struct listing {
    const char *const *columns;
    GPtrArray *cells;
    json_t *items; /* NULL for a table */
    int64_t rows;
};

static struct listing listing_of(const struct invocation *invocation, const char *const *columns)
{
    struct listing listing = {columns, g_ptr_array_new_with_free_func(g_free),
                              invocation->json ? json_array() : NULL, 0};

    for (; *columns; columns++)
        g_ptr_array_add(listing.cells, g_ascii_strup(*columns, -1));
    return listing;
}

static char *schedule_of(const delayq_reply *job)
{
    g_autofree char *every = human_field(job, "every", 0);
    g_autofree char *cron = human_field(job, "cron", CELL_CHARACTERS);
    const char *zone = delayq_reply_text(delayq_reply_field(job, "tz")).data;

    zone = zone || !delayq_reply_field(job, "cron") ? zone : "UTC";
    return delayq_reply_field(job, "every") ? g_strconcat("every ", every, NULL)
                                            : g_strjoin(" ", cron, zone, NULL);
}

/* The server keeps the latest error until the next, even if an attempt has succeeded since. */
static bool has_recovered(const delayq_reply *job)
{
    const char *now = delayq_reply_text(delayq_reply_field(job, "state")).data;
    const delayq_reply *success = delayq_reply_field(job, "last-success");
    bool done = g_strcmp0(now, "done") == 0;
    int64_t failed_attempts =
        delayq_reply_number(delayq_reply_field(job, "attempt")) - (g_strcmp0(now, "leased") == 0);

    if (!delayq_reply_field(job, "runs"))
        return done;
    return success && (done || failed_attempts <= 0) &&
           delayq_reply_number(success) >=
               delayq_reply_number(delayq_reply_field(job, "last-failure"));
}

/* For a job that waits for a retry, the time of that is what a reader wants under DUE. */
static char *cell_of(const delayq_reply *map, const char *column)
{
    if (strcmp(column, "schedule") == 0)
        return schedule_of(map);
    if (strcmp(column, "error") == 0 &&
        g_strcmp0(delayq_reply_text(delayq_reply_field(map, "why")).data, "zone-missing") == 0)
        return g_strdup("the server lacks its time zone");
    if (strcmp(column, "error") == 0 && has_recovered(map))
        return g_strdup("-");
    if (strcmp(column, "due") == 0 && delayq_reply_number(delayq_reply_field(map, "remaining")) > 0)
        column = "ready-at";
    return human_field(map, column, CELL_CHARACTERS);
}

/* `name` is the first column's value, which is never cut, as other commands need it. */
static void listing_add(struct listing *listing, delayq_bytes name, const delayq_reply *map)
{
    listing->rows++;
    if (listing->items) {
        json_t *item = json_object();

        json_put_bytes(item, listing->columns[0], name);
        json_array_append_new(listing->items, json_put_map(item, map, true));
        return;
    }
    g_ptr_array_add(listing->cells, human_text(name, SIZE_MAX));
    for (const char *const *column = listing->columns + 1; *column; column++)
        g_ptr_array_add(listing->cells, cell_of(map, *column));
}

static enum exit_code listing_finish(struct listing *listing, const struct invocation *invocation,
                                     delayq_status status, const char *nothing)
{
    if (!status && listing->items)
        json_write_line(json_incref(listing->items), stdout);
    else if (!status && listing->rows > 0)
        human_print_table(listing->cells, g_strv_length((char **)listing->columns));
    else if (!status)
        complain(EXIT_OK, "%s", nothing);
    json_decref(listing->items);
    g_ptr_array_unref(listing->cells);
    return status ? complain_of(invocation->client, status) : EXIT_OK;
}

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
    struct listing listing = listing_of(invocation, columns);
    delayq_status status = state ? DELAYQ_OK : list_state(&listing, invocation, "leased", seen);

    if (!status && !state)
        status = delayq_peek_many(invocation->client, delayq_str(invocation->operands[0]),
                                  (size_t)limit, true, &upcoming);
    add_jobs(&listing, upcoming, seen);
    if (!status)
        status = list_state(&listing, invocation, state, seen);

    bool cut = listing.rows == limit;
    enum exit_code code = listing_finish(&listing, invocation, status, "no jobs");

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

static enum exit_code run_show(const struct invocation *invocation)
{
    g_autoptr(delayq_reply) job = NULL;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    delayq_status status = delayq_job(invocation->client, delayq_str(invocation->operands[0]),
                                      delayq_str(invocation->operands[1]), &job);

    if (status == DELAYQ_NONE)
        return complain(EXIT_NOTHING, "there is no such job in that queue");
    if (status)
        return complain_of(invocation->client, status);
    if (invocation->json) {
        json_write_line(json_put_map(json_object(), job, true), stdout);
        return EXIT_OK;
    }
    for (size_t i = 0; i < delayq_reply_count(job); i += 2) {
        delayq_bytes name = delayq_reply_text(delayq_reply_item(job, i));

        if (!name.data || !delayq_reply_item(job, i + 1))
            continue;
        g_ptr_array_add(cells, strcmp(name.data, "error") == 0 && has_recovered(job)
                                   ? g_strdup("earlier error")
                                   : human_text(name, CELL_CHARACTERS));
        g_ptr_array_add(cells, human_field(job, name.data, SHOWN_CHARACTERS));
    }
    human_print_table(cells, 2);
    return EXIT_OK;
}

const struct subcommand show_command = {.name = "show",
                                        .operands = "QUEUE ID",
                                        .summary = "Show all about one job",
                                        .least = 2,
                                        .most = 2,
                                        .has_json = true,
                                        .run = run_show};

static enum exit_code run_queues(const struct invocation *invocation)
{
    static const char *const columns[] = {"queue",   "delayed", "ready", "leased",   "dead",
                                          "waiters", "paused",  "lag",   "next-due", NULL};
    g_autoptr(delayq_reply) names = NULL;
    struct listing listing = listing_of(invocation, columns);
    delayq_status status =
        delayq_queues(invocation->client, delayq_str(invocation->operands[0]), &names);

    for (size_t i = 0; !status && i < delayq_reply_count(names); i++) {
        delayq_bytes name = delayq_reply_text(delayq_reply_item(names, i));
        g_autoptr(delayq_reply) stat = NULL;

        status = delayq_queue_stat(invocation->client, name, &stat);
        listing_add(&listing, name, stat);
    }
    return listing_finish(&listing, invocation, status, "no queues");
}

const struct subcommand queues_command = {.name = "queues",
                                          .operands = "[PATTERN]",
                                          .summary = "List the queues, with their counts",
                                          .most = 1,
                                          .has_json = true,
                                          .run = run_queues};
