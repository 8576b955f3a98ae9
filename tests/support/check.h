/* cmocka, and a few assertions on text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Older cmocka has a macro named fail, as the server has a function. */
#include "base/failure.h"

#include <cmocka.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#undef fail

/* cmocka does not tell the analyser that a failed check never returns. */
#define fail_test(...)                                                                             \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

#define require(condition) ((condition) ? (void)0 : fail_test("not true: %s", #condition))

#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)

static inline void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("'%s' is not in: %s\n", part, text ? text : "(null)");
    _fail(file, line);
}

#define RUN_TESTS(tests)                                                                           \
    (cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS)
