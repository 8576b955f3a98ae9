/* Lists the queues of every shard. */
#include "base/error.h"
#include "base/minmax.h"
#include "blocking/client.h"

#include <stdlib.h>

static delayq_status count_shards(delayq_client *client, int64_t *shards)
{
    const char *label = "\nshards:";
    struct request request = request_of("INFO", SHAPE_TEXT, true);
    delayq_reply *info;

    request_add_text(&request, "cluster");

    delayq_status status = client_call(client, request, &info);
    const char *line = info ? strstr(delayq_reply_text(info).data, label) : NULL;

    *shards = line ? strtoll(line + strlen(label), NULL, 10) : 1;
    delayq_reply_free(info);
    return status;
}

static int compare_names(const void *a, const void *b)
{
    delayq_bytes left = delayq_reply_text(*(const delayq_reply *const *)a);
    delayq_bytes right = delayq_reply_text(*(const delayq_reply *const *)b);
    size_t shared = LEAST(left.size, right.size);
    int order = shared ? memcmp(left.data, right.data, shared) : 0;

    return order ? order : (left.size > right.size) - (left.size < right.size);
}

static delayq_status merge(redisReply *all, redisReply *more, struct error *error)
{
    redisReply **items =
        reallocarray(all->element, all->elements + more->elements + 1, sizeof *items);

    if (!items)
        return fail_for_memory(error);
    all->element = items;
    for (size_t i = 0; i < more->elements; i++)
        items[all->elements++] = reply_detach(more, i);
    qsort(items, all->elements, sizeof *items, compare_names);
    return DELAYQ_OK;
}

delayq_status delayq_queues(delayq_client *client, delayq_bytes pattern, delayq_reply **names)
{
    delayq_reply *all = NULL;
    int64_t shards;
    delayq_status status = count_shards(client, &shards);

    for (int64_t shard = 0; !status && shard < shards; shard++) {
        struct request request = request_of("QUEUES", SHAPE_LIST, true);
        delayq_reply *more = NULL;

        request_add(&request, pattern.data ? pattern : delayq_str("*"));
        request_add_number(&request, "SHARD", shard, "");
        status = client_call(client, request, all ? &more : &all);
        if (more)
            status = merge((redisReply *)all, (redisReply *)more, &client->error);
        delayq_reply_free(more);
    }
    if (names)
        *names = status ? NULL : all;
    if (status || !names)
        delayq_reply_free(all);
    return status;
}
