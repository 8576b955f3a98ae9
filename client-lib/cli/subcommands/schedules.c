/* schedules: lists periodic jobs, each with its next run and its last. */
#include "output/format.h"
#include "output/listing.h"
#include "subcommands/subcommand.h"

#define PAGE_JOBS "500"

enum {
    PAYLOAD_CHARACTERS = 60
};

static int limit = 1000;

static const GOptionEntry schedules_options[] = {
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit, "At most this many (default: 1000)", "N"}, {0}};

static delayq_bytes id_of(const delayq_reply *job)
{
    return delayq_reply_text(delayq_reply_field(job, "id"));
}

static char *next_run_of(const delayq_reply *job)
{
    const char *state = delayq_reply_text(delayq_reply_field(job, "state")).data;
    const char *why = delayq_reply_text(delayq_reply_field(job, "why")).data;
    g_autofree char *end = format_field(job, "paused-until", 0);

    if (g_strcmp0(why, "job-paused") == 0)
        return delayq_reply_field(job, "paused-until") ? g_strconcat("paused until ", end, NULL)
                                                       : g_strdup("paused");
    if (g_strcmp0(why, "zone-missing") == 0)
        return g_strdup("the server lacks its time zone");
    if (g_strcmp0(state, "leased") == 0)
        return g_strdup(delayq_reply_field(job, "next-state") ? "running its last" : "running");
    if (g_strcmp0(state, "ready") == 0 && why)
        return g_strconcat("ready: ", why, NULL);
    return format_field(job, delayq_reply_field(job, "ready-at") ? "ready-at" : "state",
                        CELL_CHARACTERS);
}

/* A job without a history still knows when its last run ended, and how. */
static void set_last_run(struct listing *listing, const delayq_reply *job,
                         const delayq_reply *entry)
{
    bool failed = delayq_reply_number(delayq_reply_field(job, "last-failure")) >
                  delayq_reply_number(delayq_reply_field(job, "last-success"));

    if (entry) {
        listing_set_cell(listing, "last", format_field(entry, "ended", 0));
        listing_set_cell(listing, "outcome", format_field(entry, "outcome", CELL_CHARACTERS));
        listing_set_cell(listing, "took", format_run_length(entry));
    } else if (failed || delayq_reply_field(job, "last-success")) {
        listing_set_cell(listing, "last",
                         format_field(job, failed ? "last-failure" : "last-success", 0));
        listing_set_cell(listing, "outcome", g_strdup(failed ? "failed" : "done"));
    }
}

/* A pause of the queue or the group is told after the time, which it does not change. */
static char *next_cell(const delayq_reply *job, bool queue_paused, bool group_paused)
{
    g_autofree char *next = next_run_of(job);
    const char *why = delayq_reply_text(delayq_reply_field(job, "why")).data;

    if (!queue_paused && !group_paused)
        return g_steal_pointer(&next);
    return g_strdup_printf("%s; %s paused",
                           why && g_strv_contains(WORDS("paused", "group-paused"), why) ? "ready"
                                                                                        : next,
                           queue_paused ? "queue" : "group");
}

static bool is_paused(const delayq_batch *batch, size_t index)
{
    return delayq_reply_number(delayq_reply_field(delayq_batch_reply(batch, index), "paused"));
}

/* The batch has the queue's map first, and the job's history and its group's map from `index`. */
static void add_schedule(struct listing *listing, delayq_bytes queue, const delayq_reply *job,
                         const delayq_batch *batch, size_t index)
{
    const delayq_reply *entry = delayq_reply_item(delayq_batch_reply(batch, index), 0);
    bool queue_paused = is_paused(batch, 0);
    bool group_paused = is_paused(batch, index + 1);

    listing_add(listing, queue, job);
    if (listing->items) {
        json_object_update_new(
            json_array_get(listing->items, (size_t)listing->rows - 1),
            json_pack("{so si si}", "last-run",
                      entry ? json_put_map(json_object(), entry, true) : json_null(),
                      "queue-paused", queue_paused, "group-paused", group_paused));
        return;
    }
    listing_set_cell(listing, "id", format_name(id_of(job)));
    listing_set_cell(listing, "next", next_cell(job, queue_paused, group_paused));
    listing_set_cell(listing, "payload", format_field(job, "payload", PAYLOAD_CHARACTERS));
    set_last_run(listing, job, entry);
}

