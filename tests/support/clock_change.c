#include "support/clock_change.h"

#include "base/clock.h"
#include "support/check.h"

#include <stdio.h>

static long offset_at(time_t time)
{
    struct tm local;

    return localtime_r(&time, &local)->tm_gmtoff;
}

static bool changes_within_a_year(struct clock_change *change)
{
    g_setenv("TZ", change->zone, true);
    tzset();
    for (int days = 0; days < 365; days++, change->day += DAY_S) {
        if (offset_at(change->day) != offset_at(change->day + DAY_S))
            return true;
    }
    return false;
}

struct clock_change clock_change_pick(GRand *random)
{
    g_autofree char *text = NULL;

    require(g_file_get_contents("/usr/share/zoneinfo/tzdata.zi", &text, NULL, NULL));

    g_auto(GStrv) zones = g_strsplit(text, "\nZ ", 0);
    struct clock_change change;

    do {
        int index = g_rand_int_range(random, 1, (int)g_strv_length(zones));

        require(sscanf(zones[index], "%63s", change.zone) == 1);
        change.day = timegm(&(struct tm){.tm_year = g_rand_int_range(random, 112, 199),
                                         .tm_mday = g_rand_int_range(random, 1, 366)});
    } while (!changes_within_a_year(&change));
    return change;
}
