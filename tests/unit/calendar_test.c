/* Calendar slots against a walk over every day, by the C library's own reading of the zones. */
#include "cron/calendar.h"
#include "support/check.h"
#include "support/clock_change.h"

#include <time.h>

enum {
    QUARTER_S = 900,
    SLOTS = 30,
    RANDOM_ZONES = 20
};

static const struct place {
    const char *zone;
    int year, month, day; /* on which the clocks change */
} places[] = {{"UTC", 2028, 2, 29},
              {"UTC", 2100, 2, 28},
              {"America/New_York", 2027, 3, 14},
              {"America/New_York", 2027, 11, 7},
              {"Australia/Lord_Howe", 2027, 10, 3},
              {"Australia/Lord_Howe", 2027, 4, 4},
              {"America/Santiago", 2027, 9, 5},
              {"Pacific/Apia", 2011, 12, 30},
              {"Pacific/Kwajalein", 1993, 8, 21},
              {"Pacific/Kwajalein", 1969, 9, 30},
              {"Europe/Berlin", 4321, 3, 27}};

/* When the clocks first reach or pass a reading, which is on a quarter of an hour. */
static time_t first_reached(time_t reading)
{
    time_t time = reading - DAY_S;

    for (struct tm local; time + localtime_r(&time, &local)->tm_gmtoff < reading;)
        time += QUARTER_S;
    return time;
}

static struct tm date_at(time_t reading)
{
    struct tm date;

    return *gmtime_r(&reading, &date);
}

/* Lists the first SLOTS different slots. */
static void walk(const struct calendar *calendar, time_t start, int64_t *slots_us)
{
    const int wanted = date_at(start).tm_mday;
    int64_t passed = 0;
    int count = 0;

    for (time_t reading = start; count < SLOTS; reading += DAY_S) {
        int day = date_at(reading).tm_mday;

        if (calendar->months && day != wanted &&
            (day > wanted || date_at(reading + DAY_S).tm_mday != 1))
            continue;
        if (passed++ % (calendar->days + calendar->months) != 0)
            continue;
        slots_us[count] = SECONDS(first_reached(reading));
        count += count == 0 || slots_us[count] != slots_us[count - 1];
    }
}

static void check_walk(struct calendar calendar, const struct zone *zone, time_t start)
{
    int64_t slots_us[SLOTS];

    walk(&calendar, start, slots_us);
    calendar.local_us = SECONDS(start);
    calendar.at.us = slots_us[0];
    for (int i = 0; i < SLOTS; i++) {
        struct wall before = {i ? slots_us[i - 1] : INT64_MIN};
        struct wall just_before = {slots_us[i] - 1};
        struct wall last = {0};

        assert_int_equal(calendar_next(&calendar, zone, before).us, slots_us[i]);
        assert_int_equal(calendar_next(&calendar, zone, just_before).us, slots_us[i]);
        assert_int_equal(
            calendar_count(&calendar, zone, (struct wall){INT64_MIN}, just_before, &last), i);
        for (int j = i; j < SLOTS; j += 3) {
            assert_int_equal(
                calendar_count(&calendar, zone, before, (struct wall){slots_us[j]}, &last),
                j - i + 1);
            assert_int_equal(last.us, slots_us[j]);
        }
    }
}

/* TZ must be set to the zone. */
static void check_around(GRand *random, const char *name, time_t change)
{
    struct failure failure;
    struct zones *zones = zones_new();
    const struct zone *zone = zone_find(zones, bytes_of(name), &failure);

    require(zone);
    for (time_t time = 0; time < DAY_S; time += time < 12 * QUARTER_S ? QUARTER_S : 7 * QUARTER_S) {
        time_t start = change + time - DAY_S * g_rand_int_range(random, 0, 25);

        check_walk((struct calendar){.days = 1}, zone, start);
        check_walk((struct calendar){.days = g_rand_int_range(random, 2, 15)}, zone, start);
        check_walk((struct calendar){.months = g_rand_int_range(random, 1, 13)}, zone, start);
    }
    for (time_t day = -2; day <= 2; day++) {
        check_walk((struct calendar){.months = 1}, zone, change + day * DAY_S);
        check_walk((struct calendar){.months = 12}, zone, change + day * DAY_S);
    }
    zones_free(zones);
}

