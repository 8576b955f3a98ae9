#include "input/zones.h"

/* From each name in lower case to its proper spelling. */
static GHashTable *read_names(void)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *directory = g_getenv("TZDIR") ? g_getenv("TZDIR") : "/usr/share/zoneinfo";
    g_autofree char *path = g_build_filename(directory, "tzdata.zi", NULL);
    g_autofree char *text = NULL;

    g_hash_table_insert(names, g_strdup("utc"), g_strdup("UTC"));
    g_file_get_contents(path, &text, NULL, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char name[256];

        if (sscanf(line, "Z %255s", name) == 1 || sscanf(line, "L %*s %255s", name) == 1)
            g_hash_table_replace(names, g_ascii_strdown(name, -1), g_strdup(name));
    }
    return names;
}

const char *zone_find(const char *name)
{
    static GHashTable *names;
    g_autofree char *key = g_strstrip(g_ascii_strdown(name, -1));

    if (!names)
        names = read_names();
    return g_hash_table_lookup(names, key);
}

const char *zone_of_machine(void)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    const char *name = g_getenv("TZ") ? g_getenv("TZ") : g_time_zone_get_identifier(local);
    g_autofree char *target = g_file_read_link(name + (name[0] == ':'), NULL);
    const char *directory;

    name = target && !strstr(name, "zoneinfo/") ? target : name + (name[0] == ':');
    if ((directory = strstr(name, "zoneinfo/")))
        name = directory + strlen("zoneinfo/");
    return zone_find(name[0] && strcmp(name, "UTC0") != 0 ? name : "UTC");
}

char *zone_in_front(const char *cron, const char **rest)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) found = NULL;
    int end;

    if (!regex)
        regex = g_regex_new("^\\s*(?:CRON_)?TZ\\s*=\\s*['\"]?([^\\s'\"]+)['\"]?",
                            G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    if (!cron || !g_regex_match(regex, cron, 0, &found))
        return NULL;
    if (rest && g_match_info_fetch_pos(found, 0, NULL, &end))
        *rest = cron + end;
    return g_match_info_fetch(found, 1);
}
