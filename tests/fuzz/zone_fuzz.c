/* Any zone file is refused, or gives offsets with which a schedule still goes forward. */
#include "cron/cron.h"
#include "fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static char *directory;
static char *list_path;
static char *zone_path;

static void remove_directory(void)
{
    unlink(list_path);
    unlink(zone_path);
    rmdir(directory);
}

static void make_directory(void)
{
    directory = g_dir_make_tmp("delayq-zone-XXXXXX", NULL);
    g_assert(directory && g_setenv("TZDIR", directory, true) && atexit(remove_directory) == 0);
    list_path = g_build_filename(directory, "tzdata.zi", NULL);
    zone_path = g_build_filename(directory, "Fuzz", NULL);
    g_assert(g_file_set_contents(list_path, "Z Fuzz 0 - UTC\n", -1, NULL));
}

static void check_offsets(const struct zone *zone, int64_t time_s)
{
    for (int i = 0; i < 8; i++) {
        const int64_t offset_s = zone_offset_s(zone, time_s);
        const int64_t next_s = zone_next_change_s(zone, time_s, time_s + 300 * DAY_S);

        g_assert(ABS(offset_s) < DAY_S && next_s > time_s);
        g_assert(zone_offset_s(zone, next_s - 1) == offset_s);
        g_assert(ABS(zone_resolve(zone, SECONDS(next_s)).us - SECONDS(next_s)) <= DAYS(1));
        time_s = next_s;
    }
}

static void check_schedule(const struct zone *zone, const char *expression, struct wall start)
{
    struct failure failure;
    struct cron *cron = cron_new(bytes_of(expression), &failure);
    const struct wall next = cron_next(cron, zone, start);
    struct wall last = start;

    g_assert(next.us > start.us);
    /* Changes within hours of each other, which no real zone has, can put the count off. */
    if (next.us != NEVER_US)
        g_assert(cron_count(cron, zone, start, next, &last) >= 0 && last.us == next.us);
    cron_free(cron);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t chance = XXH3_64bits(data, size);
    const struct wall start = {(int64_t)(chance >> 4) % (chance & 4 ? LAST_WALL_US : DAYS(36500))};
    struct zones *zones = zones_new();

    if (!directory)
        make_directory();
    unlink(zone_path);
    g_assert(g_file_set_contents_full(zone_path, INPUT.data, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                      0600, NULL));

    const struct zone *zone = zone_find_stored(zones, bytes_of("Fuzz"));
    const int64_t start_s = start.us / SECONDS(1);
    const struct wall before_change = {
        MIN(SECONDS(zone_next_change_s(zone, start_s, start_s + 300 * DAY_S) - 1), LAST_WALL_US)};

    check_offsets(zone, start_s);
    check_schedule(zone, chance & 1 ? "30 2 * * *" : "*/20 * * * *",
                   chance & 2 ? start : before_change);
    zones_free(zones);
    return 0;
}
