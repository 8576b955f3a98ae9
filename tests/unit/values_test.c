/* Durations, times and other text as people write it. */
#include "base/duration.h"
#include "base/timestamp.h"
#include "core/token.h"
#include "support/check.h"

#define NEW_YEAR_US SECONDS(1798761600)

static void durations_are_read_exactly(void **state)
{
    static const struct {
        const char *text;
        int64_t ms;
    } examples[] = {{"0", 0},
                    {"0.0", 0},
                    {"250ms", 250},
                    {"1500.0MS", 1500},
                    {"1.5h", 5400000},
                    {"1h30m", 5400000},
                    {" 1h 30m\r", 5400000},
                    {"5 s", 5000},
                    {".5s", 500},
                    {"0.1s0.2s", 300},
                    {"1.1h", 3960000},
                    {"0.0000000000000000000001s", 1},
                    {"2W", 1209600000},
                    {"-5s", -5000},
                    {"+1m", 60000},
                    {"36525d", 3155760000000}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct failure failure;
        int64_t us;
        int64_t again_us;

        require(duration_parse(bytes_of(examples[i].text), &us, &failure));
        assert_int_equal(us, MILLISECONDS(examples[i].ms));
        require(duration_parse(bytes_of(duration_format(us).text), &again_us, &failure));
        assert_int_equal(again_us, us);
    }
}

static void a_bad_duration_is_explained(void **state)
{
    static const char *const examples[][2] = {
        {"5", "needs a unit"},           {"1h30", "needs a unit"},
        {"-5", "needs a unit"},          {"", "needs a duration"},
        {"5sec", "ms, s, m, h, d or w"}, {"1,5h", "needs a duration"},
        {"1e3s", "needs a duration"},    {"1h-5m", "needs a duration"},
        {"36525d1ms", "100 years"},      {"99999999999999999999999w", "100 years"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct failure failure;
        int64_t us;

        assert_false(duration_parse(bytes_of(examples[i][0]), &us, &failure));
        assert_contains(failure.text, examples[i][1]);
    }
}

static void times_are_read_in_every_usual_form(void **state)
{
    static const struct {
        const char *text;
        int64_t after_ms;
        bool local;
    } examples[] = {{"1798761600000", 0, false},
                    {"2027-01-01T00:00:00Z", 0, false},
                    {"2027-01-01t00:00z", 0, false},
                    {"2027-01-01 02:00+02:00", 0, false},
                    {"2027-01-01 02:00:00 +0200", 0, false},
                    {"2026-12-31 19:00:00-05", 0, false},
                    {"2027-01-01 00:00:00 UTC", 0, false},
                    {"2026-12-31T23:59:60Z", 0, false},
                    {"2027-01-01T00:00:00.25Z", 250, false},
                    {"2027-01-01T00:00:00.000000001Z", 1, false},
                    {"2027-01-01 00:01", 60000, true}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct failure failure;
        struct timestamp time;

        require(timestamp_parse(bytes_of(examples[i].text), &time, &failure));
        assert_int_equal(time.us, NEW_YEAR_US + MILLISECONDS(examples[i].after_ms));
        assert_int_equal(time.local, examples[i].local);
    }
}

static void a_bad_time_is_explained(void **state)
{
    static const char *const examples[][2] = {{"1798761600", "seconds"},
                                              {"1798761600.5", "seconds"},
                                              {"-1", "seconds"},
                                              {"1798761600000000", "9999"},
                                              {"2027-02-29T00:00Z", "real date"},
                                              {"2027-01-01", "date and time"},
                                              {"2027-01-01T24:00Z", "real date"},
                                              {"2027-01-01T00:00+2", "real date"},
                                              {"9999-12-31T23:59-01:00", "9999"},
                                              {"", "real date"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct failure failure;
        struct timestamp time;

        assert_false(timestamp_parse(bytes_of(examples[i][0]), &time, &failure));
        assert_contains(failure.text, examples[i][1]);
    }
}

static void a_token_has_one_spelling(void **state)
{
    struct token token;

    (void)state;
    for (uint64_t number = UINT64_MAX; number > 0; number /= 3) {
        assert_int_equal(token_read_id(token_for_id(number, &token)), number);
        assert_int_equal(token_read_receipt(token_bytes(&token)), 0);
        assert_int_equal(token_read_receipt(token_for_receipt(number, &token)), number);
    }
    assert_int_equal(token_read_id(bytes_of("@01")), 0);
    assert_int_equal(token_read_id(bytes_of("@g000000000001")), 0);
}

static void text_from_clients_cannot_break_a_line(void **state)
{
    g_autofree char *long_text = g_strnfill(1000, 'x');

    (void)state;
    assert_string_equal(printable((struct bytes){"a\r\n\0\x1b\xff\xc3\xa9", 8}).text,
                        "a\\x0d\\x0a\\x00\\x1b\\xff\xc3\xa9");
    assert_true(g_str_has_suffix(printable(bytes_of(long_text)).text, "x..."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_exactly),
        cmocka_unit_test(a_bad_duration_is_explained),
        cmocka_unit_test(times_are_read_in_every_usual_form),
        cmocka_unit_test(a_bad_time_is_explained),
        cmocka_unit_test(a_token_has_one_spelling),
        cmocka_unit_test(text_from_clients_cannot_break_a_line),
    };

    return RUN_TESTS(tests);
}
