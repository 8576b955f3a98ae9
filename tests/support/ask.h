/* A machine for a test in which nothing may go wrong with it. */
#pragma once

#include "support/machine.h"

/* As machine_say, in the first session. Fails the test if there is no reply. */
__attribute__((format(printf, 2, 3))) const char *ask(struct machine *machine, const char *format,
                                                      ...);

/* Starts it. One that is running first commits what it has, and is killed. */
void restart(struct machine *machine);

enum {
    MACHINE_TEST_SEGMENT_BYTES = 1024 * 1024
};

/* For cmocka: the state is a machine that has started. A test's own setup must g_new it too. */
int machine_setup(void **state);
int machine_teardown(void **state);

#define machine_test_with(function, setup)                                                         \
    cmocka_unit_test_setup_teardown(function, setup, machine_teardown)
#define machine_test(function) machine_test_with(function, machine_setup)
