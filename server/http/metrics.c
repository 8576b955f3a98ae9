#include "http/metrics.h"

#include "base/process.h"
#include "cluster/node.h"
#include "command/job_map.h"
#include "core/oldest_ready.h"
#include "core/payload_transfers.h"
#include "http/health.h"
#include "http/metrics_text.h"
#include "http/schedule_metrics.h"

#include <inttypes.h>

/* A queue's values: one for each state, then these, then one for each total. */
enum column {
    LAG = JOB_STATES,
    OLDEST_READY,
    OLDEST_UNPAUSED,
    WAITERS,
    PAUSED,
    UNATTENDED,
    UNATTENDED_LAG,
    FAILING,
    GROUPS,
    GROUPS_HELD,
    GROUPS_BLOCKED,
    FIRST_TOTAL,
    COLUMNS = FIRST_TOTAL + TOTALS
};

static const char *const gauges[FIRST_TOTAL][2] = {
    [0] = {"jobs", "Jobs in each state."},
    [LAG] = {"lag_seconds", "How long the next ready job has waited. 0 while paused."},
    [OLDEST_READY] = {"oldest_ready_seconds", "How long the oldest ready job has waited."},
    [OLDEST_UNPAUSED] = {"oldest_unpaused_seconds", "The same, of the jobs that no pause holds."},
    [WAITERS] = {"waiters", "Clients that are blocked on the queue."},
    [PAUSED] = {"paused", "1 while the queue is paused."},
    [UNATTENDED] = {"unattended", "1 while a job could be taken, and none is leased."},
    [UNATTENDED_LAG] = {"unattended_lag_seconds", "The lag while it is unattended, or else 0."},
    [FAILING] = {"failing_jobs", "Jobs that have failed and will run again."},
    [GROUPS] = {"groups", "Named groups that have jobs, a pause or limits of their own."},
    [GROUPS_HELD] = {"groups_held", "Groups that have a ready job which they may not give."},
    [GROUPS_BLOCKED] = {"groups_blocked", "Groups whose ready jobs wait for a dead job."}};

static const char *const total_helps[TOTALS] = {
    "Jobs added.",      "Deliveries.",   "Runs acknowledged.",
    "Attempts failed.", "Jobs expired.", "Runs of periodic jobs missed."};

struct row {
    char *label;
    int64_t values[COLUMNS];
};

struct metrics {
    struct exchange exchange;
    struct buffer text;
    GHashTable *labelled;
    size_t lasting_labels; /* the most that `labelled` may hand out */
    struct ranking worst;  /* of the rest: these get a label for this scrape */
    struct queue_walk walk;
    bool walked;
    GArray *rows;
    struct row others;
    bool has_others;
    enum column column; /* the next to be written */
    struct schedule_metrics *schedules;
};

