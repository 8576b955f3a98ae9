#include "cluster/sentinel_commands.h"

#include "cluster/node.h"
#include "request/help.h"
#include "request/lookup.h"

#include <inttypes.h>

#define SWITCH_CHANNEL "+switch-master"

enum {
    MOST_SUBSCRIPTIONS = 256,
    CHANNEL_MAX_BYTES = 256
};

static const struct arg name_args[] = {{.name = "name", .type = ARG_TEXT}, {0}};

static bool check_enabled(struct call *call)
{
    return node_has_discovery(call->service, DISCOVERY_SENTINEL) ||
           refuse(call, "ERR SENTINEL needs the settings postgres and discovery sentinel");
}

static bool is_our_name(const struct call *call)
{
    return bytes_equal(args_text(&call->args, 0), bytes_of(call->service->settings->sentinel_name));
}

static bool check_name(struct call *call)
{
    return check_enabled(call) &&
           (is_our_name(call) ||
            refuse(call, "ERR No such master with that name; sentinel-name is '%s'",
                   printable(bytes_of(call->service->settings->sentinel_name)).text));
}

static bool run_address(struct call *call)
{
    struct peer_node leader = node_leader_of(call->service, 0);
    g_autofree char *port = g_strdup_printf("%d", leader.port);

    if (!leader.alive || !is_our_name(call)) {
        reply_null_list(call->reply);
        return true;
    }
    reply_list(call->reply, 2);
    reply_text(call->reply, leader.host);
    reply_text(call->reply, port);
    return true;
}

/* A sentinel gives every value as text. */
static void write_peer(struct call *call, const struct peer_node *peer, const char *name,
                       const char *flags, unsigned others)
{
    struct peer_node leader = node_leader_of(call->service, 0);
    g_autofree char *rest = g_strdup_printf(
        "ip %s port %d runid %s flags %s role-reported %s config-epoch %" PRIu64
        " num-slaves %u num-other-sentinels %u quorum 1 master-link-status %s master-host %s"
        " master-port %d slave-repl-offset %" PRIu64,
        peer->host, peer->port, node_id(peer).text, flags, peer->leads ? "master" : "slave",
        peer->epoch, others, others, leader.alive ? "ok" : "err", leader.port ? leader.host : "?",
        leader.port, peer->batch);
    g_auto(GStrv) words = g_strsplit(rest, " ", 0);

    reply_map(call->reply, 1 + g_strv_length(words) / 2);
    reply_text(call->reply, "name");
    reply_text(call->reply, name);
    for (char **word = words; *word; word++)
        reply_text(call->reply, *word);
}

static bool run_master(struct call *call)
{
    g_autoptr(GArray) peers = node_list_peers(call->service);
    struct peer_node leader = node_leader_of(call->service, 0);

    if (!leader.port)
        leader = node_self(call->service);
    write_peer(call, &leader, call->service->settings->sentinel_name,
               leader.leads && leader.alive ? "master" : "s_down,o_down,master", peers->len - 1);
    return true;
}

static bool run_masters(struct call *call)
{
    call->session->asked_masters = true;
    reply_list(call->reply, 1);
    return run_master(call);
}

const char *sentinel_mode(const struct session *session)
{
    return session->asked_masters && !session->asked_config ? "sentinel"
                                                            : node_mode(session->service);
}

static bool write_others(struct call *call, bool as_sentinels)
{
    g_autoptr(GArray) peers = node_list_peers(call->service);
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    FOR_EACH_PEER (peer, peers) {
        if (!peer->alive || (as_sentinels ? node_is_self(call->service, peer) : peer->leads))
            continue;
        write_peer(call, peer, node_address(peer).text, as_sentinels ? "sentinel" : "slave",
                   peers->len - 1);
        count++;
    }
    reply_close_list(call->reply, mark, count);
    return true;
}

static bool run_sentinels(struct call *call)
{
    return write_others(call, true);
}

static bool run_replicas(struct call *call)
{
    return write_others(call, false);
}

static bool check_subscribing(struct call *call)
{
    if (!node_has_discovery(call->service, DISCOVERY_SENTINEL))
        return refuse(call, "ERR unknown command '%s'; this is delayq, try BTAKE",
                      call->command->name);
    for (size_t i = 0; i < call->request.count; i++) {
        if (call->request.words[i].size > CHANNEL_MAX_BYTES)
            return refuse(call, "ERR a channel has at most %d bytes", CHANNEL_MAX_BYTES);
    }
    return call->request.count + session_subscriptions(call->session) <= MOST_SUBSCRIPTIONS ||
           strstr(call->command->name, "UN") ||
           refuse(call, "ERR a connection has at most %d subscriptions", MOST_SUBSCRIPTIONS);
}

/* The channels or, for the commands that start with P, the patterns. */
static GPtrArray *subscriptions_for(const struct call *call)
{
    GPtrArray **list = &call->session->subscriptions[call->command->name[0] == 'P'];

    if (!*list)
        *list = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    return *list;
}

