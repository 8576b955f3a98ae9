#include "cron/zone.h"

#include <glib.h>

/* GLib's rules end with the year 2999. The calendar repeats, so later times borrow earlier ones. */
#define CYCLE_S (146097 * DAY_S)
#define CYCLE_START_S 13569465600 /* the start of the year 2400 */

struct zone {
    char *name;
    GTimeZone *rules; /* NULL until the zone is asked for */
};

struct zones {
    GHashTable *by_name; /* lower-case; empty until the first zone is asked for */
};

static void zone_free(void *pointer)
{
    struct zone *zone = pointer;

    if (zone->rules)
        g_time_zone_unref(zone->rules);
    g_free(zone->name);
    g_free(zone);
}

struct zones *zones_new(void)
{
    struct zones *zones = g_new(struct zones, 1);

    zones->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, zone_free);
    return zones;
}

void zones_free(struct zones *zones)
{
    g_hash_table_destroy(zones->by_name);
    g_free(zones);
}

static void add_name(struct zones *zones, const char *name)
{
    struct zone *zone = g_new0(struct zone, 1);

    zone->name = g_strdup(name);
    g_hash_table_replace(zones->by_name, g_ascii_strdown(name, -1), zone);
}

/* GTimeZone would take any path or POSIX rule for a name, so names come from tzdata's own list. */
static bool read_names(struct zones *zones, struct failure *failure)
{
    const char *directory = g_getenv("TZDIR");
    g_autofree char *path =
        g_build_filename(directory ? directory : "/usr/share/zoneinfo", "tzdata.zi", NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;

    if (!g_file_get_contents(path, &text, NULL, &error))
        return fail(failure, "no time zone is known; install tzdata (%s)", error->message);

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] != 'Z' && line[0] != 'L')
            continue;

        g_auto(GStrv) words = g_strsplit(line, " ", 4);

        if (g_strv_length(words) >= 3)
            add_name(zones, words[line[0] == 'Z' ? 1 : 2]);
    }
    return true;
}

const struct zone *zone_find(struct zones *zones, struct bytes name, struct failure *failure)
{
    if (g_hash_table_size(zones->by_name) == 0 && !read_names(zones, failure))
        return NULL;

    g_autofree char *key = g_ascii_strdown(printable(bytes_trim(name)).text, -1);
    struct zone *zone = g_hash_table_lookup(zones->by_name, key);

    if (zone && !zone->rules)
        zone->rules = g_time_zone_new_identifier(zone->name);
    if (zone && zone->rules)
        return zone;
    fail(failure, "unknown time zone '%s'; use a name such as Europe/Berlin", printable(name).text);
    return NULL;
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

/* How far to move a time back to find it among GLib's rules. */
static int64_t borrowed_s(int64_t time_s)
{
    return time_s < CYCLE_START_S ? 0 : (time_s - CYCLE_START_S) / CYCLE_S * CYCLE_S;
}

static int interval_at(const struct zone *zone, int64_t time_s)
{
    return g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, time_s);
}

int64_t zone_offset_s(const struct zone *zone, int64_t time_s)
{
    if (!zone)
        return 0;
    return g_time_zone_get_offset(zone->rules, interval_at(zone, time_s - borrowed_s(time_s)));
}

int64_t zone_next_change_s(const struct zone *zone, int64_t from_s, int64_t to_s)
{
    if (!zone)
        return to_s + 1;

    int64_t shift_s = borrowed_s(from_s);
    int interval = interval_at(zone, from_s - shift_s);

    if (interval_at(zone, to_s - shift_s) == interval)
        return to_s + 1;
    while (to_s - from_s > 1) {
        int64_t middle_s = from_s + (to_s - from_s) / 2;

        if (interval_at(zone, middle_s - shift_s) == interval)
            from_s = middle_s;
        else
            to_s = middle_s;
    }
    return to_s;
}

struct wall zone_resolve(const struct zone *zone, int64_t local_us)
{
    int64_t local_s = floor_div(local_us, SECONDS(1));

    /* No zone is a whole day from UTC, so the walk starts before the answer. */
    for (int64_t time_s = local_s - DAY_S;;) {
        int64_t offset_s = zone_offset_s(zone, time_s);

        if (local_s - offset_s < time_s)
            return (struct wall){SECONDS(time_s)};
        time_s = zone_next_change_s(zone, time_s, local_s - offset_s);
        if (time_s > local_s - offset_s)
            return (struct wall){local_us - SECONDS(offset_s)};
    }
}
