#include "cron/zone.h"

#include "cron/tzif.h"

#include <glib.h>
#include <sys/stat.h>

/* Longer than any chain of links, which therefore ends even if it is a loop. */
enum {
    LINKS_MAX = 8
};

struct zone {
    char *name;
    struct tzif *rules; /* NULL while the zone is missing */
};

/* A line of tzdata's list. */
struct listed {
    char *name;
    char *target; /* for a link, the name that it stands for */
};

/* Both tables go by the lower-case name. */
struct zones {
    GHashTable *asked_for;
    GHashTable *list;      /* empty until the first zone is asked for */
    struct stat list_file; /* as it was when it was read */
    size_t missing;
};

static void zone_free(void *pointer)
{
    struct zone *zone = pointer;

    tzif_free(zone->rules);
    g_free(zone->name);
    g_free(zone);
}

static void listed_free(void *pointer)
{
    struct listed *listed = pointer;

    g_free(listed->name);
    g_free(listed->target);
    g_free(listed);
}

struct zones *zones_new(void)
{
    struct zones *zones = g_new0(struct zones, 1);

    zones->asked_for = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, zone_free);
    zones->list = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, listed_free);
    return zones;
}

void zones_free(struct zones *zones)
{
    g_hash_table_destroy(zones->asked_for);
    g_hash_table_destroy(zones->list);
    g_free(zones);
}

static char *key_of(struct bytes name)
{
    return g_ascii_strdown(printable(bytes_trim(name)).text, -1);
}

static char *path_of(const char *name)
{
    const char *directory = g_getenv("TZDIR");

    return g_build_filename(directory ? directory : "/usr/share/zoneinfo", name, NULL);
}

static void list_name(struct zones *zones, const char *name, const char *target)
{
    struct listed *listed = g_new(struct listed, 1);

    *listed = (struct listed){g_strdup(name), g_strdup(target)};
    g_hash_table_replace(zones->list, key_of(bytes_of(name)), listed);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Names come from tzdata's own list, so that none can be a path. It is read again if it changed. */
static bool read_list(struct zones *zones, struct failure *failure)
{
    g_autofree char *path = path_of("tzdata.zi");
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    struct stat file = {0};

    if (stat(path, &file) == 0 && is_unchanged(&file, &zones->list_file))
        return true;
    if (!g_file_get_contents(path, &text, NULL, &error))
        return fail(failure, "no time zone is known; install tzdata (%s)", error->message);

    zones->list_file = file;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] != 'Z' && line[0] != 'L')
            continue;

        g_auto(GStrv) words = g_strsplit(line, " ", 4);

        if (g_strv_length(words) >= 3 && line[0] == 'Z')
            list_name(zones, words[1], NULL);
        else if (g_strv_length(words) >= 3)
            list_name(zones, words[2], words[1]);
    }
    return true;
}

static const struct listed *find_listed(const struct zones *zones, struct bytes name)
{
    g_autofree char *key = key_of(name);

    return g_hash_table_lookup(zones->list, key);
}

static struct tzif *read_rules(const char *name)
{
    g_autofree char *path = path_of(name);
    g_autofree char *data = NULL;
    size_t size;

    return g_file_get_contents(path, &data, &size, NULL) ? tzif_new((struct bytes){data, size})
                                                         : NULL;
}

/* From the file of that name, or else from that of the name which it links to. */
static struct tzif *load_rules(const struct zones *zones, const struct listed *listed)
{
    for (int i = 0; listed && i < LINKS_MAX; i++) {
        struct tzif *rules = read_rules(listed->name);

        if (rules || !listed->target)
            return rules;
        listed = find_listed(zones, bytes_of(listed->target));
    }
    return NULL;
}

static struct zone *add_zone(struct zones *zones, const char *name, struct tzif *rules)
{
    struct zone *zone = g_new(struct zone, 1);

    *zone = (struct zone){g_strdup(name), rules};
    g_hash_table_insert(zones->asked_for, key_of(bytes_of(name)), zone);
    zones->missing += !rules;
    return zone;
}

static struct zone *find_asked_for(const struct zones *zones, struct bytes name)
{
    g_autofree char *key = key_of(name);

    return g_hash_table_lookup(zones->asked_for, key);
}

const struct zone *zone_find(struct zones *zones, struct bytes name, struct failure *failure)
{
    const struct zone *zone = find_asked_for(zones, name);

    if (zone && zone->rules)
        return zone;
    if (!read_list(zones, failure))
        return NULL;

    const struct listed *listed = find_listed(zones, name);
    struct tzif *rules = zone ? NULL : load_rules(zones, listed);

    if (rules)
        return add_zone(zones, listed->name, rules);
    fail(failure, "unknown time zone '%s'; %s", printable(name).text,
         zone || listed ? "its file in the server's tzdata is missing or damaged"
                        : "use a name such as Europe/Berlin");
    return NULL;
}

const struct zone *zone_find_stored(struct zones *zones, struct bytes name)
{
    struct failure ignored;
    const struct zone *zone = find_asked_for(zones, name);

    if (!zone)
        zone = zone_find(zones, name, &ignored);
    return zone ? zone : add_zone(zones, printable(name).text, NULL);
}

bool zone_is_missing(const struct zone *zone)
{
    return zone && !zone->rules;
}

size_t zones_missing(const struct zones *zones)
{
    return zones->missing;
}

bool zones_retry(struct zones *zones)
{
    const size_t before = zones->missing;
    struct failure ignored;
    GHashTableIter each;

    if (before == 0 || !read_list(zones, &ignored))
        return false;
    g_hash_table_iter_init(&each, zones->asked_for);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct zone *zone = value;

        if (zone->rules)
            continue;
        zone->rules = load_rules(zones, find_listed(zones, bytes_of(zone->name)));
        zones->missing -= zone->rules != NULL;
    }
    return zones->missing < before;
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

int64_t zone_offset_s(const struct zone *zone, int64_t time_s)
{
    return zone && zone->rules ? tzif_offset_s(zone->rules, time_s) : 0;
}

int64_t zone_next_change_s(const struct zone *zone, int64_t from_s, int64_t to_s)
{
    int64_t change_s = zone && zone->rules ? tzif_next_change_s(zone->rules, from_s) : INT64_MAX;

    return MIN(change_s, to_s + 1);
}

int64_t zone_next_skipped_day_s(const struct zone *zone, int64_t from_s)
{
    return zone && zone->rules ? tzif_next_skipped_day_s(zone->rules, from_s) : INT64_MAX;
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
