/* Trees that are too large or too deep for the model: their work takes many slices. */
#include "core/family.h"
#include "request/dispatch.h"
#include "support/ask.h"
#include "support/check.h"

#include <inttypes.h>

enum {
    SEGMENT_BYTES = 16384,
    BRANCHES = 20,
    LEAVES = 1000, /* of each branch */
    CHILDREN = BRANCHES * LEAVES
};

static int set_up(void **state)
{
    struct machine *machine = *state = g_new(struct machine, 1);

    machine_init(machine, 1, SEGMENT_BYTES);
    restart(machine);
    return 0;
}

static struct core *core_of(const struct machine *machine)
{
    return store_core(machine->store);
}

static int64_t number_in(const char *reply)
{
    require(reply[0] == ':');
    return g_ascii_strtoll(reply + 1, NULL, 10);
}

static int64_t field_in(const char *map, const char *field)
{
    g_autofree char *key = g_strdup_printf("\n%s\r\n", field);

    require(strstr(map, key));
    return number_in(strstr(map, key) + strlen(key));
}

static char *receipt_in(const char *delivery)
{
    const char *start = strstr(delivery, "\nr-");

    require(start);
    return g_strndup(start + 1, strcspn(start + 1, "\r"));
}

static void assert_made(const char *reply)
{
    if (reply[0] != '$' || reply[1] == '-')
        fail_test("no job was made: %s", reply);
}

/* In two queues. `fields` are JOBLOAD's. */
static void add_children(struct machine *machine, const char *parent, int first, int count,
                         const char *fields)
{
    for (int id = first; id < first + count; id++)
        assert_made(ask(machine, "JOBLOAD q%d id %d payload x parent-queue top parent-id %s %s",
                        id % 2, id, parent, fields));
}

static void grow_wide_tree(struct machine *machine, const char *fields)
{
    assert_made(ask(machine, "ENQUEUE top x ID root"));
    add_children(machine, "root", 0, CHILDREN, fields);
}

static void grow_branching_tree(struct machine *machine, const char *branch_options,
                                const char *leaf_fields)
{
    assert_made(ask(machine, "ENQUEUE top x ID root"));
    for (int branch = 0; branch < BRANCHES; branch++) {
        g_autofree char *id = g_strdup_printf("branch-%d", branch);

        assert_made(ask(machine, "ENQUEUE top x ID %s PARENT top root %s", id, branch_options));
        add_children(machine, id, branch * LEAVES, LEAVES, leaf_fields);
    }
}

static void make_garbage(struct machine *machine)
{
    assert_made(ask(machine, "ENQUEUE churn %0*d ID only REPLACE", SEGMENT_BYTES / 4, 0));
}

static void start_compaction(struct machine *machine)
{
    require(machine_settle(machine));
    while (!store_stats(machine->store).compacting)
        make_garbage(machine);
    ask(machine, "QDEL churn");
}

static void cut_power(struct machine *machine, int64_t down_us)
{
    machine_stop(machine, false);
    fake_disk_cut_power(machine->disk, &machine->random);
    machine->settings.test_clock_us += down_us;
    require(machine_load(machine) && machine_start(machine));
}

typedef int64_t count_fn(const struct core *core);

static int64_t count_dead(const struct core *core)
{
    return core->jobs[JOB_DEAD];
}

static int64_t count_holding_root(const struct core *core)
{
    return family_failed(
        job_family(queue_find_job(queue_find(core, bytes_of("top")), bytes_of("root"))));
}

struct interruption {
    struct machine *machine;
    count_fn *count_left;
    int64_t count;
    uint64_t batches;
};

static void crash_when_reached(void *context, uint64_t batch)
{
    struct interruption *at = context;
    struct fake_disk *disk = at->machine->disk;

    (void)batch;
    at->batches++;
    if (disk->fault == FAULT_NONE && at->count_left(core_of(at->machine)) <= at->count) {
        disk->fault = FAULT_CRASH;
        disk->fault_at = disk->calls + 1;
    }
}

/* Cuts the power while the command runs, once only so many jobs are left to it. */
static void interrupt(struct machine *machine, const char *line, count_fn *count_left,
                      int64_t count, int64_t down_us)
{
    struct interruption at = {machine, count_left, count, 0};

    machine->on_seal = crash_when_reached;
    machine->context = &at;
    require(!machine_say(machine, 0, bytes_of(line)) || !machine_settle(machine));
    require(machine->failed && at.batches > 2);
    machine->on_seal = NULL;
    machine->disk->fault = FAULT_NONE;
    cut_power(machine, down_us);
}