/* A refusal of HISTORY, as for a job that has gone meanwhile, reads as no entry. */
static delayq_status add_page(struct listing *listing, delayq_client *client, delayq_bytes queue,
                              const delayq_reply *jobs, size_t count)
{
    delayq_batch *batch = delayq_batch_new(client);

    delayq_batch_command(batch, 2, (delayq_bytes[]){delayq_str("QSTAT"), queue});
    for (size_t i = 0; i < count; i++) {
        const delayq_reply *job = delayq_reply_item(jobs, i);
        delayq_bytes group = delayq_reply_text(delayq_reply_field(job, "group"));

        delayq_batch_command(batch, 5,
                             (delayq_bytes[]){delayq_str("HISTORY"), queue, id_of(job),
                                              delayq_str("COUNT"), delayq_str("1")});
        delayq_batch_command(batch, 4,
                             (delayq_bytes[]){delayq_str("QSTAT"), queue, delayq_str("GROUP"),
                                              group.data ? group : delayq_str("")});
    }

    delayq_status status = delayq_batch_run(batch);

    for (size_t i = 0; i < count; i++)
        add_schedule(listing, queue, delayq_reply_item(jobs, i), batch, 1 + 2 * i);
    delayq_batch_free(batch);
    return status;
}

/* Sets `cut` if the queue has a schedule past the limit. */
static delayq_status add_queue(struct listing *listing, delayq_client *client, delayq_bytes queue,
                               bool *cut)
{
    g_autoptr(delayq_reply) page = NULL;
    delayq_bytes after = delayq_str(NULL);
    delayq_status status = DELAYQ_OK;

    while (!status && !*cut) {
        delayq_bytes words[] = {delayq_str("SCHEDULES"), queue,
                                delayq_str("COUNT"),     delayq_str(PAGE_JOBS),
                                delayq_str("AFTER"),     after};
        g_autoptr(delayq_reply) before = g_steal_pointer(&page);

        status = delayq_command(client, G_N_ELEMENTS(words) - (before ? 0 : 2), words, &page);

        size_t count = delayq_reply_count(page);
        size_t room = (size_t)(limit - listing->rows);

        if (status || count == 0)
            break;
        *cut = count > room;
        after = id_of(delayq_reply_item(page, count - 1));
        status = add_page(listing, client, queue, page, MIN(count, room));
    }
    return status;
}

static enum exit_code run_schedules(const struct invocation *invocation)
{
    static const char *const columns[] = {"queue", "id",      "schedule", "next",
                                          "last",  "outcome", "took",     "missed",
                                          "error", "payload", NULL};

    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    g_autoptr(delayq_reply) names = NULL;
    delayq_status status =
        invocation->count ? DELAYQ_OK : delayq_queues(invocation->client, delayq_str(NULL), &names);
    size_t queues = invocation->count ? (size_t)invocation->count : delayq_reply_count(names);
    struct listing listing = listing_of(invocation->json, columns);
    bool cut = false;

    for (size_t i = 0; !status && i < queues; i++)
        status = add_queue(&listing, invocation->client,
                           names ? delayq_reply_text(delayq_reply_item(names, i))
                                 : delayq_str(invocation->operands[i]),
                           &cut);

    enum exit_code code = listing_finish(&listing, invocation->client, status, "no schedules");

    if (cut && !code && fflush(stdout) == 0)
        complain(EXIT_OK, "stopped at %d schedules; --limit shows more", limit);
    return code;
}

const struct subcommand schedules_command = {
    .name = "schedules",
    .operands = "[QUEUE...]",
    .summary = "List periodic jobs, with their next run and how the last went",
    .details = "Without a QUEUE, those of all. --json gives each job's map, with the newest entry\n"
               "of its history as \"last-run\", and with \"queue-paused\" and \"group-paused\".",
    .most = INT_MAX,
    .has_json = true,
    .options = schedules_options,
    .run = run_schedules};
