#include "support/machine.h"

#include "base/report.h"
#include "base/words.h"
#include "command/table.h"
#include "core/family.h"
#include "core/format2.h"
#include "core/job_fields.h"
#include "request/background.h"
#include "request/dispatch.h"
#include "request/payload_reply.h"

#include <xxhash.h>

enum {
    MOST_TURNS = 5000,
    MOST_WORDS = 100
};

static struct zones *zones;

static bool is_present(struct session *session)
{
    return !session->closing;
}

static void wake(struct session *session)
{
    struct machine *machine = CONTAINER_OF(session->service, struct machine, service);
    struct wakeup wakeup = {(size_t)(session - machine->sessions), store_core(machine->store)->now,
                            machine->speaker && machine->speaker->reply.buffer.size > 0};

    if (wakeup.session > 0)
        g_array_append_val(machine->wakeups, wakeup);
}

static const struct session_methods session_methods = {.is_present = is_present, .wake = wake};

void machine_init(struct machine *machine, uint64_t seed, int64_t segment_bytes)
{
    *machine = (struct machine){.disk = fake_disk_new(),
                                .random = {seed},
                                .wakeups = g_array_new(false, false, sizeof(struct wakeup))};
    if (!zones && report_open("/dev/null", &machine->failure))
        zones = zones_new();
    settings_init(&machine->settings);
    machine->settings.segment_bytes = segment_bytes;
    machine->settings.test_clock_us = MACHINE_START_US;
}

void machine_fini(struct machine *machine)
{
    machine_stop(machine, false);
    settings_fini(&machine->settings);
    fake_disk_free(machine->disk);
    g_array_unref(machine->wakeups);
}

bool machine_load(struct machine *machine)
{
    struct file_log_options options = {(enum log_sync)machine->settings.appendfsync,
                                       (uint64_t)machine->settings.segment_bytes,
                                       random_next(&machine->random), true};
    enum log_read result;

    machine->log = file_log_new(&machine->disk->disk, &options, &machine->failure);
    machine->store =
        store_new(core_new(zones, random_next(&machine->random), options.seed), machine->log);
    fake_scratch_init(&machine->scratch);
    store_use_scratch(machine->store, &machine->scratch.scratch, machine->settings.segment_bytes);
    service_init(&machine->service, &machine->settings, machine->store, &all_commands, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(machine->sessions); i++)
        session_init(&machine->sessions[i], &machine->service, &session_methods, "client",
                     "server");
    do {
        result = store_load_step(machine->store, &machine->failure);
        machine_transfer(machine);
    } while (result == LOG_BATCH || result == LOG_WAIT);
    machine->failed = result != LOG_END;
    return !machine->failed;
}

bool machine_start(struct machine *machine)
{
    machine->disk->recovering = true;
    machine->failed = !store_start(machine->store, &machine->failure);
    machine->disk->recovering = false;
    if (!machine->failed)
        service_resume(&machine->service, (struct clock_reading){0});
    return !machine->failed;
}

void machine_stop(struct machine *machine, bool cleanly)
{
    struct fake_disk before = *machine->disk;
    struct failure failure;

    if (!machine->store)
        return;
    if (!store_is_loading(machine->store))
        machine->settings.test_clock_us = store_core(machine->store)->now.wall.us;
    if (!cleanly) {
        machine->disk->fault = FAULT_CRASH;
        machine->disk->fault_at = 0;
    }
    machine->failed |= !machine->log->methods->close(machine->log, &failure) && cleanly;
    if (!cleanly) {
        machine->disk->fault = before.fault;
        machine->disk->fault_at = before.fault_at;
        machine->disk->calls = before.calls;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(machine->sessions); i++)
        session_fini(&machine->sessions[i]);
    g_array_set_size(machine->wakeups, 0);
    service_fini(&machine->service);
    g_clear_pointer(&machine->store, store_free);
    fake_scratch_fini(&machine->scratch);
}

