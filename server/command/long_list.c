#include "command/long_list.h"

#include "request/payload_reply.h"

#include <inttypes.h>

static void free_list(void *progress)
{
    struct long_list *list = progress;

    buffer_fini(&list->keys);
    payload_reply_fini(&list->items);
    g_free(list);
}

struct long_list *long_list_of(struct call *call)
{
    struct session *session = call->session;

    if (!session->progress) {
        struct long_list *list = g_new0(struct long_list, 1);

        list->items.resp3 = call->reply->resp3;
        session->progress = list;
        session->free_progress = free_list;
    }
    return session->progress;
}

void long_list_drop(struct call *call)
{
    session_drop_progress(call->session);
}

void long_list_end(struct call *call)
{
    struct long_list *list = long_list_of(call);

    reply_list(call->reply, list->count);
    reply_move(call->reply, &list->items);
    long_list_drop(call);
}

void page_begin(struct reply *reply, uint64_t cursor)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, cursor);

    reply_list(reply, 2);
    reply_text(reply, text);
}

bool long_list_write_slice(struct call *call, const struct list_kind *kind)
{
    struct long_list *list = long_list_of(call);
    struct decoder keys = {bytes_after(buffer_bytes(&list->keys), list->keys_done), false};
    size_t end = list->items.buffer.size + LONG_LIST_SLICE_BYTES;

    for (size_t i = 0; keys.rest.size > 0; i++) {
        if (!call->in_exec && (i == LONG_LIST_SLICE_ITEMS || list->items.buffer.size >= end))
            break;
        list->count += kind->write(call, &keys, &list->items);
    }
    list->keys_done = list->keys.size - keys.rest.size;

    /* Jobs can have grown since they were chosen. */
    if (!call_reserve_reply(call, list->items.buffer.size)) {
        long_list_drop(call);
        return true;
    }
    call->unfinished = keys.rest.size > 0;
    if (call->unfinished)
        return true;
    if (kind->is_page)
        page_begin(call->reply, list->cursor);
    long_list_end(call);
    return true;
}

bool call_reserve_reply(struct call *call, size_t bytes)
{
    call->unfinished = !call->in_exec && !session_reserve(call->session, bytes);
    return !call->unfinished;
}
