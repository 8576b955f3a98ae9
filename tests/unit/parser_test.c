/* Requests, however they are cut into pieces. */
#include "resp/parser.h"
#include "support/check.h"

/* What the parser makes of the input when it arrives `piece` bytes at a time. */
static char *transcript(const char *input, size_t piece, bool before_login)
{
    const struct parser_limits limits = {4, 8, 48, before_login};
    struct parser *parser = parser_new();
    GString *text = g_string_new("");
    size_t start = 0;
    size_t end = 0;

    for (enum parse_result result = PARSE_MORE; result != PARSE_MALFORMED;) {
        if (result == PARSE_MORE && end == strlen(input))
            break;
        if (result == PARSE_MORE)
            end = MIN(end + piece, strlen(input));

        /* A fresh copy each time, so that a pointer kept into the last one shows. */
        g_autofree char *moved = g_strndup(input + start, end - start);
        struct request request;
        struct failure failure;
        size_t used;

        result = parser_next(parser, (struct bytes){moved, end - start}, &limits, &request, &used,
                             &failure);
        start += used;
        for (size_t i = 0; result == PARSE_REQUEST && i < request.count; i++)
            g_string_append_printf(text, "%s%s", printable(request.words[i]).text,
                                   i + 1 < request.count ? "," : ";");
        if (result == PARSE_REFUSED || result == PARSE_MALFORMED)
            g_string_append_printf(text, "!%s;", failure.text);
    }
    parser_free(parser);
    return g_string_free(text, false);
}

static void check(const char *input, bool before_login, const char *expected)
{
    for (size_t piece = 1; piece <= strlen(input); piece++) {
        g_autofree char *text = transcript(input, piece, before_login);

        assert_string_equal(text, expected);
    }
}

static void arrays_and_inline_requests_mix(void **state)
{
    (void)state;
    check("*2\r\n$4\r\nECHO\r\n$2\r\n\r\n\r\n\r\n*0\r\n*-1\r\nPING\n  a\t\"b c\" 'd\\'' "
          "\"\\x41\\n\"\r\n*1\r\n$0\r\n\r\n",
          false, "ECHO,\\x0d\\x0a;PING;a,b c,d',A\\x0a;;");
}

static void a_request_past_a_limit_is_skipped(void **state)
{
    (void)state;
    check("*3\r\n$1\r\na\r\n$9\r\n123456789\r\n$1\r\nb\r\nPING\n", false,
          "!an argument of 9 bytes is larger than max-payload (8 bytes);PING;");
    check("*5\r\n$0\r\n\r\n$0\r\n\r\n$0\r\n\r\n$0\r\n\r\n$0\r\n\r\nPING\n", false,
          "!the request has more than 4 arguments;PING;");
    check("*4\r\n$8\r\n12345678\r\n$8\r\n12345678\r\n$8\r\n12345678\r\n$8\r\n12345678\r\nPING\n",
          false, "!the request is larger than 48 bytes;PING;");
}

static void a_malformed_request_gets_the_words_of_redis(void **state)
{
    (void)state;
    check("*x\r\n", false, "!Protocol error: invalid multibulk length;");
    check("*99999999999\r\n", false, "!Protocol error: invalid multibulk length;");
    check("*1\r\n:1\r\n", false, "!Protocol error: expected '$', got ':';");
    check("*1\r\n$-1\r\n", false, "!Protocol error: invalid bulk length;");
    check("*1\r\n$1\r\nabc", false, "!Protocol error: invalid bulk length;");
    check("ECHO \"open\n", false, "!Protocol error: unbalanced quotes in request;");
    check("*5\r\n", true, "!Protocol error: unauthenticated multibulk length;");
    check("*1\r\n$9\r\n", true, "!Protocol error: unauthenticated bulk length;");
}

static void an_endless_line_is_refused(void **state)
{
    g_autofree char *line = g_strnfill(70000, 'x');
    g_autofree char *text = transcript(line, 1000, false);

    (void)state;
    assert_string_equal(text, "!Protocol error: too big inline request;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_and_inline_requests_mix),
        cmocka_unit_test(a_request_past_a_limit_is_skipped),
        cmocka_unit_test(a_malformed_request_gets_the_words_of_redis),
        cmocka_unit_test(an_endless_line_is_refused),
    };

    return RUN_TESTS(tests);
}
