#include "protocol/reply.h"

#include "base/minmax.h"

#include <stdlib.h>

enum {
    DELIVERY_QUEUE,
    DELIVERY_ID,
    DELIVERY_PAYLOAD,
    DELIVERY_RECEIPT,
    DELIVERY_ATTEMPT,
    DELIVERY_DUE,
    DELIVERY_ITEMS
};

static const redisReply *inner(const delayq_reply *reply)
{
    static const redisReply null = {.type = REDIS_REPLY_NIL};

    return reply ? (const redisReply *)reply : &null;
}

const delayq_reply *reply_public(const redisReply *reply)
{
    return reply && reply->type != REDIS_REPLY_NIL ? (const delayq_reply *)reply : NULL;
}

static bool has_prefix(const redisReply *reply, const char *prefix)
{
    return reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, prefix, strlen(prefix)) == 0;
}

static delayq_status status_of_error(const redisReply *reply)
{
    static const struct {
        const char *prefix;
        delayq_status status;
    } errors[] = {{"FULL ", DELAYQ_E_FULL},
                  {"OOM ", DELAYQ_E_FULL},
                  {"DEAD ", DELAYQ_E_DEAD},
                  {"NOJOB ", DELAYQ_E_NOJOB},
                  {"NOAUTH ", DELAYQ_E_AUTH},
                  {"WRONGPASS ", DELAYQ_E_AUTH},
                  {"NOPERM ", DELAYQ_E_AUTH},
                  {"DENIED ", DELAYQ_E_AUTH},
                  {"LOADING ", DELAYQ_E_CONNECTION},
                  {"MOVED ", DELAYQ_E_CONNECTION},
                  {"CLUSTERDOWN ", DELAYQ_E_CONNECTION},
                  {"READONLY ", DELAYQ_E_CONNECTION},
                  {"ERR max number of clients", DELAYQ_E_CONNECTION}};

    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (has_prefix(reply, errors[i].prefix))
            return errors[i].status;
    }
    return DELAYQ_E_INVALID;
}

static bool is_delivery(const redisReply *reply)
{
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < DELIVERY_ITEMS)
        return false;
    for (size_t i = 0; i < DELIVERY_ITEMS; i++) {
        if (reply->element[i]->type !=
            (i < DELIVERY_ATTEMPT ? REDIS_REPLY_STRING : REDIS_REPLY_INTEGER))
            return false;
    }
    return true;
}

static bool has_shape(const redisReply *reply, enum shape shape)
{
    if (shape == SHAPE_ANY)
        return true;
    if (shape == SHAPE_TEXT)
        return reply->type == REDIS_REPLY_STRING || reply->type == REDIS_REPLY_STATUS;
    if (shape == SHAPE_NUMBER || shape == SHAPE_YES_OR_NO)
        return reply->type == REDIS_REPLY_INTEGER;
    if (reply->type != REDIS_REPLY_ARRAY || (shape == SHAPE_PAIR && reply->elements != 2))
        return false;
    for (size_t i = 0; shape == SHAPE_DELIVERIES && i < reply->elements; i++) {
        if (!is_delivery(reply->element[i]))
            return false;
    }
    return shape != SHAPE_DELIVERIES || reply->elements > 0;
}

delayq_status reply_status(const redisReply *reply, enum shape shape, struct error *error)
{
    if (reply->type == REDIS_REPLY_ERROR)
        return fail(error, status_of_error(reply), "%s", reply->str);
    if (reply->type == REDIS_REPLY_NIL)
        return DELAYQ_NONE;
    if (!has_shape(reply, shape))
        return fail(error, DELAYQ_E_PROTOCOL, "the reply is not what a delayq server gives");
    return shape == SHAPE_YES_OR_NO && reply->integer == 0 ? DELAYQ_NONE : DELAYQ_OK;
}

redisReply *reply_detach(redisReply *list, size_t index)
{
    redisReply *item = list->element[index];

    list->element[index] = NULL;
    return item;
}

void reply_split_page(delayq_reply *page, uint64_t *cursor, delayq_reply **items)
{
    delayq_bytes next = delayq_reply_text(delayq_reply_item(page, 0));

    if (cursor && next.data)
        *cursor = strtoull(next.data, NULL, 10);
    if (items)
        *items = page ? (delayq_reply *)reply_detach((redisReply *)page, 1) : NULL;
    delayq_reply_free(page);
}

void reply_copy_name(delayq_id *name, const delayq_reply *reply)
{
    delayq_bytes text = delayq_reply_text(reply);

    if (!name)
        return;
    *name = (delayq_id){.size = LEAST(text.size, sizeof name->data - 1)};
    memcpy(name->data, text.data ? text.data : "", name->size);
}

void delayq_reply_free(delayq_reply *reply)
{
    freeReplyObject(reply);
}

delayq_bytes delayq_reply_text(const delayq_reply *reply)
{
    return delayq_buf(inner(reply)->str, inner(reply)->len);
}

bool delayq_reply_is_number(const delayq_reply *reply)
{
    return inner(reply)->type == REDIS_REPLY_INTEGER;
}

int64_t delayq_reply_number(const delayq_reply *reply)
{
    return inner(reply)->integer;
}

size_t delayq_reply_count(const delayq_reply *reply)
{
    return inner(reply)->elements;
}

const delayq_reply *delayq_reply_item(const delayq_reply *reply, size_t index)
{
    return index < inner(reply)->elements ? reply_public(inner(reply)->element[index]) : NULL;
}

const delayq_reply *delayq_reply_field(const delayq_reply *map, const char *name)
{
    for (size_t i = 0; i < delayq_reply_count(map); i += 2) {
        delayq_bytes key = delayq_reply_text(delayq_reply_item(map, i));

        if (key.data && strcmp(key.data, name) == 0)
            return delayq_reply_item(map, i + 1);
    }
    return NULL;
}

static const delayq_reply *part(const delayq_delivery *delivery, size_t index)
{
    return delayq_reply_item((const delayq_reply *)delivery, index);
}

void delayq_delivery_free(delayq_delivery *delivery)
{
    freeReplyObject(delivery);
}

delayq_bytes delayq_delivery_queue(const delayq_delivery *delivery)
{
    return delayq_reply_text(part(delivery, DELIVERY_QUEUE));
}

delayq_bytes delayq_delivery_id(const delayq_delivery *delivery)
{
    return delayq_reply_text(part(delivery, DELIVERY_ID));
}

delayq_bytes delayq_delivery_payload(const delayq_delivery *delivery)
{
    return delayq_reply_text(part(delivery, DELIVERY_PAYLOAD));
}

delayq_bytes delayq_delivery_receipt(const delayq_delivery *delivery)
{
    return delayq_reply_text(part(delivery, DELIVERY_RECEIPT));
}

int64_t delayq_delivery_attempt(const delayq_delivery *delivery)
{
    return delayq_reply_number(part(delivery, DELIVERY_ATTEMPT));
}

int64_t delayq_delivery_due_ms(const delayq_delivery *delivery)
{
    return delayq_reply_number(part(delivery, DELIVERY_DUE));
}
