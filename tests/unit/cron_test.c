/* Cron against a walk over every minute, by the C library's own reading of the zones. */
#include "cron/cron.h"
#include "support/check.h"
#include "support/clock_change.h"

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
        {"60 * * * * *", "second"},       {"*/0 * * * *", "minute"},
        {"1,,2 * * * *", "minute"},       {"? * * * *", "minute"},
        {"0 5-24 * * *", "hour"},         {"0 0 0 * *", "day of month"},
        {"0 0 32W * *", "day of month"},  {"0 0 1 foo *", "bad month"},
        {"0 0 * * 1#6", "day of week"},   {"0 0 * * L", "day of week"},
        {"0 0 * * 5-8", "day of week"},   {"0 0 31 4,6 *", "never"},
        {"@reboot", "@hourly"},           {"", "five fields"},
        {"0 0 1-5W * *", "before W"},     {"0 0 W * *", "before W"},
        {"0 0 L-31 * *", "after L-"},     {"0 0 L- * *", "after L-"},
        {"0 0 12 ? * MON *", "UNTIL"},    {"0 12 * * ? *", "by name"},
        {"0 12 * * 1 2028-2030", "year"}, {"0 0 * * * echo hello", "has 7"},
        {"H(0-29) * * * *", "SPREAD"},    {"0 0 * * h", "SPREAD"},
        {"@EVERY 1h", "option EVERY"},    {"0 0 * * 1,Lfri", "write 5L"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        struct failure failure;

        assert_null(cron_new(bytes_of(bad[i][0]), &failure));
        assert_contains(failure.text, bad[i][1]);
    }
}

/* A random field as text, and the values that it was made to mean. */
struct sample {
    GString *text;
    bool values[60];
    bool before_last[31];
    bool nearest[32]; /* 0 for LW */
    bool extended;
};

static void add_range(struct sample *sample, GRand *random, int least, int most)
{
    const bool weekdays = most == 7;
    int first = g_rand_int_range(random, least, most + 1);
    int last = g_rand_int_range(random, least, most + 1);
    int step = g_rand_int_range(random, 1, 5);

    g_string_append_printf(sample->text, "%d-%d/%d", first, last, step);
    sample->extended |= last < first;
    for (int value = first, passed = 0;; passed++) {
        if (weekdays && value == 7 && last != 7)
            value = 0;
        sample->values[weekdays && value == 7 ? 0 : value] |= passed % step == 0;
        if (value == last)
            break;
        value = value == most ? least : value + 1;
    }
}

static void add_date(struct sample *sample, GRand *random)
{
    int number = g_rand_int_range(random, 0, 32);

    sample->extended = true;
    if (number < 31 && g_rand_boolean(random)) {
        sample->before_last[number] = true;
        g_string_append_printf(sample->text, "L-%d", number);
        return;
    }
    sample->nearest[number] = true;
    if (number == 0)
        g_string_append(sample->text, "LW");
    else
        g_string_append_printf(sample->text, "%dW", number);
}

static struct sample random_field(GString *text, GRand *random, int least, int most)
{
    struct sample sample = {.text = text};
    int items = g_rand_int_range(random, 0, 3);

    if (items == 0) {
        g_string_append(text, "* ");
        memset(sample.values, true, sizeof sample.values);
    }
    for (; items > 0; items--) {
        if (most == 31 && g_rand_int_range(random, 0, 3) > 0)
            add_date(&sample, random);
        else
            add_range(&sample, random, least, most);
        g_string_append_c(text, items > 1 ? ',' : ' ');
    }
    return sample;
}

/* Tries every day of the month for the weekday that is closest to `wanted`. */
static int closest_weekday(const struct tm *today, int wanted, int length)
{
    int best = 100;

    for (int day = 1; day <= length; day++) {
        int weekday = (today->tm_wday + 35 + day - today->tm_mday) % 7;

        if (weekday >= 1 && weekday <= 5 && abs(day - wanted) < abs(best - wanted))
            best = day;
    }
    return best;
}

static bool date_matches(const struct sample *sample, const struct tm *today)
{
    struct tm end = {.tm_year = today->tm_year, .tm_mon = today->tm_mon + 1};

    timegm(&end);
    for (int n = 0; n <= end.tm_mday; n++) {
        if (sample->nearest[n] &&
            closest_weekday(today, n ? n : end.tm_mday, end.tm_mday) == today->tm_mday)
            return true;
    }
    return sample->values[today->tm_mday] || sample->before_last[end.tm_mday - today->tm_mday];
}

