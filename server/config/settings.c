#include "config/settings.h"

#include <glib.h>

#define FIELD(name) offsetof(struct settings, name)
#define HUGE_BYTES ((int64_t)1 << 50)

static const struct setting table[] = {
    {.name = "port",
     .kind = &setting_integer,
     .offset = FIELD(port),
     .initial = "7479",
     .most = 65535,
     .help = "TCP port to listen on; 0 for none"},
    {.name = "bind",
     .kind = &setting_list,
     .offset = FIELD(bind),
     .initial = "127.0.0.1 -::1",
     .help = "Addresses to listen on; one that starts with - may be missing"},
    {.name = "unixsocket",
     .kind = &setting_path,
     .offset = FIELD(unixsocket),
     .initial = "",
     .help = "Path of a Unix socket to listen on"},
    {.name = "unixsocketperm",
     .kind = &setting_octal,
     .offset = FIELD(unixsocketperm),
     .initial = "700",
     .most = 0777,
     .help = "Permissions of the Unix socket"},
    {.name = "maxclients",
     .kind = &setting_integer,
     .offset = FIELD(maxclients),
     .initial = "20000",
     .least = 1,
     .most = 10000000,
     .flags = SETTING_LIVE,
     .help = "Most connections at a time"},
    {.name = "tcp-keepalive",
     .kind = &setting_integer,
     .offset = FIELD(tcp_keepalive_s),
     .initial = "300",
     .most = 32767,
     .flags = SETTING_LIVE,
     .help = "Seconds of silence before a peer is probed; 0 for never"},
    {.name = "client-timeout",
     .kind = &setting_duration,
     .offset = FIELD(client_timeout_us),
     .initial = "1m",
     .flags = SETTING_LIVE,
     .help = "How long a client may stall in logging in, sending or reading; 0 for ever"},
    {.name = "requirepass",
     .kind = &setting_text,
     .offset = FIELD(requirepass),
     .initial = "",
     .flags = SETTING_LIVE | SETTING_SECRET,
     .help = "Password that clients must give"},
    {.name = "requirepass-file",
     .kind = &setting_path,
     .offset = FIELD(requirepass_file),
     .initial = "",
     .flags = SETTING_RELOAD,
     .help = "File that holds requirepass"},
    {.name = "aclfile",
     .kind = &setting_path,
     .offset = FIELD(aclfile),
     .initial = "",
     .flags = SETTING_RELOAD,
     .help = "File of users and their rights, in Redis's format"},
    {.name = "protected-mode",
     .kind = &setting_switch,
     .offset = FIELD(protected_mode),
     .initial = "yes",
     .flags = SETTING_LIVE,
     .help = "Without a password, serve this machine only"},
    {.name = "tls-port",
     .kind = &setting_integer,
     .offset = FIELD(tls_port),
     .initial = "0",
     .most = 65535,
     .help = "Port to listen on for TLS; 0 for none"},
    {.name = "tls-cert-file",
     .kind = &setting_path,
     .offset = FIELD(tls_cert_file),
     .initial = "",
     .flags = SETTING_RELOAD,
     .help = "The server's certificate chain, in PEM"},
    {.name = "tls-key-file",
     .kind = &setting_path,
     .offset = FIELD(tls_key_file),
     .initial = "",
     .flags = SETTING_RELOAD,
     .help = "The server's private key, in PEM"},
    {.name = "tls-ca-cert-file",
     .kind = &setting_path,
     .offset = FIELD(tls_ca_cert_file),
     .initial = "",
     .flags = SETTING_RELOAD,
     .help = "Authorities that sign clients' certificates, in PEM"},
    {.name = "tls-auth-clients",
     .kind = &setting_choice,
     .offset = FIELD(tls_auth_clients),
     .initial = "yes",
     .choices = CHOICES("no", "yes", "optional"),
     .flags = SETTING_RELOAD,
     .help = "Whether TLS clients need a certificate"},
    {.name = "http-port",
     .kind = &setting_integer,
     .offset = FIELD(http_port),
     .initial = "0",
     .most = 65535,
     .help = "Port for the dashboard, /metrics and /healthz; 0 for none"},
    {.name = "http-bind",
     .kind = &setting_list,
     .offset = FIELD(http_bind),
     .initial = "127.0.0.1 -::1",
     .help = "Addresses to listen on for HTTP"},
    {.name = "http-tls",
     .kind = &setting_switch,
     .offset = FIELD(http_tls),
     .initial = "no",
     .help = "Serve HTTPS on http-port, with tls-cert-file and tls-key-file"},
    {.name = "http-tls-auth-clients",
     .kind = &setting_choice,
     .offset = FIELD(http_tls_auth_clients),
     .initial = "no",
     .choices = CHOICES("no", "yes", "optional"),
     .flags = SETTING_RELOAD,
     .help = "Whether HTTPS clients need a certificate"},
    {.name = "metrics-max-queues",
     .kind = &setting_integer,
     .offset = FIELD(metrics_max_queues),
     .initial = "200",
     .most = 5000,
     .flags = SETTING_LIVE,
     .help = "Most queues that get a label of their own in /metrics"},
    {.name = "dir",
     .kind = &setting_path,
     .offset = FIELD(dir),
     .initial = "./delayq-data",
     .least = 1,
     .help = "Directory for the data, created if it is missing"},
    {.name = "appendfsync",
     .kind = &setting_choice,
     .offset = FIELD(appendfsync),
     .initial = "always",
     .choices = CHOICES("always", "everysec", "no"),
     .flags = SETTING_LIVE,
     .help = "When changes are synced to the disk"},
    {.name = "segment-size",
     .kind = &setting_size,
     .offset = FIELD(segment_bytes),
     .initial = "8mb",
     .least = 64 * KIB,
     .most = 32 * MIB,
     .help = "Size of each file of a new log"},
    {.name = "postgres",
     .kind = &setting_text,
     .offset = FIELD(postgres),
     .initial = "",
     .flags = SETTING_SECRET,
     .help = "libpq connection string of a database to keep the log in, in place of dir"},
    {.name = "postgres-file",
     .kind = &setting_path,
     .offset = FIELD(postgres_file),
     .initial = "",
     .help = "File that holds postgres"},
    {.name = "postgres-require-sync",
     .kind = &setting_switch,
     .offset = FIELD(postgres_require_sync),
     .initial = "yes",
     .help = "Refuse a database that has no synchronous replication"},
    {.name = "failover-timeout",
     .kind = &setting_duration,
     .offset = FIELD(failover_timeout_us),
     .initial = "3s",
     .help = "How long a leader may be silent before another node takes over"},
    {.name = "shard",
     .kind = &setting_shard,
     .offset = FIELD(shard),
     .initial = "0/1",
     .most = 1024,
     .help = "This node's shard, from 0, and the number of shards"},
    {.name = "announce",
     .kind = &setting_place,
     .offset = FIELD(announce),
     .initial = "",
     .help = "The address that clients are sent to for this node"},
    {.name = "discovery",
     .kind = &setting_choice,
     .offset = FIELD(discovery),
     .initial = "cluster",
     .choices = CHOICES("cluster", "sentinel"),
     .help = "How clients find the leader"},
    {.name = "sentinel-name",
     .kind = &setting_text,
     .offset = FIELD(sentinel_name),
     .initial = "delayq",
     .least = 1,
     .help = "The master's name that Sentinel clients ask for"},
    {.name = "maxmemory",
     .kind = &setting_size,
     .offset = FIELD(maxmemory_bytes),
     .initial = "0",
     .most = HUGE_BYTES,
     .flags = SETTING_LIVE,
     .help = "Memory for jobs and queues, past which new jobs are refused; 0 for no limit"},
    {.name = "payload-memory",
     .kind = &setting_size,
     .offset = FIELD(payload_memory_bytes),
     .initial = "0",
     .most = HUGE_BYTES,
     .flags = SETTING_LIVE,
     .help = "Memory for payloads, past which those not needed soon stay on disk; 0 for no limit"},
    {.name = "payload-dir",
     .kind = &setting_path,
     .offset = FIELD(payload_dir),
     .initial = "",
     .help = "Directory for those payloads, in place of dir"},
    {.name = "history-memory",
     .kind = &setting_size,
     .offset = FIELD(history_memory_bytes),
     .initial = "64mb",
     .most = HUGE_BYTES,
     .flags = SETTING_LIVE,
     .help = "Memory for the histories of all jobs, past which they do not grow"},
    {.name = "max-payload",
     .kind = &setting_size,
     .offset = FIELD(max_payload_bytes),
     .initial = "8mb",
     .least = KIB,
     .most = 512 * MIB,
     .flags = SETTING_LIVE,
     .help = "Largest payload or result"},
    {.name = "max-queues",
     .kind = &setting_integer,
     .offset = FIELD(max_queues),
     .initial = "1000000",
     .least = 1,
     .most = 1000000000,
     .flags = SETTING_LIVE,
     .help = "Most queues at a time"},
    {.name = "loglevel",
     .kind = &setting_choice,
     .offset = FIELD(loglevel),
     .initial = "notice",
     .choices = CHOICES("debug", "verbose", "notice", "warning"),
     .flags = SETTING_LIVE,
     .help = "How much the server says"},
    {.name = "logfile",
     .kind = &setting_path,
     .offset = FIELD(logfile),
     .initial = "",
     .help = "File to append messages to, in place of standard error"},
    {.name = "slowlog-log-slower-than",
     .kind = &setting_integer,
     .offset = FIELD(slowlog_slower_than_us),
     .initial = "10000",
     .least = -1,
     .most = INT32_MAX,
     .flags = SETTING_LIVE,
     .help = "Microseconds from which a command joins SLOWLOG; -1 for none"},
    {.name = "slowlog-max-len",
     .kind = &setting_integer,
     .offset = FIELD(slowlog_max_len),
     .initial = "128",
     .most = 100000,
     .flags = SETTING_LIVE,
     .help = "How many commands SLOWLOG holds"},
    {.name = "test-clock",
     .kind = &setting_time,
     .offset = FIELD(test_clock_us),
     .initial = "",
     .help = "Stop time at this instant, and let CLOCK move it"},
    {.name = "force-test-clock",
     .kind = &setting_switch,
     .offset = FIELD(force_test_clock),
     .initial = "no",
     .help = "Use the test clock even on jobs that were stored on the real one"},
};