GHashTable *metrics_new_labelled(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static struct row row_of(const struct queue *queue)
{
    struct row row = {0};
    int64_t *values = row.values;

    for (enum job_state state = 0; state < JOB_STATES; state++)
        values[state] = queue_count(queue, state);
    values[PAUSED] = queue_setting(queue, QUEUE_PAUSED) != UNSET;
    values[LAG] = health_lag_us(queue);
    values[OLDEST_UNPAUSED] = values[PAUSED] ? 0 : oldest_unpaused_us(queue);
    values[OLDEST_READY] = MAX(oldest_ready_us(queue), values[OLDEST_UNPAUSED]);
    values[WAITERS] = queue->waiters.length;
    values[UNATTENDED] = health_is_unattended(queue);
    values[UNATTENDED_LAG] = values[UNATTENDED] ? values[LAG] : 0;
    values[FAILING] = queue->failing.length;
    values[GROUPS] = queue->groups ? queue->groups->listed : 0;
    values[GROUPS_HELD] = queue->groups ? groups_held(queue->groups) : 0;
    values[GROUPS_BLOCKED] = queue->groups ? queue->groups->blocked : 0;
    memcpy(values + FIRST_TOTAL, queue->totals, sizeof queue->totals);
    return row;
}

static bool gets_lasting_label(struct metrics *self, struct bytes name)
{
    g_autoptr(GBytes) key = g_bytes_new(name.data, name.size);
    size_t most = self->lasting_labels;

    return self->rows->len < most && (g_hash_table_contains(self->labelled, key) ||
                                      (g_hash_table_size(self->labelled) < most &&
                                       g_hash_table_add(self->labelled, g_steal_pointer(&key))));
}

static bool is_lag(enum column column)
{
    return column == LAG || column == OLDEST_READY || column == OLDEST_UNPAUSED ||
           column == UNATTENDED_LAG;
}

static void add_labelled(struct metrics *self, const struct queue *queue)
{
    struct row row = row_of(queue);

    row.label = metrics_label("queue", queue->name);
    g_array_append_val(self->rows, row);
}

static void add_to_others(struct metrics *self, const struct queue *queue)
{
    struct row row = row_of(queue);
    int64_t *sums = self->others.values;

    self->has_others = true;
    for (enum column column = 0; column < FIRST_TOTAL; column++)
        sums[column] = is_lag(column) ? MAX(sums[column], row.values[column])
                                      : sums[column] + row.values[column];
}

/* Frees the name, which may be NULL. Its queue may have gone since it was ranked. */
static void add_by_name(struct metrics *self, GBytes *name,
                        void (*add)(struct metrics *self, const struct queue *queue))
{
    const struct core *core = store_core(self->exchange.service->store);
    const struct queue *queue = name ? queue_find(core, bytes_in(name)) : NULL;

    if (queue)
        add(self, queue);
    g_bytes_unref(name);
}

static void visit(struct exchange *exchange, const struct queue *queue)
{
    struct metrics *self = (struct metrics *)exchange;

    if (gets_lasting_label(self, queue->name))
        add_labelled(self, queue);
    else
        add_by_name(self, ranking_add(&self->worst, health_rank(queue, health_of(queue))),
                    add_to_others);
}

static void put_histogram(struct buffer *text, const char *name, const char *help,
                          const struct histogram *histogram)
{
    int64_t count = 0;

    metrics_put_family(text, name, help, "histogram");
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += histogram->counts[i];
        if (histogram_bound_us(i) != NEVER_US)
            buffer_printf(text, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                          (double)histogram_bound_us(i) / 1e6, count);
    }
    buffer_printf(text, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n%s_sum %.15g\n%s_count %" PRId64 "\n",
                  name, count, name, histogram->sum_s, name, count);
}

static void put_cell(struct buffer *text, const char *name, const struct row *row,
                     enum column column)
{
    buffer_printf(text, "%s{%s", name, row->label ? row->label : "");
    if (column < LAG)
        buffer_printf(text, "%sstate=\"%s\"", row->label ? "," : "",
                      state_name((enum job_state)column));
    buffer_printf(text, "} %.15g\n", (double)row->values[column] / (is_lag(column) ? 1e6 : 1));
}

/* A sum of the others' totals would fall when one of them goes, so there is none. */
static void put_column(struct metrics *self, enum column column)
{
    bool is_total = column >= FIRST_TOTAL;
    enum total total = is_total ? (enum total)(column - FIRST_TOTAL) : 0;
    const char *const *gauge = gauges[column < LAG || is_total ? 0 : column];
    g_autofree char *name = g_strconcat("delayq_queue_", is_total ? total_name(total) : gauge[0],
                                        is_total ? "_total" : "", NULL);

    if (column == 0 || column >= LAG)
        metrics_put_family(&self->text, name, is_total ? total_helps[total] : gauge[1],
                           is_total ? "counter" : "gauge");
    for (size_t i = 0; i < self->rows->len; i++)
        put_cell(&self->text, name, &g_array_index(self->rows, struct row, i), column);
    if (self->has_others && !is_total)
        put_cell(&self->text, name, &self->others, column);
}

static void put_jobs(struct buffer *text, const struct service *service)
{
    const struct core *core = store_core(service->store);

    metrics_put_value(text, "delayq_queues", "Queues.", (double)core->kept_queues);
    for (enum total total = 0; total < TOTALS; total++) {
        g_autofree char *name = g_strconcat("delayq_", total_name(total), "_total", NULL);

        metrics_put_value(text, name, total_helps[total], (double)core->totals[total]);
    }
    put_histogram(text, "delayq_delivery_lateness_seconds",
                  "From when a job was ready until its delivery was committed.",
                  &service->lateness.histogram);
}

