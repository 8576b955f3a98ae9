/*
 * Every zone against the C library and its zdump, and zones whose files are absent or damaged.
 * zdump needs a minute for all years, so it is asked about a few unless ZDUMP_YEARS=1800,2101.
 */
#include "cron/tzif.h"
#include "cron/zone.h"
#include "support/check.h"
#include "support/server.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <time.h>

#define SYSTEM_ZONES "/usr/share/zoneinfo"
#define JULY_2027_S 1814400000

static char *directory; /* TZDIR, empty at the start of each test */
static struct zones *zones;

static int set_up(void **state)
{
    (void)state;
    directory = g_dir_make_tmp("delayq-zones-XXXXXX", NULL);
    zones = zones_new();
    return !directory || !g_setenv("TZDIR", directory, true);
}

static int tear_down(void **state)
{
    (void)state;
    zones_free(zones);
    remove_tree(directory);
    g_free(directory);
    return 0;
}

static void put_file(const char *name, struct bytes content)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    require(g_mkdir_with_parents(parent, 0700) == 0);
    require(g_file_set_contents_full(path, content.data, (gssize)content.size,
                                     G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

static GBytes *system_file(const char *name)
{
    g_autofree char *path = g_build_filename(SYSTEM_ZONES, name, NULL);
    char *data;
    size_t size;

    require(g_file_get_contents(path, &data, &size, NULL));
    return g_bytes_new_take(data, size);
}

static void install(const char *name)
{
    g_autoptr(GBytes) file = system_file(name);

    put_file(name, bytes_in(file));
}

static char *output_of(const char *script)
{
    g_autofree char *quoted = g_shell_quote(script);
    g_autofree char *command = g_strconcat("sh -ec ", quoted, NULL);
    char *output;
    int status;

    require(g_spawn_command_line_sync(command, &output, NULL, &status, NULL) && status == 0);
    return output;
}

static const struct zone *find(const char *name)
{
    struct failure failure;
    const struct zone *zone = zone_find(zones, bytes_of(name), &failure);

    if (!zone)
        fail_test("%s", failure.text);
    return zone;
}

static void check_refused(const char *name, const char *cause)
{
    struct failure failure;

    assert_null(zone_find(zones, bytes_of(name), &failure));
    assert_contains(failure.text, cause);
}

static int64_t start_of(int year)
{
    return timegm(&(struct tm){.tm_year = year - 1900, .tm_mday = 1});
}

static void check_offset(const struct zone *zone, int64_t time_s, int64_t expected_s)
{
    if (zone_offset_s(zone, time_s) != expected_s)
        fail_test("%s at %" PRId64 " is %" PRId64 " s ahead, not %" PRId64, zone_name(zone), time_s,
                  zone_offset_s(zone, time_s), expected_s);
}

/* On both sides of every change, and every few weeks between them. */
static void check_with_localtime(const char *name, int from_year, int to_year)
{
    const struct zone *zone = find(name);
    const int64_t end_s = start_of(to_year);
    g_autofree char *path = g_build_filename(directory, name, NULL);

    g_setenv("TZ", path, true);
    tzset();
    for (int64_t time_s = start_of(from_year); time_s < end_s;) {
        struct tm local;

        check_offset(zone, time_s, localtime_r(&(time_t){time_s}, &local)->tm_gmtoff);
        time_s = zone_next_change_s(zone, time_s, time_s + 50 * DAY_S);
        check_offset(zone, time_s - 1, localtime_r(&(time_t){time_s - 1}, &local)->tm_gmtoff);
    }
}

/* Older zics end this slim file a week before its yearly rule holds, which misleads zdump. */
static int64_t corrected_s(const struct zone *zone, int64_t time_s, int64_t offset_s)
{
    const bool misled = strcmp(zone_name(zone), "America/Ojinaga") == 0 &&
                        time_s >= start_of(2022) && time_s < start_of(2023) &&
                        offset_s == -5 * 3600L;

    return misled ? -6 * 3600L : offset_s;
}

/* zdump -V gives two lines for a change: its time is on the second. */
static void check_with_zdump(const char *years)
{
    g_autofree char *script = g_strdup_printf(
        "zdump -V -c %s $(awk '$1 == \"Z\" { print $2 }' \"$TZDIR/tzdata.zi\")", years);
    g_autofree char *output = output_of(script);
    size_t changes = 0;
    int64_t before_s = 0;
    size_t count = 0;

    for (char *rest = output, *line; (line = strsep(&rest, "\n")) && *line; count++) {
        const struct zone *zone = find(strsep(&line, " "));
        const char *offset = strstr(line, "gmtoff=");
        struct tm utc = {0};

        require(offset && strptime(line, " %a %b %d %T %Y UT", &utc));

        const int64_t time_s = timegm(&utc);
        const int64_t offset_s =
            corrected_s(zone, time_s, g_ascii_strtoll(offset + strlen("gmtoff="), NULL, 10));

        check_offset(zone, time_s, offset_s);
        if (count % 2 == 1 && offset_s != before_s) {
            assert_int_equal(zone_next_change_s(zone, time_s - 1, time_s + DAY_S), time_s);
            changes++;
        }
        before_s = offset_s;
    }
    assert_true(changes > 100);
}

static void check_every_zone(const char *size)
{
    g_autofree char *script = g_strdup_printf("PATH=$PATH:/usr/sbin; cd \"$TZDIR\"; zic -b %s -d . "
                                              "tzdata.zi; awk '$1 == \"Z\" { print $2 }' tzdata.zi",
                                              size);
    const char *years = g_getenv("ZDUMP_YEARS");

    install("tzdata.zi");

    g_autofree char *output = output_of(script);
    g_auto(GStrv) names = g_strsplit(g_strchomp(output), "\n", 0);

    assert_true(g_strv_length(names) > 300);
    for (char **name = names; *name; name++) {
        check_with_localtime(*name, 1840, 2101);
        check_with_localtime(*name, 9998, 10000);
    }
    check_with_zdump(years ? years : "2027,2029");
    check_with_zdump("2037,2039");
    check_with_zdump("2099,2101");
}

static void every_slim_zone_is_right(void **state)
{
    (void)state;
    check_every_zone("slim");
}

static void every_fat_zone_is_right(void **state)
{
    (void)state;
    check_every_zone("fat");
}

/* A file of version 2 that lists no changes. */
static GString *file_with_rule(const char *rule)
{
    static const char block[44 + 6 + 1] = {'T', 'Z', 'i', 'f', '2', [39] = 1, [43] = 1};
    GString *file = g_string_new_len(block, sizeof block);

    g_string_append_len(file, block, sizeof block);
    g_string_append_printf(file, "\n%s\n", rule);
    return file;
}

static struct tzif *tzif_with_rule(const char *rule)
{
    g_autoptr(GString) file = file_with_rule(rule);

    return tzif_new((struct bytes){file->str, file->len});
}

static void every_form_of_rule_holds_for_centuries(void **state)
{
    (void)state;
    for (const char *const *rule = CHOICES(
             "IST-1GMT0,M10.5.0,M3.5.0/1", "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
             "EET-2EEST,M3.4.4/50,M10.4.4/50", "AAA+3:30:15BBB,M2.5.1/-167,M9.1.6/167",
             "<+0330>-3:30<+0430>,J59/24,J60/47:30", "AAA-12BBB-14,300,59/0:00:01", "<+0545>-5:45");
         *rule; rule++) {
        struct tzif *tzif = tzif_with_rule(*rule);

        require(tzif);
        g_setenv("TZ", *rule, true);
        tzset();
        for (time_t time = start_of(1971), end = start_of(2900); time < end;) {
            struct tm local;

            assert_int_equal(tzif_offset_s(tzif, time), localtime_r(&time, &local)->tm_gmtoff);
            time = MIN(tzif_next_change_s(tzif, time), time + 100 * DAY_S) - 1;
            assert_int_equal(tzif_offset_s(tzif, time), localtime_r(&time, &local)->tm_gmtoff);
            time++;
        }
        tzif_free(tzif);
    }
}

static void daylight_time_can_last_all_year(void **state)
{
    struct tzif *tzif = tzif_with_rule("EST5EDT,0/0,J365/25");

    (void)state;
    for (int year = 1970; year < 2900; year++) {
        assert_int_equal(tzif_offset_s(tzif, start_of(year) + 5 * DAY_S / 24), -4 * 3600);
        assert_int_equal(tzif_next_change_s(tzif, start_of(year)), INT64_MAX);
    }
    tzif_free(tzif);
}

static void a_bad_rule_is_refused(void **state)
{
    (void)state;
    for (const char *const *rule =
             CHOICES("EST", "5", "<EST5", "EST24", "EST5:60", "EST5EDT", "EST5EDT,M3.2.0",
                     "EST5EDT,M13.2.0,M11.1.0", "EST5EDT,M3.0.0,M11.1.0", "EST5EDT,M3.2.7,M11.1.0",
                     "EST5EDT,J0,J9", "EST5EDT,1,366", "EST5EDT,1/168,9", "EST5EDT,1,9x",
                     "EST-23EDT,1,9", "EST99999999999999999999");
         *rule; rule++)
        assert_null(tzif_with_rule(*rule));
}

static void a_damaged_file_is_refused_or_harmless(void **state)
{
    g_autoptr(GBytes) original = system_file("Europe/Dublin");
    const struct bytes whole = bytes_in(original);
    size_t refused = 0;

    (void)state;
    for (size_t i = 0; i < whole.size; i++) {
        g_autofree char *cut = g_memdup2(whole.data, i);
        g_autofree char *changed = g_memdup2(whole.data, whole.size);

        assert_null(tzif_new((struct bytes){cut, i}));
        changed[i] = (char)(changed[i] ^ 1 << i % 7 ^ (i % 3 ? 0 : 0x80));

        struct tzif *tzif = tzif_new((struct bytes){changed, whole.size});

        refused += !tzif;
        for (int year = 1; tzif && year < 10000; year += year / 100 == 19 ? 3 : 99) {
            assert_true(ABS(tzif_offset_s(tzif, start_of(year))) < DAY_S);
            assert_true(tzif_next_change_s(tzif, start_of(year)) > start_of(year));
        }
        tzif_free(tzif);
    }
    assert_true(refused > 100);
}

static void an_old_name_is_found_through_its_link(void **state)
{
    (void)state;
    put_file("tzdata.zi", bytes_of("Z America/New_York -5 u E%sT\nL America/New_York US/Eastern\n"
                                   "L US/Eastern Older\nL Here There\nL There Here\n"));
    install("America/New_York");
    assert_string_equal(zone_name(find("us/eastern")), "US/Eastern");
    check_offset(find("US/Eastern"), JULY_2027_S, -4 * 3600L);
    check_offset(find("Older"), JULY_2027_S, -4 * 3600L);
    assert_false(zone_is_missing(zone_find_stored(zones, bytes_of("US/Eastern"))));
    check_refused("Here", "missing or damaged");
    assert_int_equal(zones_missing(zones), 0);
}

static void a_missing_zone_comes_back_only_by_a_retry(void **state)
{
    const struct zone *zone = zone_find_stored(zones, bytes_of("Europe/Berlin"));

    (void)state;
    assert_false(zone_is_missing(NULL));
    assert_true(zone_is_missing(zone));
    assert_ptr_equal(zone_find_stored(zones, bytes_of("Europe/Berlin")), zone);
    assert_int_equal(zones_missing(zones), 1);
    assert_int_equal(zone_resolve(zone, SECONDS(JULY_2027_S)).us, SECONDS(JULY_2027_S));
    check_refused("Europe/Berlin", "install tzdata");
    assert_false(zones_retry(zones));

    install("tzdata.zi");
    assert_false(zones_retry(zones));
    put_file("Europe/Berlin", bytes_of("TZif2"));
    assert_false(zones_retry(zones));

    install("Europe/Berlin");
    check_refused("Europe/Berlin", "unknown time zone");
    assert_true(zone_is_missing(zone_find_stored(zones, bytes_of("Europe/Berlin"))));
    assert_true(zones_retry(zones));
    assert_false(zones_retry(zones));
    assert_int_equal(zones_missing(zones), 0);
    assert_ptr_equal(find("europe/berlin"), zone);
    assert_string_equal(zone_name(zone), "Europe/Berlin");
    check_offset(zone, JULY_2027_S, 2 * 3600L);
}

static void a_new_zone_is_found_once_it_is_installed(void **state)
{
    (void)state;
    put_file("tzdata.zi", bytes_of("Z Etc/UTC 0 - UTC\n"));
    install("Asia/Tokyo");
    check_refused("Asia/Tokyo", "use a name such as");
    install("tzdata.zi");
    check_offset(find("Asia/Tokyo"), JULY_2027_S, 9 * 3600L);
}

static void a_stored_name_is_never_a_path(void **state)
{
    (void)state;
    install("tzdata.zi");
    install("Asia/Tokyo");
    assert_true(zone_is_missing(zone_find_stored(zones, bytes_of("Asia/../Asia/Tokyo"))));
    assert_false(zones_retry(zones));
}

#define ZONE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ZONE_TEST(every_slim_zone_is_right),
        ZONE_TEST(every_fat_zone_is_right),
        cmocka_unit_test(every_form_of_rule_holds_for_centuries),
        cmocka_unit_test(daylight_time_can_last_all_year),
        cmocka_unit_test(a_bad_rule_is_refused),
        cmocka_unit_test(a_damaged_file_is_refused_or_harmless),
        ZONE_TEST(an_old_name_is_found_through_its_link),
        ZONE_TEST(a_missing_zone_comes_back_only_by_a_retry),
        ZONE_TEST(a_new_zone_is_found_once_it_is_installed),
        ZONE_TEST(a_stored_name_is_never_a_path),
    };

    return RUN_TESTS(tests);
}