static void assert_nothing_is_left(struct machine *machine)
{
    for (int life = 0; life < 2; life++) {
        require(machine_settle(machine));
        assert_int_equal(core_job_count(core_of(machine)), 0);
        assert_true(machine_counts_only_queues(machine));
        restart(machine);
    }
}

static void a_cancel_that_has_begun_is_finished(void **state)
{
    struct machine *machine = *state;

    grow_branching_tree(machine, "", "");
    start_compaction(machine);
    interrupt(machine, "CANCEL top root CHILDREN", core_job_count, CHILDREN * 3 / 4, 0);
    assert_in_range(core_job_count(core_of(machine)), CHILDREN / 2, CHILDREN - LEAVES);
    assert_nothing_is_left(machine);
}

/* Another session's CANCEL, of which only the first slice has run. */
static void begin_cancel(struct machine *machine)
{
    struct bytes words[] = {bytes_of("CANCEL"), bytes_of("top"), bytes_of("root"),
                            bytes_of("CHILDREN")};

    require(machine_settle(machine));
    dispatch_request(&machine->sessions[1], &(struct request){G_N_ELEMENTS(words), words});
    require(core_of(machine)->cancelled.head);
}

/* A cancel outruns compaction, so this one is hidden from the core until that has caught up. */
static void a_cancel_outlasts_its_record(void **state)
{
    struct machine *machine = *state;

    grow_branching_tree(machine, "", "");
    begin_cancel(machine);

    struct core *core = core_of(machine);
    GQueue hidden = core->cancelled;
    uint64_t batch = core->batch;

    g_queue_init(&core->cancelled);
    while (store_log_status(machine->store)->trimmed <= batch)
        make_garbage(machine);
    ask(machine, "QDEL churn");
    require(machine_settle(machine));
    core->cancelled = hidden;
    cut_power(machine, 0);
    assert_int_equal(core_job_count(core_of(machine)), BRANCHES + CHILDREN);
    assert_nothing_is_left(machine);
}

static void a_branch_that_expires_saves_no_leaf_from_a_cancel(void **state)
{
    struct machine *machine = *state;

    grow_branching_tree(machine, "MAXLATE 1m", "");
    interrupt(machine, "CANCEL top root CHILDREN", core_job_count, CHILDREN * 3 / 4, HOURS(1));
    assert_nothing_is_left(machine);
}

static void no_command_saves_a_leaf_from_a_cancel(void **state)
{
    static const char *const lines[] = {"CANCEL top branch", "CANCEL top twig",
                                        "ACK top %s",        "PURGE top ALL",
                                        "QDEL top",          "ENQUEUE top y ID branch REPLACE"};
    struct machine *machine = *state;

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        assert_made(ask(machine, "ENQUEUE top x ID root"));
        assert_made(ask(machine, "ENQUEUE top x ID branch PARENT top root"));
        assert_made(ask(machine, "ENQUEUE top x ID twig PARENT top branch"));

        g_autofree char *receipt = receipt_in(ask(machine, "TAKE top"));
        g_autoptr(GString) line = g_string_new(lines[i]);

        g_string_replace(line, "%s", receipt, 1);
        add_children(machine, "twig", 0, 2, "");
        begin_cancel(machine);
        assert_int_not_equal(ask(machine, "%s", line->str)[0], '-');
        restart(machine);
        ask(machine, "QDEL top");
        assert_nothing_is_left(machine);
    }
}

static void released_children_go_whatever_becomes_of_the_power(void **state)
{
    struct machine *machine = *state;

    grow_wide_tree(machine, "state done");
    start_compaction(machine);
    assert_int_equal(field_in(ask(machine, "JOB top root"), "children-done"), CHILDREN);
    interrupt(machine, "TAKE top NOACK", core_job_count, CHILDREN / 2, 0);
    assert_in_range(core_job_count(core_of(machine)), CHILDREN / 2, CHILDREN - LEAVES);
    assert_nothing_is_left(machine);
}