static void put_log(struct buffer *text, const struct store *store)
{
    put_histogram(text, "delayq_commit_duration_seconds", "How long a batch took to commit.",
                  store_stats(store).commit_times);
    metrics_put_value(text, "delayq_log_stalled",
                      "1 while the disk or the database does not commit.",
                      store_log_status(store)->stall != NULL);
    metrics_put_value(text, "delayq_log_bytes", "The length of the log.",
                      (double)store_log_status(store)->used_bytes);
    metrics_put_value(text, "delayq_log_disk_bytes", "What the log occupies, with its reserve.",
                      (double)store_log_status(store)->held_bytes);
    metrics_put_value(text, "delayq_log_live_bytes", "The part of the log that is still needed.",
                      (double)store_core(store)->live_bytes);
    metrics_put_value(text, "delayq_log_disk_full", "1 while the disk has no room for new jobs.",
                      store_stats(store).disk_full);
    metrics_put_value(text, "delayq_log_compactions_total", "Passes of compaction.",
                      (double)store_stats(store).compactions);
}

static void put_payloads(struct buffer *text, const struct store *store)
{
    const struct payloads *payloads = &store_spill(store)->payloads;

    metrics_put_value(
        text, "delayq_payload_memory_used_bytes", "Memory for the payloads that may leave it.",
        (double)(payloads_memory_bytes(payloads) + store_core(store)->inline_payload_bytes));
    metrics_put_value(text, "delayq_payload_memory_max_bytes", "payload-memory, or 0.",
                      (double)payloads->limit);
    metrics_put_value(text, "delayq_payloads_cold", "Payloads that are on disk only.",
                      (double)payloads->cold);
    metrics_put_value(text, "delayq_payloads_cold_bytes", "Their size.",
                      (double)payloads->cold_bytes);
    metrics_put_value(text, "delayq_payloads_disk_bytes", "What the scratch file occupies.",
                      (double)payloads->regions.used_bytes);
    metrics_put_value(text, "delayq_payloads_reads_total", "Payloads read from the scratch file.",
                      (double)payloads->reads);
    metrics_put_value(text, "delayq_payloads_disk_errors_total",
                      "Reads and writes of it that failed.", (double)payloads->failures);
    metrics_put_value(text, "delayq_payloads_unreadable", "Jobs whose payload cannot be read.",
                      (double)payloads->unreadable);
    metrics_put_value(text, "delayq_payloads_refused",
                      "1 while new jobs are refused, as payloads cannot be written.",
                      payloads_are_refused(payloads));
}

static void put_role(struct buffer *text, const struct service *service)
{
    metrics_put_value(text, "delayq_loading", "1 while it loads its jobs.",
                      service_is_loading(service));
    metrics_put_family(text, "delayq_leader", "1 while it serves its shard's queues.", "gauge");
    buffer_printf(text, "delayq_leader{shard=\"%d\"} %d\n", service->settings->shard.index,
                  node_serves(service));
    metrics_put_value(text, "delayq_epoch", "Goes up with each leader.",
                      (double)service->cluster.epoch);
    metrics_put_value(text, "delayq_database_away", "1 while it cannot use its database.",
                      node_is_shared(service) && !node_is_informed(service));
    metrics_put_value(text, "delayq_standby_lag_batches",
                      "Batches that a standby has yet to apply.",
                      (double)node_lag_batches(service));
    metrics_put_value(text, "delayq_standby_lag_seconds", "How old a standby's copy may be.",
                      (double)node_lag_us(service) / 1e6);
}