bool machine_transfer(struct machine *machine)
{
    int64_t now_us = machine->service.test_uptime_us;
    bool has_more = store_submit_transfers(machine->store, now_us) <= now_us;

    if (!fake_scratch_step(&machine->scratch, &machine->random))
        return has_more;
    machine->failed |= !store_collect_transfers(machine->store, now_us, &machine->failure);
    return true;
}

/* So that a test can read them. A reply that cannot be filled is dropped, and its session closed.
 */
static void fill_replies(struct machine *machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(machine->sessions); i++) {
        struct reply *reply = &machine->sessions[i].reply;

        while (reply->gaps.head) {
            machine->gaps++;
            machine_transfer(machine);
            if (!payload_reply_fill(reply)) {
                payload_reply_fini(reply);
                session_close(&machine->sessions[i]);
            }
        }
    }
}

void machine_turn(struct machine *machine)
{
    uint64_t open = store_core(machine->store)->batch;

    if (machine->failed)
        return;
    background_work(&machine->service);
    fill_replies(machine);
    store_flush(machine->store);
    if (machine->on_seal && store_core(machine->store)->batch != open)
        machine->on_seal(machine->context, open);
}

bool machine_step(struct machine *machine, enum file_log_step step)
{
    bool worked = file_log_step(machine->log, step);

    machine->failed |= !store_poll(machine->store, &machine->failure);
    return worked;
}

/* Returns whether anything happened, or may yet. */
static bool make_progress(struct machine *machine)
{
    struct store *store = machine->store;
    bool was_full = store_log_status(store)->full;

    machine_turn(machine);

    bool worked = machine_step(machine, FILE_LOG_COMMIT);

    worked |= machine_step(machine, FILE_LOG_SYNC);
    worked |= machine_step(machine, FILE_LOG_CHORE);
    worked |= machine_transfer(machine);
    return worked || was_full != store_log_status(store)->full ||
           background_wait_us(&machine->service) == 0 ||
           store_horizon(store) > store_committed(store);
}

bool machine_settle(struct machine *machine)
{
    for (int turns = 0; turns < MOST_TURNS && !machine->failed; turns++) {
        if (!make_progress(machine))
            return !machine->failed;
    }
    return false;
}

static bool execute(struct machine *machine, struct session *session, const struct request *request)
{
    int turns = 0;

    while (!machine->failed && turns++ < MOST_TURNS &&
           dispatch_request(session, request) == DEFERRED)
        make_progress(machine);
    while (!machine->failed && machine->service.advancer == session && turns++ < MOST_TURNS)
        make_progress(machine);
    return !machine->failed && turns <= MOST_TURNS;
}

const char *machine_say(struct machine *machine, size_t index, struct bytes line)
{
    struct session *session = &machine->sessions[index];
    struct buffer text = {0};
    struct bytes words[MOST_WORDS];
    struct request request = {0, words};

    buffer_reserve(&text, line.size);
    for (size_t start = 0; request.count < MOST_WORDS && word_read(&line, &text) == WORD_FOUND;
         start = text.size)
        words[request.count++] = (struct bytes){text.data + start, text.size - start};
    session->reply.buffer.size = 0;
    machine->speaker = session;

    bool ran = request.count == 0 || execute(machine, session, &request);

    machine->speaker = NULL;
    fill_replies(machine);
    buffer_fini(&text);
    *buffer_reserve(&session->reply.buffer, 1) = '\0';
    return ran ? session->reply.buffer.data : NULL;
}

bool machine_counts_only_queues(const struct machine *machine)
{
    const struct core *core = store_core(machine->store);
    int64_t memory_bytes = core->memory_bytes;

    for (GTreeNode *node = g_tree_node_first(core->queue_names); node;
         node = g_tree_node_next(node))
        memory_bytes -= queue_memory_bytes(((struct queue *)g_tree_node_value(node))->name);
    return memory_bytes == 0 && core->live_bytes == 0 && core->history_bytes == 0 &&
           core->inline_payload_bytes == 0 && core->payloads->cold == 0;
}

static uint64_t mix_bytes(uint64_t sum, struct bytes bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, sum + (bytes.data && bytes.size == 0));
}

