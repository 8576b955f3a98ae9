/* The settings. One table serves the file, the flags, --help and CONFIG. */
#pragma once

#include "base/clock.h"
#include "config/values.h"

#include <stdio.h>

#define DELAYQ_VERSION "1.1.0"

enum tls_auth {
    TLS_AUTH_NO,
    TLS_AUTH_YES,
    TLS_AUTH_OPTIONAL
};

enum discovery {
    DISCOVERY_CLUSTER,
    DISCOVERY_SENTINEL
};

enum {
    HASH_SLOTS = 16384
};

struct shard {
    int index; /* from 0 */
    int count;
};

struct place {
    char host[256]; /* empty, and a port of 0, where not given */
    int port;
};

extern const struct setting_kind setting_shard, setting_place;

struct settings {
    char *file; /* the absolute path of the file that was read, or NULL */

    int64_t port;     /* 0: no TCP */
    char **bind;      /* ends with NULL. As in Redis, an address that starts with '-' is optional */
    char *unixsocket; /* empty: none */
    int64_t unixsocketperm;
    int64_t maxclients;
    int64_t tcp_keepalive_s;
    int64_t client_timeout_us; /* 0: never */

    char *requirepass;      /* empty: none */
    char *requirepass_file; /* likewise for these two */
    char *aclfile;
    bool protected_mode;

    int64_t tls_port;    /* 0: no TLS */
    char *tls_cert_file; /* each of the three is empty when not set */
    char *tls_key_file;
    char *tls_ca_cert_file;
    int tls_auth_clients; /* enum tls_auth */

    int64_t http_port; /* 0: no HTTP */
    char **http_bind;
    bool http_tls;
    int http_tls_auth_clients; /* enum tls_auth */
    int64_t metrics_max_queues;

    char *dir;
    int appendfsync; /* always, everysec, no: the order of enum log_sync */
    int64_t segment_bytes;

    char *postgres; /* empty: the log is in `dir` */
    char *postgres_file;
    bool postgres_require_sync;
    int64_t failover_timeout_us;
    struct shard shard;
    struct place announce;
    int discovery; /* enum discovery */
    char *sentinel_name;

    int64_t maxmemory_bytes; /* 0: no limit */
    int64_t history_memory_bytes;
    int64_t payload_memory_bytes;
    char *payload_dir;
    int64_t max_payload_bytes;
    int64_t max_queues;

    int loglevel; /* enum report_level */
    char *logfile;
    int64_t slowlog_slower_than_us; /* negative: nothing is logged */
    int64_t slowlog_max_len;

    int64_t test_clock_us; /* NEVER_US: the real clock */
    bool force_test_clock;
};

/* Fills in the defaults. */
void settings_init(struct settings *settings);
void settings_fini(struct settings *settings);

/* NULL for an unknown name. Names ignore case, and take _ for -. */
const struct setting *settings_find(struct bytes name);

/* A failure names the setting and leaves it unchanged. */
bool settings_set(struct settings *settings, const struct setting *setting, struct bytes value,
                  struct failure *failure);

/* Reads `[FILE] [--name value ...]`, the arguments after the program's name, and secrets' files. */
bool settings_load(struct settings *settings, int count, char **arguments, struct failure *failure);

/* Whether those for sharing a log go together. */
bool settings_check_sharing(const struct settings *settings, struct failure *failure);

/* Where other nodes send clients who look for this one. */
const char *settings_announced_host(const struct settings *settings);
int settings_announced_port(const struct settings *settings);

void settings_print_help(FILE *stream);

/* The table, for CONFIG. Indexes run from 0 to settings_count() - 1. */
size_t settings_count(void);
const char *settings_name(size_t index);

/* Appends the value as CONFIG GET shows it. A secret shows as empty. */
void settings_show(const struct settings *settings, size_t index, struct buffer *text);

/* Every value as text, secrets too, by index. For g_strfreev. */
char **settings_values(const struct settings *settings);

bool settings_can_reload(size_t index);

/* Exchanges one setting's value. */
void settings_swap(struct settings *one, struct settings *other, size_t index);

/*
 * CONFIG SET: `pairs` holds names and values by turns. Changes all of them or none, and only
 * settings that may change while the server runs. The failure is in Redis's words, without "ERR".
 */
bool settings_change(struct settings *settings, size_t count, const struct bytes *pairs,
                     struct failure *failure);
