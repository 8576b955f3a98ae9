/* When batches leave, for closed-loop clients on a made-up disk; and the figures on turns and
 * lateness. */
#include "net/pacing.h"
#include "request/lateness.h"
#include "request/turn_times.h"
#include "support/check.h"

struct disk {
    struct pacing pacing;
    int64_t now_us;
    int64_t busy_us;
    int64_t commit_us;
};

static void serve(struct disk *disk, int clients)
{
    for (int i = 0; i < clients; i++)
        pacing_note_client(&disk->pacing);
    disk->busy_us += 10 * (int64_t)clients;
}

/* One commit, during which that many more clients ask. */
static void commit(struct disk *disk, int clients)
{
    pacing_note_seal(&disk->pacing, disk->now_us);
    serve(disk, clients);
    disk->now_us += disk->commit_us;
    pacing_note_commit(&disk->pacing, disk->now_us, disk->busy_us);
}

static int64_t wait_us(struct disk *disk)
{
    return MAX(pacing_wait_until_us(&disk->pacing, disk->now_us) - disk->now_us, 0);
}

static void on_a_quick_disk_a_batch_leaves_at_once(void **state)
{
    struct disk disk = {.commit_us = 200};

    (void)state;
    serve(&disk, 49);
    commit(&disk, 1);
    assert_int_equal(wait_us(&disk), 0);
}

static void on_a_slow_disk_it_waits_until_all_are_back(void **state)
{
    struct disk disk = {.commit_us = 5000};

    (void)state;
    serve(&disk, 25);
    commit(&disk, 25);
    serve(&disk, 24);
    assert_int_equal(wait_us(&disk), 2500);
    serve(&disk, 1);
    assert_int_equal(wait_us(&disk), 0);
}

static void a_lone_client_never_waits(void **state)
{
    struct disk disk = {.commit_us = 5000};

    (void)state;
    for (int i = 0; i < 10; i++) {
        serve(&disk, 1);
        commit(&disk, 0);
        assert_int_equal(wait_us(&disk), 0);
    }
}

static void it_seldom_waits_for_clients_that_do_not_come_back(void **state)
{
    struct disk disk = {.commit_us = 5000};
    int waits = 0;

    (void)state;
    for (int i = 0; i < 2000; i++) {
        commit(&disk, 5);
        waits += wait_us(&disk) > 0;
        disk.now_us += wait_us(&disk);
        assert_int_equal(wait_us(&disk), 0);
    }
    assert_in_range(waits, 1, 20);
}

static void lateness_includes_the_commit(void **state)
{
    struct lateness lateness;

    (void)state;
    lateness_init(&lateness);
    lateness_hold(&lateness, 7, 1000);
    lateness_hold(&lateness, 8, 500);
    lateness_release(&lateness, 6, 1100);
    assert_int_equal(lateness.worst_us, 0);
    lateness_release(&lateness, 7, 6000);
    assert_int_equal(lateness.worst_us, 5000);
    lateness_release(&lateness, 8, 9000);
    assert_int_equal(lateness.worst_us, 8500);
    lateness_fini(&lateness);
}

static void the_longest_turn_is_remembered_for_over_a_minute(void **state)
{
    struct turn_times turns = {0};

    (void)state;
    turn_times_begin(&turns, SECONDS(59));
    turn_times_begin(&turns, SECONDS(59) + 5);
    turn_times_end(&turns, SECONDS(59) + 900);
    turn_times_begin(&turns, SECONDS(61));
    turn_times_end(&turns, SECONDS(61) + 30);
    assert_int_equal(turn_times_longest_us(&turns, SECONDS(119)), 900);
    assert_int_equal(turn_times_longest_us(&turns, SECONDS(121)), 30);
    assert_int_equal(turn_times_longest_us(&turns, SECONDS(181)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_quick_disk_a_batch_leaves_at_once),
        cmocka_unit_test(on_a_slow_disk_it_waits_until_all_are_back),
        cmocka_unit_test(a_lone_client_never_waits),
        cmocka_unit_test(it_seldom_waits_for_clients_that_do_not_come_back),
        cmocka_unit_test(lateness_includes_the_commit),
        cmocka_unit_test(the_longest_turn_is_remembered_for_over_a_minute),
    };

    return RUN_TESTS(tests);
}