#define MIX(sum, ...)                                                                              \
    mix_bytes(sum, (struct bytes){(const char *)(const int64_t[]){__VA_ARGS__},                    \
                                  sizeof((const int64_t[]){__VA_ARGS__})})

static uint64_t mix_fields(uint64_t sum, const struct field *table, const void *base)
{
    for (const struct field *field = table; field->kind; field++) {
        if (field_is_absent(field, base))
            continue;
        sum = MIX(sum, field->tag);
        if (field->kind == FIELD_TEXT)
            sum = mix_bytes(sum, field_text(field, base));
        else if (field->kind == FIELD_INSTANT)
            sum = MIX(sum, field_instant(field, base).us, field_instant(field, base).clock);
        else
            sum = MIX(sum, field_number(field, base));
    }
    return sum;
}

/* Being ready is not logged, and a restart makes leases longer. */
static uint64_t mix_status(uint64_t sum, struct status status)
{
    status.state = MAX(status.state, JOB_READY);
    sum = MIX(sum, status.state == JOB_LEASED ? 0 : status.timer.us, status.timer.clock);
    return mix_fields(sum, status_fields, &status);
}

/* Children whose parent went in a trimmed part of the log leave their family only at the start. */
static uint64_t mix_relatives(uint64_t sum, const struct job *job,
                              const struct parentage *parentage)
{
    if (job_parent(job) || parentage->cancelled)
        sum = mix_fields(sum, parentage_fields, parentage);
    return job_family(job) ? mix_fields(sum, family_fields, &job_family(job)->tally) : sum;
}

static uint64_t job_fingerprint(const struct job *job)
{
    struct job_spec spec = job_spec(job);
    uint64_t sum = mix_bytes(MIX(0, (int64_t)spec.serial, spec.created_ms), job_queue(job)->name);

    sum = mix_bytes(mix_bytes(sum, spec.id), fake_scratch_payload(job));
    sum = mix_fields(mix_fields(sum, notes_fields, &spec.notes), option_fields, &spec.options);
    sum = mix_status(mix_fields(sum, spec_fields, &spec), spec.status);
    sum = mix_fields(sum, marks_fields, &spec.status.marks);
    sum = mix_relatives(sum, job, &spec.parentage);
    if (job_history(job))
        sum = mix_bytes(sum, (struct bytes){job_history(job)->entries, job_history(job)->size});
    if (spec.schedule)
        sum = mix_fields(mix_fields(sum, schedule_fields, spec.schedule), tally_fields,
                         &spec.status.tally);
    return sum + (job_replacement(job) ? 3 * job_fingerprint(job_replacement(job)) : 0);
}

static void add_job(struct table_node *node, void *sum)
{
    *(uint64_t *)sum += job_fingerprint(CONTAINER_OF(node, struct job, link));
}

static uint64_t settings_fingerprint(const struct queue *queue, struct bytes group,
                                     const struct queue_settings *settings)
{
    return settings == &no_settings
               ? 0
               : mix_fields(mix_bytes(mix_bytes(0, queue->name), group), setting_fields, settings);
}

static uint64_t groups_fingerprint(const struct queue *queue)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    uint64_t sum = 0;

    if (!queue->groups)
        return 0;
    g_ptr_array_add(groups, &queue->groups->unnamed);
    for (uint64_t cursor = 0; (cursor = groups_scan(queue->groups, cursor, groups));)
        continue;
    for (size_t i = 0; i < groups->len; i++)
        sum += settings_fingerprint(queue, group_name(groups->pdata[i]),
                                    group_settings(groups->pdata[i]));
    return sum;
}

uint64_t machine_fingerprint(const struct machine *machine)
{
    uint64_t sum = 0;

    for (GTreeNode *node = g_tree_node_first(store_core(machine->store)->queue_names); node;
         node = g_tree_node_next(node)) {
        const struct queue *queue = g_tree_node_value(node);

        for (uint64_t cursor = 0; (cursor = table_scan(&queue->jobs, cursor, add_job, &sum));)
            continue;
        sum += settings_fingerprint(queue, NO_BYTES, queue->settings) + groups_fingerprint(queue);
    }
    return sum;
}