static void random_calendars_agree_with_a_walk(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    (void)state;
    for (const struct place *place = places; place < places + G_N_ELEMENTS(places); place++) {
        g_setenv("TZ", place->zone, true);
        tzset();
        check_around(random, place->zone,
                     timegm(&(struct tm){.tm_year = place->year - 1900,
                                         .tm_mon = place->month - 1,
                                         .tm_mday = place->day}));
    }
    for (int round = 0; round < RANDOM_ZONES; round++) {
        struct clock_change change = clock_change_pick(random);

        check_around(random, change.zone, change.day);
    }
}

static void slot_0_may_be_the_second_of_a_repeated_time(void **state)
{
    const int64_t local_us = SECONDS(1825551000) + MILLISECONDS(250); /* 2027-11-07 01:30 */
    const struct calendar calendar = {1, 0, local_us, {local_us + HOURS(5)}};
    struct failure failure;
    struct zones *zones = zones_new();
    const struct zone *zone = zone_find(zones, bytes_of("America/New_York"), &failure);

    (void)state;
    assert_int_equal(calendar_next(&calendar, zone, (struct wall){0}).us, calendar.at.us);
    assert_int_equal(calendar_next(&calendar, zone, calendar.at).us, calendar.at.us + DAYS(1));
    zones_free(zones);
}

static void check_order(const struct calendar *calendar, const struct zone *zone, struct wall after)
{
    struct wall next = calendar_next(calendar, zone, after);
    struct wall last = after;
    int64_t count = calendar_count(calendar, zone, after, (struct wall){NEVER_US}, &last);

    assert_int_equal(count > 0, next.us != NEVER_US);
    assert_int_equal(calendar_next(calendar, zone, last).us, NEVER_US);
    if (count == 0)
        return;
    assert_true(next.us > after.us && next.us >= calendar->at.us && next.us <= LAST_WALL_US);
    assert_int_equal(calendar_count(calendar, zone, next, last, &last), count - 1);
}

static void any_stored_times_give_slots_in_order(void **state)
{
    const int64_t far_us = (int64_t)1 << 60;
    const int64_t times_us[] = {-far_us, FIRST_WALL_US, -1, DAYS(20000), LAST_WALL_US, far_us};
    const int64_t periods[][2] = {{1, 0}, {36525, 0}, {0, 1}, {0, 1200}};
    const size_t times = G_N_ELEMENTS(times_us);
    struct failure failure;
    struct zones *zones = zones_new();
    const struct zone *zone = zone_find(zones, bytes_of("America/New_York"), &failure);

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(periods) * times * times; i++) {
        const int64_t *period = periods[i / times / times];
        struct calendar calendar = {
            period[0], period[1], times_us[i / times % times], {times_us[i % times]}};

        for (size_t j = 0; j < times; j++)
            check_order(&calendar, zone, (struct wall){times_us[j]});
    }
    zones_free(zones);
}

static void a_period_is_a_whole_number_of_one_unit(void **state)
{
    static const struct {
        const char *text, *shown;
        int days, months;
    } good[] = {{"1d", "1d", 1, 0},
                {" +02 W ", "2w", 14, 0},
                {"12Mo", "12mo", 0, 12},
                {"100.0y", "100y", 0, 1200},
                {"36525d", "36525d", 36525, 0}};
    struct failure failure;
    struct calendar calendar;

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(calendar_parse_period(bytes_of(good[i].text), &calendar, &failure));
        assert_int_equal(calendar.days, good[i].days);
        assert_int_equal(calendar.months, good[i].months);
        assert_string_equal(calendar_format_period(bytes_of(good[i].text)).text, good[i].shown);
    }
    for (const char *const *text = CHOICES("", "1", "d", "0d", "-1d", "1.5d", "24h", "1m", "1w1d");
         *text; text++) {
        assert_false(calendar_parse_period(bytes_of(*text), &calendar, &failure));
        assert_contains(failure.text, "whole number");
    }
    for (const char *const *text = CHOICES("36526d", "5218w", "1201mo", "99999999999999999999y");
         *text; text++) {
        assert_false(calendar_parse_period(bytes_of(*text), &calendar, &failure));
        assert_contains(failure.text, "100 years");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_calendars_agree_with_a_walk),
        cmocka_unit_test(slot_0_may_be_the_second_of_a_repeated_time),
        cmocka_unit_test(any_stored_times_give_slots_in_order),
        cmocka_unit_test(a_period_is_a_whole_number_of_one_unit),
    };

    return RUN_TESTS(tests);
}
