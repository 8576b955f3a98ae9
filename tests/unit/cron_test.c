/* Cron against a walk over every minute, by the C library's own reading of the zones. */
#include "cron/cron.h"
#include "support/check.h"

#include <time.h>

/* Each expression has a twin in C, so that the walk shares no code with what it checks. */
static const struct example {
    const char *text;
    bool fixed;
    int minute; /* -1 for every quarter of an hour */
    int first_hour;
    int last_hour;
    int weekday; /* -1 for any */
} examples[] = {
    {"30 2 * * *", true, 30, 2, 2, -1},      {"0 2 * * *", true, 0, 2, 2, -1},
    {"45 1 * * *", true, 45, 1, 1, -1},      {"0 0 * * *", true, 0, 0, 0, -1},
    {"30 23 * * sat", true, 30, 23, 23, 6},  {"15 0 * * SUN", true, 15, 0, 0, 0},
    {"0 9 * * fri", true, 0, 9, 9, 5},       {"0,15,30,45 0-3 * * *", true, -1, 0, 3, -1},
    {"30 * * * *", false, 30, 0, 23, -1},    {"*/15 1-2 * * *", false, -1, 1, 2, -1},
    {"*/15 23 * * 6", false, -1, 23, 23, 6},
};

static bool reading_matches(const struct example *example, time_t reading)
{
    struct tm clock;

    gmtime_r(&reading, &clock);
    return (example->minute < 0 ? clock.tm_min % 15 == 0 : clock.tm_min == example->minute) &&
           clock.tm_hour >= example->first_hour && clock.tm_hour <= example->last_hour &&
           (example->weekday < 0 || clock.tm_wday == example->weekday);
}

enum {
    YEAR_MINUTES = 366 * 24 * 60
};

static void check_year(const struct example *example, const struct zone *zone, time_t start,
                       const time_t *readings)
{
    struct failure failure;
    struct cron *cron = cron_new(bytes_of(example->text), &failure);
    struct wall slot = {SECONDS(start)};
    struct wall last = slot;
    time_t highest = readings[0];
    int64_t count = 0;

    for (int minute = 1; minute < YEAR_MINUTES; minute++) {
        bool is_slot = !example->fixed && reading_matches(example, readings[minute]);

        /* A fixed time runs when the clock first reaches or passes it. */
        while (example->fixed && highest < readings[minute])
            is_slot |= reading_matches(example, highest += 60);
        if (!is_slot)
            continue;

        int64_t expected_us = SECONDS(start) + MINUTES(minute);

        assert_int_equal(cron_next(cron, zone, slot).us, expected_us);
        assert_int_equal(cron_next(cron, zone, (struct wall){(slot.us + expected_us) / 2}).us,
                         expected_us);
        assert_int_equal(cron_next(cron, zone, (struct wall){expected_us - 1}).us, expected_us);
        slot.us = expected_us;
        count++;
    }
    assert_true(count > 40);
    assert_int_equal(cron_count(cron, zone, last,
                                (struct wall){SECONDS(start) + MINUTES(YEAR_MINUTES - 1)}, &last),
                     count);
    assert_int_equal(last.us, slot.us);
    cron_free(cron);
}

static void check_zone(const char *name, int year)
{
    struct failure failure;
    struct zones *zones = zones_new();
    const struct zone *zone = zone_find(zones, bytes_of(name), &failure);
    time_t start = timegm(&(struct tm){.tm_year = year - 1900, .tm_mday = 10});
    g_autofree time_t *readings = g_new(time_t, YEAR_MINUTES);

    require(zone);
    g_setenv("TZ", name, true);
    tzset();
    for (int minute = 0; minute < YEAR_MINUTES; minute++) {
        time_t time = start + 60 * minute;
        struct tm local;

        readings[minute] = time + localtime_r(&time, &local)->tm_gmtoff;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        check_year(&examples[i], zone, start, readings);
    zones_free(zones);
}

static void an_hour_is_skipped_and_repeated(void **state)
{
    (void)state;
    check_zone("America/New_York", 2027);
    check_zone("Europe/Dublin", 2030);
    check_zone("Europe/London", 2045);
}

static void half_an_hour_is_skipped_and_repeated(void **state)
{
    (void)state;
    check_zone("Australia/Lord_Howe", 2027);
}

static void the_change_comes_at_midnight(void **state)
{
    (void)state;
    check_zone("America/Santiago", 2027);
    check_zone("America/Santiago", 2050);
}

static void a_whole_day_is_skipped(void **state)
{
    (void)state;
    check_zone("Pacific/Apia", 2011);
}

static void the_rules_go_on_after_the_year_3000(void **state)
{
    (void)state;
    check_zone("Europe/Berlin", 4321);
}

static void a_search_ends_even_if_nothing_matches(void **state)
{
    struct failure failure;
    struct zones *zones = zones_new();
    struct cron *in_the_gap = cron_new(bytes_of("* 2 * 3 0#2"), &failure);
    struct cron *rare = cron_new(bytes_of("0 0 */28 2 1#5"), &failure);
    const struct zone *zone = zone_find(zones, bytes_of("america/new_york"), &failure);

    (void)state;
    assert_int_equal(cron_next(in_the_gap, zone, (struct wall){SECONDS(1798761600)}).us, NEVER_US);
    assert_int_equal(cron_next(rare, NULL, (struct wall){SECONDS(1798761600)}).us,
                     SECONDS(2340316800)); /* 2044-02-29 */
    assert_int_equal(cron_next(rare, zone, (struct wall){LAST_WALL_US - DAYS(300)}).us, NEVER_US);
    cron_free(in_the_gap);
    cron_free(rare);
    zones_free(zones);
}

static void an_error_names_the_field(void **state)
{
    static const char *const bad[][2] = {
        {"60 * * * * *", "second"},     {"*/0 * * * *", "minute"},
        {"1,,2 * * * *", "minute"},     {"? * * * *", "minute"},
        {"0 5-1 * * *", "hour"},        {"0 0 0 * *", "day of month"},
        {"0 0 1W * *", "day of month"}, {"0 0 1 foo *", "bad month"},
        {"0 0 * * 1#6", "day of week"}, {"0 0 * * L", "day of week"},
        {"0 0 * * 5-0", "day of week"}, {"0 0 31 4,6 *", "never"},
        {"@reboot", "@hourly"},         {"", "five fields"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        struct failure failure;

        assert_null(cron_new(bytes_of(bad[i][0]), &failure));
        assert_contains(failure.text, bad[i][1]);
    }
}

static void a_zone_is_a_name_and_never_a_path(void **state)
{
    struct zones *zones = zones_new();

    (void)state;
    for (const char *const *name = CHOICES("/etc/localtime", "../zoneinfo/UTC", "Europe", "+02:00",
                                           "AAA3BBB", "tzdata.zi", "");
         *name; name++) {
        struct failure failure;

        assert_null(zone_find(zones, bytes_of(*name), &failure));
        assert_contains(failure.text, "unknown time zone");
    }
    zones_free(zones);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_is_skipped_and_repeated),
        cmocka_unit_test(half_an_hour_is_skipped_and_repeated),
        cmocka_unit_test(the_change_comes_at_midnight),
        cmocka_unit_test(a_whole_day_is_skipped),
        cmocka_unit_test(the_rules_go_on_after_the_year_3000),
        cmocka_unit_test(a_search_ends_even_if_nothing_matches),
        cmocka_unit_test(an_error_names_the_field),
        cmocka_unit_test(a_zone_is_a_name_and_never_a_path),
    };

    return RUN_TESTS(tests);
}
