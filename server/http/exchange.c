#include "http/exchange.h"

#include "core/queue.h"

enum {
    WALK_SLICE_QUEUES = 512
};

bool queue_walk_step(struct queue_walk *walk, const struct core *core,
                     void (*visit)(struct exchange *exchange, const struct queue *queue),
                     struct exchange *exchange)
{
    struct bytes name = buffer_bytes(&walk->next);
    GTreeNode *node = g_tree_lower_bound(core->queue_names, &name);

    for (size_t i = 0; node && i < WALK_SLICE_QUEUES; i++, node = g_tree_node_next(node)) {
        const struct queue *queue = g_tree_node_value(node);

        if (queue_is_listed(queue) && user_may_name(exchange->session->user, queue->name))
            visit(exchange, queue);
    }
    if (!node)
        return true;
    name = *(const struct bytes *)g_tree_node_key(node);
    walk->next.size = 0;
    buffer_append(&walk->next, name.data, name.size);
    return false;
}

GBytes *request_parameter(struct evhttp_request *request, const char *name)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    g_auto(GStrv) pairs = g_strsplit(query ? query : "", "&", 0);

    for (char **pair = pairs; *pair; pair++) {
        if (g_str_has_prefix(*pair, name) && (*pair)[strlen(name)] == '=')
            return g_uri_unescape_bytes(*pair + strlen(name) + 1, -1, NULL, NULL);
    }
    return NULL;
}

size_t exchange_number(const struct exchange *exchange, const char *name, size_t otherwise,
                       size_t most)
{
    g_autoptr(GBytes) text = request_parameter(exchange->request, name);
    int64_t number;

    return text && bytes_to_integer(bytes_in(text), &number)
               ? (size_t)CLAMP(number, (int64_t)MIN(otherwise, 1), (int64_t)most)
               : otherwise;
}