static void *field_of(struct settings *settings, const struct setting *setting)
{
    return (char *)settings + setting->offset;
}

void settings_init(struct settings *settings)
{
    struct failure failure;

    *settings = (struct settings){0};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (!settings_set(settings, &table[i], bytes_of(table[i].initial), &failure))
            g_error("%s", failure.text);
    }
}

void settings_fini(struct settings *settings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].kind->release)
            table[i].kind->release(field_of(settings, &table[i]));
    }
    g_free(settings->file);
}

const struct setting *settings_find(struct bytes name)
{
    struct printable spelling = printable(name);

    g_strdelimit(spelling.text, "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (g_ascii_strcasecmp(spelling.text, table[i].name) == 0)
            return &table[i];
    }
    return NULL;
}

bool settings_set(struct settings *settings, const struct setting *setting, struct bytes value,
                  struct failure *failure)
{
    g_autofree char *text = g_strndup(value.data, value.size);

    if (strlen(text) != value.size)
        return fail(failure, "%s must not hold a zero byte", setting->name);
    return setting->kind->read(setting, text, field_of(settings, setting), failure) ||
           fail_within(failure, "%s ", setting->name);
}

void settings_print_help(FILE *stream)
{
    for (const struct setting *setting = table; setting < table + G_N_ELEMENTS(table); setting++) {
        g_autofree char *value = setting->choices ? g_strjoinv("|", (char **)setting->choices)
                                                  : g_strdup(setting->kind->placeholder);

        fprintf(stream, "  --%s %s\n        %s", setting->name, value, setting->help);
        if (setting->initial[0])
            fprintf(stream, " (default: %s)", setting->initial);
        fputc('\n', stream);
    }
}