static void a_retry_that_was_cut_short_can_be_sent_again(void **state)
{
    struct machine *machine = *state;

    grow_branching_tree(machine, "", "state dead");
    start_compaction(machine);
    interrupt(machine, "RETRY top root CHILDREN", count_dead, CHILDREN / 2, 0);

    int64_t dead = count_dead(core_of(machine));

    assert_in_range(dead, CHILDREN / 2, CHILDREN - LEAVES);
    assert_contains(ask(machine, "FAILING top"), "child-failed");
    assert_int_equal(number_in(ask(machine, "RETRY top root CHILDREN")), dead);
    assert_string_equal(ask(machine, "FAILING top"), "*0\r\n");
    for (int left = CHILDREN; left > 0; left--) {
        if (left == CHILDREN / 2 + BRANCHES)
            assert_string_equal(ask(machine, "TAKE top"), "*-1\r\n");
        assert_contains(ask(machine, "TAKE q0 OR q1 NOACK"), "*6\r\n");
    }
    for (int left = BRANCHES; left > 0; left--)
        assert_contains(ask(machine, "TAKE top NOACK"), "branch-");
    assert_contains(ask(machine, "TAKE top NOACK"), "root");
    assert_nothing_is_left(machine);
}

static void a_skip_that_was_cut_short_can_be_sent_again(void **state)
{
    struct machine *machine = *state;

    grow_wide_tree(machine, "state dead");
    assert_int_equal(number_in(ask(machine, "PURGE q0 dead")), CHILDREN / 2);
    assert_int_equal(field_in(ask(machine, "JOB top root"), "children-removed"), CHILDREN / 2);
    add_children(machine, "root", CHILDREN, CHILDREN / 2, "state expired");
    start_compaction(machine);
    interrupt(machine, "SKIPFAILED top root", count_holding_root, CHILDREN, 0);
    assert_contains(ask(machine, "JOB top root"), "child-failed");
    assert_in_range(number_in(ask(machine, "SKIPFAILED top root")), CHILDREN, CHILDREN + LEAVES);
    restart(machine);
    assert_int_equal(field_in(ask(machine, "JOB top root"), "children-failed"), CHILDREN);
    assert_contains(ask(machine, "TAKE top"), "root");
}

static void a_tree_has_at_most_100_levels(void **state)
{
    struct machine *machine = *state;

    assert_made(ask(machine, "ENQUEUE q1 x ID 1"));
    for (int level = 2; level <= TREE_MAX_LEVELS; level++)
        assert_made(ask(machine, "ENQUEUE q%d x ID %d PARENT q%d %d", level % 2, level,
                        (level - 1) % 2, level - 1));
    restart(machine);
    assert_contains(ask(machine, "ENQUEUE q1 x PARENT q0 100"), "level 100");

    g_autofree char *receipt = receipt_in(ask(machine, "TAKE q0"));

    ask(machine, "MULTI");
    ask(machine, "GUARD q0 %s", receipt);
    ask(machine, "ENQUEUE q1 x PARENT q0 100");
    assert_contains(ask(machine, "EXEC"), "-EXECABORT");
    ask(machine, "NACK q0 %s DEAD", receipt);
    assert_int_equal(number_in(ask(machine, "RETRY q1 1 CHILDREN")), 1);

    /* Without its root, the tree has room for one more. */
    ask(machine, "CANCEL q1 1");
    assert_made(ask(machine, "ENQUEUE q1 x ID 101 PARENT q0 100"));
    assert_contains(ask(machine, "ENQUEUE q0 x PARENT q1 101"), "level 100");
    assert_contains(ask(machine, "CANCEL q0 2 CHILDREN"), "delayed");
    assert_nothing_is_left(machine);
}

static int fill_with_tree(struct machine *machine, int leaves_per_branch)
{
    int count = 0;

    assert_made(ask(machine, "ENQUEUE top x ID root"));
    for (int branch = 0; machine->sessions[0].reply.buffer.data[0] == '$'; count++) {
        if (count % (leaves_per_branch + 1) == 0)
            ask(machine, "ENQUEUE top x ID %d PARENT top root", branch = count);
        else
            ask(machine, "ENQUEUE q%d x PARENT top %d", count % 2, branch);
    }
    assert_contains(machine->sessions[0].reply.buffer.data, "-FULL ");
    return count;
}

static void a_tree_that_fills_the_disk_can_be_cancelled(void **state)
{
    static const int leaves_per_branch[] = {0, 1, 100000};
    struct machine *machine = *state;

    machine->disk->capacity_bytes = 40 * SEGMENT_BYTES;
    for (size_t i = 0; i < G_N_ELEMENTS(leaves_per_branch); i++) {
        assert_true(fill_with_tree(machine, leaves_per_branch[i]) > LEAVES);
        assert_contains(ask(machine, "CANCEL top root CHILDREN"), "delayed");
        assert_nothing_is_left(machine);
    }
}