static void set_subscribed(struct call *call, struct bytes channel, bool subscribed)
{
    GPtrArray *list = subscriptions_for(call);
    g_autoptr(GBytes) name = g_bytes_new(channel.data, channel.size);
    unsigned index;

    if (g_ptr_array_find_with_equal_func(list, name, g_bytes_equal, &index))
        g_ptr_array_remove_index(list, index);
    if (subscribed)
        g_ptr_array_add(list, g_bytes_ref(name));
    reply_push(call->reply, 3);
    reply_text(call->reply, command_full_name(call->command).text);
    reply_bytes(call->reply, channel.data ? bytes_in(name) : NO_BYTES);
    reply_integer(call->reply, (int64_t)session_subscriptions(call->session));
}

static bool run_subscribe(struct call *call)
{
    for (size_t i = 0; i < call->request.count; i++)
        set_subscribed(call, call->request.words[i], true);
    return true;
}

static bool run_unsubscribe(struct call *call)
{
    GPtrArray *list = subscriptions_for(call);

    for (size_t i = 0; i < call->request.count; i++)
        set_subscribed(call, call->request.words[i], false);
    if (call->request.count == 0 && list->len == 0)
        set_subscribed(call, NO_BYTES, false);
    while (call->request.count == 0 && list->len > 0)
        set_subscribed(call, bytes_in(list->pdata[0]), false);
    return true;
}

static void publish_to(struct session *session, bool by_pattern, const char *message)
{
    const GPtrArray *list = session->subscriptions[by_pattern];
    struct bytes channel = bytes_of(SWITCH_CHANNEL);

    for (size_t i = 0; list && i < list->len && !session->closing; i++) {
        struct bytes name = bytes_in(list->pdata[i]);

        if (!(by_pattern ? bytes_match(channel, name) : bytes_equal(channel, name)))
            continue;
        reply_push(&session->reply, by_pattern ? 4 : 3);
        reply_text(&session->reply, by_pattern ? "pmessage" : "message");
        if (by_pattern)
            reply_bytes(&session->reply, name);
        reply_bytes(&session->reply, channel);
        reply_text(&session->reply, message);
        session_wake(session);
    }
}

void sentinel_publish(struct service *service)
{
    if (!node_has_discovery(service, DISCOVERY_SENTINEL))
        return;

    struct peer_node leader = node_leader_of(service, 0);
    const struct peer_node *before =
        service->published_leader.port ? &service->published_leader : &leader;

    if (!leader.alive || leader.epoch == service->published_leader.epoch)
        return;

    g_autofree char *message =
        g_strdup_printf("%s %s %d %s %d", service->settings->sentinel_name, before->host,
                        before->port, leader.host, leader.port);

    service->published_leader = leader;
    for (GList *link = service->sessions.head; link; link = link->next) {
        publish_to(link->data, false, message);
        publish_to(link->data, true, message);
    }
}

#define ABOUT_THE_MASTER(title, text, runner)                                                      \
    {                                                                                              \
        .name = "SENTINEL " title, .summary = (text), .args = name_args,                           \
        .flags = COMMAND_WHILE_LOADING, .categories = CATEGORY_OPEN, .check = check_name,          \
        .run = (runner)                                                                            \
    }

static const struct command sentinel_subcommands[] = {
    {.name = "SENTINEL GET-MASTER-ADDR-BY-NAME",
     .summary = "Show the leader's address",
     .args = name_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_enabled,
     .run = run_address},
    {.name = "SENTINEL MASTERS",
     .summary = "List the one leader",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_enabled,
     .run = run_masters},
    ABOUT_THE_MASTER("MASTER", "Show the leader", run_master),
    ABOUT_THE_MASTER("SENTINELS", "List the other nodes", run_sentinels),
    ABOUT_THE_MASTER("REPLICAS", "List the standbys", run_replicas),
    ABOUT_THE_MASTER("SLAVES", "List the standbys", run_replicas),
    HELP_SUBCOMMAND("SENTINEL", CATEGORY_OPEN),
    {0},
};

static const struct arg subscribe_args[] = {
    {.name = "channel", .type = ARG_TEXT, .flags = ARG_REPEATED}, {0}};
static const struct arg unsubscribe_args[] = {
    {.name = "channel", .type = ARG_TEXT, .flags = ARG_OPTIONAL | ARG_REPEATED}, {0}};

#define SUBSCRIPTION(title, text, arguments, runner)                                               \
    {                                                                                              \
        .name = (title), .summary = (text), .args = (arguments),                                   \
        .flags = COMMAND_WHILE_LOADING | COMMAND_NOT_IN_MULTI, .categories = CATEGORY_OPEN,        \
        .check = check_subscribing, .run = (runner)                                                \
    }

const struct command sentinel_commands[] = {
    {.name = "SENTINEL",
     .summary = "Find the leader, as from Redis Sentinel",
     .args = no_args,
     .subcommands = sentinel_subcommands},
    SUBSCRIPTION("SUBSCRIBE", "Hear of new leaders on " SWITCH_CHANNEL, subscribe_args,
                 run_subscribe),
    SUBSCRIPTION("PSUBSCRIBE", "The same, by pattern", subscribe_args, run_subscribe),
    SUBSCRIPTION("UNSUBSCRIBE", "Undo SUBSCRIBE", unsubscribe_args, run_unsubscribe),
    SUBSCRIPTION("PUNSUBSCRIBE", "Undo PSUBSCRIBE", unsubscribe_args, run_unsubscribe),
    {0},
};