static void check_slots(const char *text, bool extended, const struct zone *zone, struct wall start,
                        const GArray *slots)
{
    struct failure failure;
    struct cron *cron = cron_new(bytes_of(text), &failure);
    struct wall slot = start;
    struct wall last = start;

    if (!cron) {
        assert_contains(failure.text, "never matches");
        assert_int_equal(slots->len, 0);
        return;
    }
    assert_int_equal(cron_is_extended(cron), extended);
    for (guint i = 0; i < slots->len; i++) {
        slot = cron_next(cron, zone, slot);
        assert_int_equal(slot.us, SECONDS(g_array_index(slots, time_t, i)));
    }
    assert_int_equal(cron_count(cron, zone, start, slot, &last), slots->len);
    assert_int_equal(last.us, slot.us);
    cron_free(cron);
}

static void random_times_agree_with_a_walk_over_every_second(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    (void)state;
    for (int round = 0; round < 30; round++) {
        g_autoptr(GString) text = g_string_new("");
        g_autoptr(GArray) slots = g_array_new(false, false, sizeof(time_t));
        struct sample second = random_field(text, random, 0, 59);
        struct sample minute = random_field(text, random, 0, 59);
        struct sample hour = random_field(text, random, 0, 23);

        g_string_append(text, "* * *");
        for (time_t time = 1; time <= DAY_S; time++) {
            if (second.values[time % 60] && minute.values[time / 60 % 60] &&
                hour.values[time / 3600 % 24])
                g_array_append_val(slots, time);
        }
        check_slots(text->str, second.extended || minute.extended || hour.extended, NULL,
                    (struct wall){0}, slots);
    }
}

enum {
    WALK_DAYS = 3 * 366
};

/* `times` has the moment at which the zone's clocks reach 02:15, for each day from `first_day`. */
static void check_random_days(GRand *random, const struct zone *zone, time_t first_day,
                              const time_t *times)
{
    g_autoptr(GString) text = g_string_new("15 2 ");
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(time_t));
    struct sample date = random_field(text, random, 1, 31);
    struct sample month = random_field(text, random, 1, 12);
    struct sample weekday = random_field(text, random, 0, 7);
    bool both = g_str_has_prefix(text->str, "15 2 *") || g_str_has_suffix(text->str, "* ");

    for (int i = 0; i < WALK_DAYS; i++) {
        struct tm today;

        gmtime_r(&(time_t){first_day + i * DAY_S}, &today);
        if (month.values[today.tm_mon + 1] &&
            date_matches(&date, &today) + weekday.values[today.tm_wday] > both)
            g_array_append_val(slots, times[i]);
    }
    check_slots(text->str, date.extended || month.extended || weekday.extended, zone,
                (struct wall){SECONDS(times[0]) - 1}, slots);
}

static void check_days_in(GRand *random, const char *name, time_t first_day, int rounds)
{
    struct zones *zones = zones_new();
    struct failure failure;
    const struct zone *zone = zone_find(zones, bytes_of(name), &failure);
    time_t times[WALK_DAYS];
    time_t time = first_day - DAY_S;
    struct tm local;

    require(zone);
    g_setenv("TZ", name, true);
    tzset();
    for (int i = 0; i < WALK_DAYS; i++) {
        while (time + localtime_r(&time, &local)->tm_gmtoff < first_day + i * DAY_S + 8100)
            time += 900;
        times[i] = time;
    }
    for (int round = 0; round < rounds; round++)
        check_random_days(random, zone, first_day, times);
    zones_free(zones);
}

static void random_days_agree_with_a_walk_over_every_day(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    (void)state;
    for (const char *const *name =
             CHOICES("UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia");
         *name; name++)
        check_days_in(random, *name, timegm(&(struct tm){.tm_year = 110, .tm_mday = 1}), 200);
    for (int round = 0; round < 20; round++) {
        struct clock_change change = clock_change_pick(random);

        check_days_in(random, change.zone, change.day - 7 * DAY_S, 20);
    }
}

