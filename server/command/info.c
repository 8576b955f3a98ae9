#include "command/info.h"

#include "base/process.h"
#include "cluster/node.h"
#include "cluster/sentinel_commands.h"
#include "command/job_map.h"
#include "core/payload_transfers.h"

#include <inttypes.h>

static void put_number(struct buffer *text, const char *name, int64_t number)
{
    buffer_printf(text, "%s:%" PRId64 "\r\n", name, number);
}

static void put_text(struct buffer *text, const char *name, const char *value)
{
    buffer_printf(text, "%s:%s\r\n", name, printable(bytes_of(value)).text);
}

static void put_size(struct buffer *text, const char *name, int64_t bytes)
{
    put_number(text, name, bytes);
    buffer_printf(text, "%s_human:%.2fM\r\n", name, (double)bytes / MIB);
}

static void write_server(struct buffer *text, const struct service *service)
{
    struct now now = store_core(service->store)->now;
    int64_t uptime_us = service_clock_us(service) - service->started_us;

    put_text(text, "redis_version", REDIS_VERSION);
    put_text(text, "delayq_version", DELAYQ_VERSION);
    put_text(text, "server_name", "delayq");
    put_number(text, "arch_bits", 8 * sizeof(void *));
    put_number(text, "process_id", process_usage().id);
    put_text(text, "run_id", service->run_id);
    put_number(text, "tcp_port", service->settings->port);
    put_number(text, "http_port", service->settings->http_port);
    put_number(text, "server_time_usec", now.wall.us);
    put_number(text, "uptime_in_seconds", uptime_us / SECONDS(1));
    put_number(text, "uptime_in_days", uptime_us / DAYS(1));
    put_text(text, "config_file", service->settings->file ? service->settings->file : "");
    put_number(text, "test_clock", service_has_test_clock(service));
    put_number(text, "draining", service->stop != STOP_NO);
}

static void write_clients(struct buffer *text, const struct service *service)
{
    put_number(text, "connected_clients", service->sessions.length);
    put_number(text, "maxclients", (int64_t)service_max_clients(service));
    put_number(text, "blocked_clients", (int64_t)store_core(service->store)->waiters);
}

static void write_memory(struct buffer *text, const struct service *service)
{
    put_size(text, "used_memory", (int64_t)sizeof(struct core) + store_held_bytes(service->store));
    put_size(text, "used_memory_rss", process_usage().resident_bytes);
    put_size(text, "maxmemory", service->settings->maxmemory_bytes);
    put_text(text, "maxmemory_policy", "noeviction");
    put_size(text, "used_memory_history", store_core(service->store)->history_bytes);
    put_size(text, "history_memory", service->settings->history_memory_bytes);
}

static void write_payloads(struct buffer *text, const struct service *service)
{
    const struct payloads *payloads = &store_spill(service->store)->payloads;

    put_size(text, "payload_memory", payloads->limit);
    put_size(text, "used_memory_payloads",
             payloads_memory_bytes(payloads) + store_core(service->store)->inline_payload_bytes);
    put_number(text, "payloads_cold", payloads->cold);
    put_size(text, "payloads_cold_bytes", payloads->cold_bytes);
    put_size(text, "payloads_disk_bytes", payloads->regions.used_bytes);
    put_number(text, "payloads_reads", payloads->reads);
    put_number(text, "payloads_disk_errors", payloads->failures);
    put_number(text, "payloads_unreadable", payloads->unreadable);
    put_number(text, "payloads_refused", payloads_are_refused(payloads));
}

static void write_persistence(struct buffer *text, const struct service *service)
{
    const struct store *store = service->store;
    const struct log_status *log = store_log_status(store);

    put_number(text, "loading", service_is_loading(service));
    if (service_is_loading(service)) {
        put_number(text, "loading_total_bytes", (int64_t)log->used_bytes);
        put_number(text, "loading_loaded_bytes", (int64_t)log->read_bytes);
    }
    put_number(text, "aof_enabled", 1);
    put_number(text, "log_format", node_is_shared(service) ? service->cluster.format : log->format);
    put_number(text, "log_bytes", (int64_t)log->used_bytes);
    put_number(text, "log_disk_bytes", (int64_t)log->held_bytes);
    put_number(text, "log_live_bytes", store_core(store)->live_bytes);
    put_number(text, "log_batches", (int64_t)log->committed);
    put_number(text, "log_disk_full", store_stats(store).disk_full);
    put_number(text, "log_stalled", log->stall != NULL);
    put_number(text, "log_compacting", store_stats(store).compacting);
    put_number(text, "log_compactions", (int64_t)store_stats(store).compactions);
}

