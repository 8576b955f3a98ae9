#include "request/payload_reply.h"

#include "core/payloads.h"

struct payload *payload_reply(struct reply *reply, const struct job *job, size_t most_bytes)
{
    struct bytes bytes = job_payload(job);

    bytes.size = MIN(bytes.size, most_bytes);
    if (bytes.data || job_payload_is_unreadable(job)) {
        reply_bytes(reply, bytes);
        return NULL;
    }

    struct payload *payload = payload_pin(job);

    reply_gap(reply, bytes.size, payload);
    return payload;
}

/* Reads end nearly in the order in which they were asked for, so it stops at the first that has
 * not. */
bool payload_reply_fill(struct reply *reply)
{
    for (struct reply_gap *gap; (gap = g_queue_peek_head(&reply->gaps));) {
        struct payload *payload = gap->source;

        if (!payload->bytes)
            return !payload->is_unreadable;
        memcpy(reply->buffer.data + gap->at, payload->bytes, gap->size);
        payload_unpin(payload);
        g_free(g_queue_pop_head(&reply->gaps));
    }
    return true;
}

void payload_reply_fini(struct reply *reply)
{
    for (struct reply_gap *gap; (gap = g_queue_pop_head(&reply->gaps)); g_free(gap))
        payload_unpin(gap->source);
    buffer_fini(&reply->buffer);
}
