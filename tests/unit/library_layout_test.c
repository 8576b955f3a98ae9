/* The public structs lie as programs built with release 1.0 expect, and can grow at their ends. */
#include "support/check.h"

#include <delayq.h>

/* One line for each struct that a caller allocates: its last member in 1.0, and its size then. */
#define ENDED_AT(type, member, size)                                                               \
    assert_int_equal(offsetof(type, member) + sizeof((type){0}.member), size)

static void nothing_is_inserted_among_the_members_of_1_0(void **state)
{
    (void)state;
    if (sizeof(void *) != 8)
        skip();
    ENDED_AT(delayq_client_options, tls_key_file, 64);
    ENDED_AT(delayq_job_options, reserved, 136);
    ENDED_AT(delayq_take_options, reserved, 40);
    ENDED_AT(delayq_nack_options, reserved, 40);
    ENDED_AT(delayq_queue_options, rate_span_ms, 80);
    ENDED_AT(delayq_executor_options, reserved, 56);
}

/* Bytes of padding at the end could not become a field, since a caller need not have cleared them.
 */
static void structs_end_without_padding(void **state)
{
    (void)state;
    ENDED_AT(delayq_client_options, password_file, sizeof(delayq_client_options));
    ENDED_AT(delayq_job_options, reserved3, sizeof(delayq_job_options));
    ENDED_AT(delayq_nack_options, reserved3, sizeof(delayq_nack_options));
    ENDED_AT(delayq_queue_options, backoff_step_count, sizeof(delayq_queue_options));
    ENDED_AT(delayq_group_options, rate_span_ms, sizeof(delayq_group_options));
    ENDED_AT(delayq_pause_options, id, sizeof(delayq_pause_options));
}

/* These have no `size`, so the library could not tell an older caller's from its own. */
static void structs_without_a_size_never_grow(void **state)
{
    (void)state;
    assert_int_equal(sizeof(delayq_id), sizeof(size_t) + 256);
    assert_int_equal(sizeof(delayq_bytes), sizeof(char *) + sizeof(size_t));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_inserted_among_the_members_of_1_0),
        cmocka_unit_test(structs_end_without_padding),
        cmocka_unit_test(structs_without_a_size_never_grow),
    };

    return RUN_TESTS(tests);
}