static void put_process(struct buffer *text, const struct service *service)
{
    struct process_usage usage = process_usage();
    const struct counters *counters = &service->counters;

    metrics_put_family(text, "delayq_build_info", "The version.", "gauge");
    buffer_printf(text, "delayq_build_info{version=\"" DELAYQ_VERSION "\"} 1\n");
    metrics_put_value(text, "delayq_memory_used_bytes", "Memory for jobs and queues.",
                      (double)store_memory_bytes(service->store));
    metrics_put_value(text, "delayq_memory_max_bytes", "maxmemory, or 0.",
                      (double)service->settings->maxmemory_bytes);
    metrics_put_value(text, "delayq_history_memory_used_bytes", "Memory for jobs' histories.",
                      (double)store_core(service->store)->history_bytes);
    metrics_put_value(text, "delayq_history_memory_max_bytes", "history-memory.",
                      (double)service->settings->history_memory_bytes);
    metrics_put_value(text, "process_resident_memory_bytes", "Resident memory.",
                      (double)usage.resident_bytes);
    metrics_put_value(text, "process_cpu_seconds_total", "User and system time.",
                      (double)(usage.user_us + usage.system_us) / 1e6);
    put_histogram(text, "delayq_turn_duration_seconds", "How long a turn of the loop took.",
                  &service->turns.histogram);
    metrics_put_value(text, "delayq_turn_longest_seconds",
                      "The longest turn in the last one to two minutes.",
                      (double)turn_times_longest_us(&service->turns, service->uptime_us) / 1e6);
    metrics_put_value(text, "delayq_clients", "Connections.", service->sessions.length);
    metrics_put_value(text, "delayq_clients_max", "The most that are allowed.",
                      (double)service_max_clients(service));
    metrics_put_value(text, "delayq_clients_blocked", "Clients that wait for a job or a result.",
                      (double)store_core(service->store)->waiters);
    metrics_put_value(text, "delayq_connections_rejected_total", "Connections refused.",
                      (double)counters->rejected_connections);
    metrics_put_value(text, "delayq_commands_total", "Commands run.", (double)counters->commands);
    metrics_put_value(text, "delayq_errors_total", "Error replies.", (double)counters->errors);
}

static enum progress step(struct exchange *exchange)
{
    struct metrics *self = (struct metrics *)exchange;
    const struct store *store = exchange->service->store;

    if (!self->walked) {
        self->walked = !node_serves(exchange->service) ||
                       queue_walk_step(&self->walk, store_core(store), visit, exchange);
        for (GBytes *name; self->walked && (name = ranking_take(&self->worst));)
            add_by_name(self, name, add_labelled);
        return PROGRESS_MORE;
    }
    if (self->column < COLUMNS) {
        put_column(self, self->column++);
        return PROGRESS_MORE;
    }
    if (node_serves(exchange->service) &&
        !schedule_metrics_step(self->schedules, store_core(store)))
        return PROGRESS_MORE;
    schedule_metrics_write(self->schedules, &self->text);
    put_jobs(&self->text, exchange->service);
    put_log(&self->text, store);
    put_payloads(&self->text, store);
    put_role(&self->text, exchange->service);
    put_process(&self->text, exchange->service);
    return PROGRESS_DONE;
}

static void fini(struct exchange *exchange)
{
    struct metrics *self = (struct metrics *)exchange;

    for (size_t i = 0; i < self->rows->len; i++)
        g_free(g_array_index(self->rows, struct row, i).label);
    g_array_unref(self->rows);
    ranking_fini(&self->worst);
    schedule_metrics_free(self->schedules);
    buffer_fini(&self->walk.next);
    buffer_fini(&self->text);
}

static const struct exchange_kind kind = {"text/plain; version=0.0.4; charset=utf-8", false, step,
                                          fini};

static gboolean is_gone(void *name, void *value, void *core)
{
    const struct queue *queue = queue_find(core, bytes_in(name));

    (void)value;
    return !queue || !queue_is_listed(queue);
}

struct exchange *metrics_begin(struct session *session, struct evhttp_request *request,
                               GHashTable *labelled)
{
    struct service *service = session->service;
    struct metrics *self = g_new(struct metrics, 1);
    size_t labels = (size_t)service->settings->metrics_max_queues;

    *self = (struct metrics){.exchange = {&kind, service, request, .body = &self->text},
                             .labelled = labelled,
                             .lasting_labels = labels - labels / 4,
                             .schedules = schedule_metrics_new(session->user),
                             .rows = g_array_new(false, false, sizeof(struct row))};
    ranking_init(&self->worst, labels - self->lasting_labels);
    g_hash_table_foreach_remove(labelled, is_gone, store_core(service->store));
    return &self->exchange;
}
