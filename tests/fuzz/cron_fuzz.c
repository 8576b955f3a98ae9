/* Slots go forward, and counting them agrees with stepping through them. */
#include "cron/cron.h"
#include "fuzz/fuzz.h"

#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct zones *zones;
    const char *const names[] = {"UTC", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia"};
    uint64_t chance = XXH3_64bits(data, size);
    struct failure failure;
    struct bytes name;
    struct cron *cron = cron_new(cron_split_zone(INPUT, &name), &failure);

    zones = zones ? zones : zones_new();
    if (!cron)
        return 0;

    const struct zone *zone = zone_find(zones, bytes_of(names[chance % 4]), &failure);
    struct wall start = {(int64_t)(chance >> 4) % (chance & 4 ? LAST_WALL_US : DAYS(36500))};
    struct wall slot = start;
    struct wall last = start;
    int64_t count = 0;

    for (struct wall next; count < 4 && (next = cron_next(cron, zone, slot)).us != NEVER_US;
         slot = next, count++)
        g_assert(next.us > slot.us);
    g_assert(cron_count(cron, zone, start, slot, &last) == count && last.us == slot.us);
    cron_free(cron);
    return 0;
}
