/* groups: lists the groups of a queue that have the largest backlog. */
#include "input/names.h"
#include "output/listing.h"
#include "subcommands/subcommand.h"

enum {
    PAGE_GROUPS = 1000
};

static char *group;
static gboolean only_held;
static int limit = 100;

static const GOptionEntry groups_options[] = {
    GROUP_OPTION(&group),
    FLAG_OPTION("held", &only_held,
                "Only those that are blocked or paused, or whose ready jobs are held back"),
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit, "At most this many (default: 100)", "N"},
    {0},
};

/* The most urgent comes first. */
enum hold {
    HELD_BY_DEAD_JOB,
    HELD_BY_PAUSE,
    HELD_OTHERWISE,
    NOT_HELD
};

struct rank {
    enum hold hold;
    int64_t backlog;
    GBytes *name;
};

static void rank_fini(void *item)
{
    g_bytes_unref(((struct rank *)item)->name);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct rank *left = a;
    const struct rank *right = b;

    if (left->hold != right->hold)
        return left->hold < right->hold ? -1 : 1;
    if (left->backlog != right->backlog)
        return left->backlog > right->backlog ? -1 : 1;
    return g_bytes_compare(left->name, right->name);
}

static enum hold hold_of(const delayq_reply *map)
{
    const char *why = delayq_reply_text(delayq_reply_field(map, "why")).data;

    if (delayq_reply_number(delayq_reply_field(map, "blocked")))
        return HELD_BY_DEAD_JOB;
    if (delayq_reply_number(delayq_reply_field(map, "paused")))
        return HELD_BY_PAUSE;
    return why && strcmp(why, "no-worker") != 0 ? HELD_OTHERWISE : NOT_HELD;
}

static bool is_wanted(const delayq_reply *map)
{
    return !only_held || hold_of(map) != NOT_HELD;
}

static void add_rank(GArray *ranks, delayq_bytes name, const delayq_reply *map)
{
    enum hold hold = hold_of(map);
    struct rank rank = {only_held || hold == HELD_BY_DEAD_JOB ? hold : NOT_HELD,
                        delayq_reply_number(delayq_reply_field(map, "delayed")) +
                            delayq_reply_number(delayq_reply_field(map, "ready")),
                        g_bytes_new(name.data, name.size)};

    g_array_append_val(ranks, rank);
}

/* One more than the limit is kept, to tell that there are more. */
static void keep_largest(GArray *ranks)
{
    g_array_sort(ranks, compare_ranks);
    g_array_set_size(ranks, MIN(ranks->len, (unsigned)limit + 1));
}

/* The server does not list "" when it is alone, though it may be held like any other. */
static delayq_status rank_unnamed(delayq_client *client, delayq_bytes queue, GArray *ranks)
{
    g_autoptr(delayq_reply) map = NULL;
    delayq_status status = delayq_group_stat(client, queue, delayq_str(""), &map);

    if (is_wanted(map) &&
        (hold_of(map) != NOT_HELD || map_has_own_settings(map) || delayq_reply_field(map, "open")))
        add_rank(ranks, delayq_str(""), map);
    return status;
}

/* Memory goes by the limit, and not by the number of groups. */
static delayq_status rank_groups(delayq_client *client, delayq_bytes queue, GArray *ranks)
{
    uint64_t cursor = 0;
    delayq_status status;

    do {
        g_autoptr(delayq_reply) page = NULL;

        status = delayq_groups(client, queue, PAGE_GROUPS, &cursor, &page);
        for (size_t i = 0; i < delayq_reply_count(page); i++) {
            const delayq_reply *map = delayq_reply_item(page, i);

            if (is_wanted(map))
                add_rank(ranks, delayq_reply_text(delayq_reply_field(map, "group")), map);
        }
        if (ranks->len / 2 > (unsigned)limit)
            keep_largest(ranks);
    } while (!status && cursor);
    keep_largest(ranks);
    return status || ranks->len > 0 ? status : rank_unnamed(client, queue, ranks);
}

static delayq_status list_group(struct listing *listing, const struct invocation *invocation,
                                delayq_bytes name)
{
    g_autoptr(delayq_reply) map = NULL;
    delayq_status status =
        delayq_group_stat(invocation->client, delayq_str(invocation->operands[0]), name, &map);

    if (!status && is_wanted(map))
        listing_add(listing, name, map);
    return status;
}

/* A group can come twice in a scan. */
static delayq_status list_largest(struct listing *listing, const struct invocation *invocation,
                                  bool *cut)
{
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct rank));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_bytes_hash, g_bytes_equal);

    g_array_set_clear_func(ranks, rank_fini);

    delayq_status status =
        rank_groups(invocation->client, delayq_str(invocation->operands[0]), ranks);

    *cut = ranks->len > (unsigned)limit;
    for (size_t i = 0; !status && i < ranks->len && listing->rows < limit; i++) {
        GBytes *name = g_array_index(ranks, struct rank, i).name;
        size_t size;
        const char *data = g_bytes_get_data(name, &size);

        if (g_hash_table_add(seen, name))
            status = list_group(listing, invocation, delayq_buf(data ? data : "", size));
    }
    return status;
}

static enum exit_code run_groups(const struct invocation *invocation)
{
    static const char *const columns[] = {"group", "delayed", "ready", "leased", "dead",
                                          "lag",   "why",     "open",  "paused", NULL};

    if (limit < 1)
        return complain(EXIT_USAGE, "--limit must be above zero");

    enum exit_code code = names_check(invocation->client, invocation->operands[0], group);

    if (code)
        return code;

    struct listing listing = listing_of(invocation->json, columns);
    bool cut = false;
    delayq_status status = group ? list_group(&listing, invocation, delayq_str(group))
                                 : list_largest(&listing, invocation, &cut);

    code = listing_finish(&listing, invocation->client, status,
                          only_held ? "no groups are held" : "no groups");
    if (cut && !code && fflush(stdout) == 0)
        complain(EXIT_OK, "stopped at %d groups; --limit shows more", limit);
    return code;
}

const struct subcommand groups_command = {
    .name = "groups",
    .operands = "QUEUE",
    .summary = "List a queue's groups, largest backlog first, with what holds each",
    .details =
        "The backlog is the delayed and ready jobs. WHY is what the next ready job waits for,\n"
        "and OPEN is the job that an ordered group must finish first. If that job is dead, WHY is\n"
        "'blocked', and the group comes first. With --held, paused groups come next.",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options = groups_options,
    .run = run_groups};
