#include "output/listing.h"

#include "output/family.h"
#include "output/format.h"
#include "output/table.h"

struct listing listing_of(bool json, const char *const *columns)
{
    struct listing listing = {columns, g_ptr_array_new_with_free_func(g_free),
                              json ? json_array() : NULL, 0};

    for (; *columns; columns++)
        g_ptr_array_add(listing.cells, g_ascii_strup(*columns, -1));
    return listing;
}

static char *schedule_of(const delayq_reply *job)
{
    bool on_calendar = delayq_reply_field(job, "calendar");
    g_autofree char *every = format_field(job, on_calendar ? "calendar" : "every", CELL_CHARACTERS);
    g_autofree char *cron = format_field(job, "cron", CELL_CHARACTERS);
    const char *zone = delayq_reply_text(delayq_reply_field(job, "tz")).data;

    if (on_calendar)
        return g_strjoin(" ", "every", every, zone, NULL);
    zone = zone || !delayq_reply_field(job, "cron") ? zone : "UTC";
    return delayq_reply_field(job, "every") ? g_strconcat("every ", every, NULL)
                                            : g_strjoin(" ", cron, zone, NULL);
}

static char *state_of_parent(const delayq_reply *job)
{
    const char *why = delayq_reply_text(delayq_reply_field(job, "why")).data;
    g_autofree char *state = format_field(job, "state", CELL_CHARACTERS);
    g_autofree char *counts = family_counts(job);

    return g_strdup_printf("%s (%schildren: %s)", state,
                           family_is_held(job)                 ? "held by "
                           : g_strcmp0(why, "children") == 0   ? "waits for "
                           : g_strcmp0(why, "job-paused") == 0 ? "paused; "
                                                               : "",
                           counts);
}

/* For a job that waits for a retry, the time of that is what a reader wants under DUE. */
static char *cell_of(const delayq_reply *map, const char *column)
{
    if (strcmp(column, "schedule") == 0)
        return schedule_of(map);
    if (strcmp(column, "state") == 0 && family_size(map) > 0)
        return state_of_parent(map);
    if (strcmp(column, "parent") == 0 && delayq_reply_field(map, "parent-id"))
        return family_name(map, "parent-");
    if (strcmp(column, "error") == 0 &&
        g_strcmp0(delayq_reply_text(delayq_reply_field(map, "why")).data, "zone-missing") == 0)
        return g_strdup("the server lacks its time zone");
    if (strcmp(column, "error") == 0 &&
        g_strcmp0(delayq_reply_text(delayq_reply_field(map, "why")).data, "payload-unreadable") ==
            0)
        return g_strdup("the server cannot read its payload");
    if (strcmp(column, "error") == 0 && job_has_recovered(map))
        return g_strdup("-");
    if (strcmp(column, "paused") == 0 && delayq_reply_field(map, "paused-until")) {
        g_autofree char *end = format_field(map, "paused-until", 0);

        return g_strconcat("until ", end, NULL);
    }
    if (strcmp(column, "state") == 0 &&
        g_strcmp0(delayq_reply_text(delayq_reply_field(map, "why")).data, "job-paused") == 0)
        return g_strdup("delayed (paused)");
    if (strcmp(column, "why") == 0 && delayq_reply_number(delayq_reply_field(map, "blocked")))
        return g_strdup("blocked");
    if (strcmp(column, "took") == 0 && delayq_reply_field(map, "outcome"))
        return format_run_length(map);
    if (strcmp(column, "due") == 0 && delayq_reply_number(delayq_reply_field(map, "remaining")) > 0)
        column = "ready-at";
    if (g_strv_contains(WORDS("text", "error"), column) && delayq_reply_field(map, column))
        return format_ends(delayq_reply_text(delayq_reply_field(map, column)),
                           strcmp(column, "text") == 0 ? TEXT_CHARACTERS : CELL_CHARACTERS);
    return format_field(map, column, CELL_CHARACTERS);
}

void listing_add(struct listing *listing, delayq_bytes name, const delayq_reply *map)
{
    listing->rows++;
    if (listing->items) {
        json_t *item = json_object();

        json_put_bytes(item, listing->columns[0], name);
        json_array_append_new(listing->items, json_put_map(item, map, true));
        return;
    }
    g_ptr_array_add(listing->cells, format_name(name));
    for (const char *const *column = listing->columns + 1; *column; column++)
        g_ptr_array_add(listing->cells, cell_of(map, *column));
}

void listing_set_cell(struct listing *listing, const char *column, char *text)
{
    size_t count = g_strv_length((char **)listing->columns);
    char **cell = (char **)listing->cells->pdata + listing->cells->len - count;

    for (const char *const *name = listing->columns; strcmp(*name, column) != 0; name++)
        cell++;
    g_free(*cell);
    *cell = text;
}

/* A column of parents is left out unless some row has one. */
static void print_table(struct listing *listing)
{
    size_t count = g_strv_length((char **)listing->columns);
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    bool has_parents = false;

    for (size_t i = count; i < listing->cells->len; i++)
        has_parents |= strcmp(listing->columns[i % count], "parent") == 0 &&
                       strcmp(listing->cells->pdata[i], "-") != 0;
    for (size_t i = 0; i < listing->cells->len; i++) {
        if (has_parents || strcmp(listing->columns[i % count], "parent") != 0)
            g_ptr_array_add(shown, listing->cells->pdata[i]);
    }
    table_print(shown, count - (shown->len < listing->cells->len));
}

enum exit_code listing_finish(struct listing *listing, const delayq_client *client,
                              delayq_status status, const char *nothing)
{
    if (!status && listing->items)
        json_write_line(json_incref(listing->items), stdout);
    else if (!status && listing->rows > 0)
        print_table(listing);
    else if (!status)
        complain(EXIT_OK, "%s", nothing);
    json_decref(listing->items);
    g_ptr_array_unref(listing->cells);
    return status ? complain_of(client, status) : EXIT_OK;
}