static void check_random_times(GRand *random, const struct zone *zone, time_t start)
{
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(time_t));
    struct sample minute = random_field(text, random, 0, 59);
    struct sample hour = random_field(text, random, 0, 23);
    bool fixed = !strchr(text->str, '*');
    struct tm local;
    time_t highest = start + localtime_r(&start, &local)->tm_gmtoff;

    g_string_append(text, "* * *");
    for (time_t time = start + 60; time < start + 3 * DAY_S; time += 60) {
        time_t reading = time + localtime_r(&time, &local)->tm_gmtoff;
        bool is_slot = false;

        /* A fixed time runs when the clock first reaches or passes it. */
        for (time_t passed = fixed ? highest + 60 : reading; passed <= reading; passed += 60)
            is_slot |= minute.values[passed / 60 % 60] && hour.values[passed / 3600 % 24];
        highest = MAX(highest, reading);
        if (is_slot)
            g_array_append_val(slots, time);
    }
    check_slots(text->str, minute.extended || hour.extended, zone, (struct wall){SECONDS(start)},
                slots);
}

static void random_times_agree_with_a_walk_over_a_change_in_any_zone(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct zones *zones = zones_new();

    (void)state;
    for (int round = 0; round < 100; round++) {
        struct failure failure;
        struct clock_change change = clock_change_pick(random);
        const struct zone *zone = zone_find(zones, bytes_of(change.zone), &failure);

        require(zone);
        for (int expression = 0; expression < 5; expression++)
            check_random_times(random, zone, change.day - DAY_S);
    }
    zones_free(zones);
}

static void spelling_decides_what_is_extended_but_not_what_is_equal(void **state)
{
    static const struct {
        const char *plain;
        const char *extended;
        bool equal;
    } pairs[] = {{"0 0 * * fri-sun", "0 0 * * 5-0", true},   {"0 0 * * 7-sun", "0 0 * * 7-0", true},
                 {"0 0,2,22 * * *", "0 22-2/2 * * *", true}, {"0 0 L * *", "0 0 L-0 * *", true},
                 {"0 0 L * *", "0 0 L,L-1 * *", false},      {"0 0 L * *", "0 0 L,LW * *", false},
                 {"0 0 15 * *", "0 0 15,15W * *", false}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        struct failure failure;
        struct cron *plain = cron_new(bytes_of(pairs[i].plain), &failure);
        struct cron *extended = cron_new(bytes_of(pairs[i].extended), &failure);

        assert_false(cron_is_extended(plain));
        assert_true(cron_is_extended(extended));
        assert_int_equal(cron_equal(plain, extended), pairs[i].equal);
        cron_free(plain);
        cron_free(extended);
    }
}

static void a_zone_in_front_is_split_off(void **state)
{
    static const char *const texts[][3] = {
        {"CRON_TZ=Asia/Tokyo 0 9 * * *", "Asia/Tokyo", "0 9 * * *"},
        {" \ttz=UTC\t@daily", "UTC", "@daily"},
        {"Cron_Tz = \"Asia/Tokyo\"  @daily", "Asia/Tokyo", "@daily"},
        {"TZ='UTC' @daily", "UTC", "@daily"},
        {"TZ = UTC @daily", "UTC", "@daily"},
        {"TZ='UTC @daily", "'UTC", "@daily"},
        {"TZ= 0 9 * * *", "", "0 9 * * *"},
        {"TZ=", "", ""},
        {" 0 9 * * * TZ=UTC", NULL, " 0 9 * * * TZ=UTC"},
        {"", NULL, ""}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct bytes name;

        assert_string_equal(printable(cron_split_zone(bytes_of(texts[i][0]), &name)).text,
                            texts[i][2]);
        assert_int_equal(name.data != NULL, texts[i][1] != NULL);
        if (texts[i][1])
            assert_string_equal(printable(name).text, texts[i][1]);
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
        cmocka_unit_test(random_times_agree_with_a_walk_over_every_second),
        cmocka_unit_test(random_days_agree_with_a_walk_over_every_day),
        cmocka_unit_test(random_times_agree_with_a_walk_over_a_change_in_any_zone),
        cmocka_unit_test(spelling_decides_what_is_extended_but_not_what_is_equal),
        cmocka_unit_test(a_zone_in_front_is_split_off),
        cmocka_unit_test(a_zone_is_a_name_and_never_a_path),
    };

    return RUN_TESTS(tests);
}