size_t settings_count(void)
{
    return G_N_ELEMENTS(table);
}

const char *settings_name(size_t index)
{
    return table[index].name;
}

void settings_show(const struct settings *settings, size_t index, struct buffer *text)
{
    const struct setting *setting = &table[index];

    if (!(setting->flags & SETTING_SECRET))
        setting->kind->show(setting, (const char *)settings + setting->offset, text);
}

char **settings_values(const struct settings *settings)
{
    char **values = g_new0(char *, G_N_ELEMENTS(table) + 1);

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct buffer text = {0};

        table[i].kind->show(&table[i], (const char *)settings + table[i].offset, &text);
        values[i] = g_strndup(text.size > 0 ? text.data : "", text.size);
        buffer_fini(&text);
    }
    return values;
}

bool settings_can_reload(size_t index)
{
    return table[index].flags & (SETTING_LIVE | SETTING_RELOAD);
}

void settings_swap(struct settings *one, struct settings *other, size_t index)
{
    const struct setting *setting = &table[index];
    g_autofree void *kept = g_memdup2(field_of(one, setting), setting->kind->size);

    memcpy(field_of(one, setting), field_of(other, setting), setting->kind->size);
    memcpy(field_of(other, setting), kept, setting->kind->size);
}

static bool change_one(struct settings *settings, const struct bytes *pair, bool *changed,
                       struct failure *failure)
{
    const struct setting *setting = settings_find(pair[0]);

    if (!setting)
        return fail(failure, "Unknown option or number of arguments for CONFIG SET - '%s'",
                    printable(pair[0]).text);
    if (!(setting->flags & SETTING_LIVE)) {
        fail(failure, "can't set immutable config");
    } else if (changed[setting - table]) {
        fail(failure, "duplicate parameter");
    } else if (settings_set(settings, setting, pair[1], failure)) {
        changed[setting - table] = true;
        return true;
    }
    return fail_within(failure, "CONFIG SET failed (possibly related to argument '%s') - ",
                       setting->name);
}

static bool change_all(struct settings *settings, size_t count, const struct bytes *pairs,
                       struct failure *failure)
{
    bool changed[G_N_ELEMENTS(table)] = {0};

    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!change_one(settings, &pairs[i], changed, failure))
            return false;
    }
    return true;
}

bool settings_change(struct settings *settings, size_t count, const struct bytes *pairs,
                     struct failure *failure)
{
    struct settings trial;

    settings_init(&trial);

    bool good = change_all(&trial, count, pairs, failure);

    settings_fini(&trial);
    return good && change_all(settings, count, pairs, failure);
}