static void write_stats(struct buffer *text, const struct service *service)
{
    const struct counters *counters = &service->counters;

    put_number(text, "total_connections_received", counters->connections);
    put_number(text, "total_commands_processed", counters->commands);
    put_number(text, "total_net_input_bytes", counters->input_bytes);
    put_number(text, "total_net_output_bytes", counters->output_bytes);
    put_number(text, "rejected_connections", counters->rejected_connections);
    put_number(text, "total_error_replies", counters->errors);
    put_number(text, "longest_turn_usec",
               turn_times_longest_us(&service->turns, service->uptime_us));
    put_number(text, "worst_lateness_usec",
               recent_peak_at(&service->lateness.recent_us, service_clock_us(service)));
}

static void write_standbys(struct buffer *text, const struct service *service)
{
    g_autoptr(GArray) standbys = node_list_standbys(service);
    int count = 0;

    put_number(text, "connected_slaves", standbys->len);
    FOR_EACH_PEER (peer, standbys)
        buffer_printf(text, "slave%d:ip=%s,port=%d,state=online,offset=%" PRIu64 "\r\n", count++,
                      printable(bytes_of(peer->host)).text, peer->port, peer->batch);
}

static void write_replication(struct buffer *text, const struct service *service)
{
    struct peer_node leader = node_leader_of(service, service->settings->shard.index);

    put_text(text, "role", node_is_master(service) ? "master" : "slave");
    if (node_is_master(service)) {
        write_standbys(text, service);
    } else {
        put_text(text, "master_host", leader.host);
        put_number(text, "master_port", leader.port);
        put_text(text, "master_link_status", leader.alive ? "up" : "down");
    }
    if (!node_is_shared(service))
        return;
    put_number(text, "master_repl_offset", (int64_t)service->cluster.newest_batch);
    put_number(text, "epoch", (int64_t)service->cluster.epoch);
    put_number(text, "database_up", node_is_informed(service));
    put_number(text, "standby_lag_batches", node_lag_batches(service));
    put_number(text, "standby_lag_ms", floor_ms(node_lag_us(service)));
}

static void write_cpu(struct buffer *text, const struct service *service)
{
    struct process_usage usage = process_usage();

    (void)service;
    buffer_printf(text, "used_cpu_sys:%.6f\r\nused_cpu_user:%.6f\r\n",
                  (double)usage.system_us / 1e6, (double)usage.user_us / 1e6);
}

static void write_jobs(struct buffer *text, const struct service *service)
{
    const struct core *core = store_core(service->store);

    put_number(text, "queues", (int64_t)core->kept_queues);
    for (enum job_state state = 0; state < JOB_STATES; state++)
        buffer_printf(text, "jobs_%s:%" PRId64 "\r\n", state_name(state), core->jobs[state]);
    for (enum total total = 0; total < TOTALS; total++)
        buffer_printf(text, "total_%s:%" PRId64 "\r\n", total_name(total), core->totals[total]);
}

static void write_cluster(struct buffer *text, const struct service *service)
{
    put_number(text, "cluster_enabled", node_has_discovery(service, DISCOVERY_CLUSTER));
    put_number(text, "shard", service->settings->shard.index);
    put_number(text, "shards", service->settings->shard.count);
}

static void write_keyspace(struct buffer *text, const struct service *service)
{
    buffer_printf(text, "db0:keys=%" PRId64 ",expires=0,avg_ttl=0\r\n",
                  core_job_count(store_core(service->store)));
}

static const struct {
    const char *name;
    void (*write)(struct buffer *text, const struct service *service);
} sections[] = {
    {"Server", write_server},
    {"Clients", write_clients},
    {"Memory", write_memory},
    {"Payloads", write_payloads},
    {"Persistence", write_persistence},
    {"Stats", write_stats},
    {"Replication", write_replication},
    {"CPU", write_cpu},
    {"Jobs", write_jobs},
    {"Cluster", write_cluster},
    {"Keyspace", write_keyspace},
};

static bool is_asked_for(const struct request *request, const char *section)
{
    for (size_t i = 0; i < request->count; i++) {
        struct bytes word = request->words[i];

        if (bytes_is_word(word, section) || bytes_is_word(word, "all") ||
            bytes_is_word(word, "default") || bytes_is_word(word, "everything"))
            return true;
    }
    return request->count == 0;
}

bool info_run(struct call *call)
{
    struct buffer text = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (!is_asked_for(&call->request, sections[i].name))
            continue;
        buffer_printf(&text, "%s# %s\r\n", text.size > 0 ? "\r\n" : "", sections[i].name);
        sections[i].write(&text, call->service);
        if (sections[i].write == write_server)
            put_text(&text, "redis_mode", sentinel_mode(call->session));
    }
    reply_verbatim(call->reply, buffer_bytes(&text));
    buffer_fini(&text);
    return true;
}