static void a_tree_that_fills_the_disk_can_be_worked_off(void **state)
{
    struct machine *machine = *state;

    machine->disk->capacity_bytes = 40 * SEGMENT_BYTES;
    fill_with_tree(machine, 100000);
    for (int64_t left = core_job_count(core_of(machine)); left > 0; left--) {
        const char *delivery = ask(machine, "TAKE q0 OR q1 OR top");
        g_auto(GStrv) lines = g_strsplit(delivery, "\r\n", 4);

        if (delivery[0] == '-')
            fail_test("with %" PRId64 " jobs left: %s", left, delivery);

        g_autofree char *receipt = receipt_in(delivery);

        assert_string_equal(ask(machine, "ACK %s %s", lines[2], receipt), ":1\r\n");
    }
    assert_nothing_is_left(machine);
}

/* The sweep has replied, and takes several turns to reach the parent. */
static void a_child_has_no_parent_once_that_is_purged(void **state)
{
    static const char *const lines[][2] = {
        {"JOB q0 0", "*-1"}, {"ENQUEUE q0 y ID 0", "$1"}, {"ENQUEUE q0 y ID 2 REPLACE", "$1"}};
    struct machine *machine = *state;

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        assert_made(ask(machine, "ENQUEUE top x ID root"));
        add_children(machine, "root", 0, 1, "state done");
        add_children(machine, "root", 2, 1, "");
        for (int other = 0; other < LEAVES; other++)
            assert_made(ask(machine, "ENQUEUE top x PAUSED"));
        assert_int_equal(number_in(ask(machine, "PURGE top ALL")), LEAVES + 1);
        assert_true(g_str_has_prefix(ask(machine, "%s", lines[i][0]), lines[i][1]));
        ask(machine, "QDEL q0");
    }
}

static void a_worker_that_waits_gets_the_parent_only_after_its_last_child(void **state)
{
    struct machine *machine = *state;

    assert_made(ask(machine, "ENQUEUE top x ID root"));
    add_children(machine, "root", 0, 2, "");
    assert_string_equal(machine_say(machine, 1, bytes_of("BTAKE top")), "");
    assert_made(ask(machine, "ENQUEUE top y ID root REPLACE"));
    ask(machine, "TAKE q0 NOACK");
    require(machine_settle(machine));
    assert_int_equal(machine->wakeups->len, 0);
    ask(machine, "TAKE q1 NOACK");
    require(machine_settle(machine));
    assert_int_equal(machine->wakeups->len, 1);
}

static void a_restart_does_not_count_the_wait_for_children_as_lag(void **state)
{
    struct machine *machine = *state;

    assert_made(ask(machine, "ENQUEUE top x ID root"));
    add_children(machine, "root", 0, 1, "");
    ask(machine, "CLOCK ADVANCE 1h");
    ask(machine, "TAKE q0 NOACK");
    require(machine_settle(machine));
    ask(machine, "CLOCK ADVANCE 2s");
    assert_int_equal(field_in(ask(machine, "QSTAT top"), "lag"), 2000);
    restart(machine);
    assert_int_equal(field_in(ask(machine, "QSTAT top"), "lag"), 2000);
}

#define TEST(name) machine_test_with(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cancel_that_has_begun_is_finished),
        TEST(a_cancel_outlasts_its_record),
        TEST(a_branch_that_expires_saves_no_leaf_from_a_cancel),
        TEST(no_command_saves_a_leaf_from_a_cancel),
        TEST(released_children_go_whatever_becomes_of_the_power),
        TEST(a_retry_that_was_cut_short_can_be_sent_again),
        TEST(a_skip_that_was_cut_short_can_be_sent_again),
        TEST(a_tree_has_at_most_100_levels),
        TEST(a_tree_that_fills_the_disk_can_be_cancelled),
        TEST(a_tree_that_fills_the_disk_can_be_worked_off),
        TEST(a_child_has_no_parent_once_that_is_purged),
        TEST(a_worker_that_waits_gets_the_parent_only_after_its_last_child),
        TEST(a_restart_does_not_count_the_wait_for_children_as_lag),
    };

    return RUN_TESTS(tests);
}
