/* The settings of a node that shares its log with others. */
#include "config/settings.h"

#include <glib.h>

static bool read_shard(const struct setting *setting, const char *text, void *field,
                       struct failure *failure)
{
    const char *slash = strchr(text, '/');
    int64_t index;
    int64_t count;

    if (!slash ||
        !bytes_to_integer(bytes_trim((struct bytes){text, (size_t)(slash - text)}), &index) ||
        !bytes_to_integer(bytes_trim(bytes_of(slash + 1)), &count) || index < 0 || index >= count ||
        count > setting->most)
        return fail(
            failure,
            "must be I/N, for up to %d shards that count from 0: two shards are 0/2 and 1/2",
            (int)setting->most);
    *(struct shard *)field = (struct shard){(int)index, (int)count};
    return true;
}

static void show_shard(const struct setting *setting, const void *field, struct buffer *text)
{
    const struct shard *shard = field;

    (void)setting;
    buffer_printf(text, "%d/%d", shard->index, shard->count);
}

static bool is_wildcard(const char *host)
{
    return g_strv_contains(CHOICES("*", "::*", "0.0.0.0", "::"), host);
}

static bool read_place(const struct setting *setting, const char *text, void *field,
                       struct failure *failure)
{
    bool is_bare_ipv6 = text[0] != '[' && strchr(text, ':') != strrchr(text, ':');
    g_autofree char *url = g_strdup_printf(is_bare_ipv6 ? "redis://[%s]" : "redis://%s", text);
    g_autofree char *host = NULL;
    struct place place = {0};
    int port = -1;

    (void)setting;
    if (text[0] &&
        (text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:[]")] ||
         !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port == 0 ||
         g_strlcpy(place.host, host, sizeof place.host) >= sizeof place.host))
        return fail(failure, "must be a host, host:port or [IPv6]:port");
    if (is_wildcard(place.host))
        return fail(failure, "must be an address that clients can reach, and not a wildcard");
    place.port = MAX(port, 0);
    *(struct place *)field = place;
    return true;
}

static void show_place(const struct setting *setting, const void *field, struct buffer *text)
{
    const struct place *place = field;

    (void)setting;
    buffer_printf(text, strchr(place->host, ':') ? "[%s]" : "%s", place->host);
    if (place->port)
        buffer_printf(text, ":%d", place->port);
}

const struct setting_kind setting_shard = {"I/N", sizeof(struct shard), read_shard, show_shard,
                                           NULL};
const struct setting_kind setting_place = {"HOST[:PORT]", sizeof(struct place), read_place,
                                           show_place, NULL};

const char *settings_announced_host(const struct settings *settings)
{
    const char *bound = settings->bind[0] + (settings->bind[0][0] == '-');

    if (settings->announce.host[0])
        return settings->announce.host;
    return is_wildcard(bound) ? g_get_host_name() : bound;
}

int settings_announced_port(const struct settings *settings)
{
    return settings->announce.port ? settings->announce.port
                                   : (int)(settings->port ? settings->port : settings->tls_port);
}

bool settings_check_sharing(const struct settings *settings, struct failure *failure)
{
    bool is_sentinel = settings->discovery == DISCOVERY_SENTINEL;

    if (!settings->postgres[0])
        return (settings->shard.count == 1 && !is_sentinel) ||
               fail(failure, "%s needs postgres to be set", is_sentinel ? "discovery" : "shard");
    if (is_sentinel && settings->shard.count > 1)
        return fail(failure, "discovery sentinel works only with one shard");
    if (settings->failover_timeout_us < MILLISECONDS(500) ||
        settings->failover_timeout_us > HOURS(1))
        return fail(failure, "failover-timeout must be from 500ms to 1h");
    if (strpbrk(settings->sentinel_name, " \t\r\n"))
        return fail(failure, "sentinel-name must not hold a space");
    return settings_announced_port(settings) ||
           fail(failure, "postgres needs a port or tls-port, on which clients can be sent here");
}
