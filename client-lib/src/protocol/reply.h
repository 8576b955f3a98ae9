/* Replies and deliveries. Both are hiredis's replies under another name. */

#include "base/error.h"
#pragma once

#include <hiredis.h>

/* What a request's reply must look like, and what of it means DELAYQ_NONE besides null. */
enum shape {
    SHAPE_ANY,
    SHAPE_TEXT,
    SHAPE_NUMBER,
    SHAPE_YES_OR_NO, /* 0 is DELAYQ_NONE */
    SHAPE_LIST,
    SHAPE_PAIR,
    SHAPE_DELIVERIES
};

/* The status that a reply stands for. For an error, `error` gets the text. */
delayq_status reply_status(const redisReply *reply, enum shape shape, struct error *error);

/* Takes an item out of a list, to be freed by itself. */
redisReply *reply_detach(redisReply *list, size_t index);

/* Parts a page, which may be NULL, into its cursor and its items, and frees the rest. */
void reply_split_page(delayq_reply *page, uint64_t *cursor, delayq_reply **items);

/* NULL for null. */
const delayq_reply *reply_public(const redisReply *reply);

/* Copies an id or a group, which is empty for null. `name` may be NULL. */
void reply_copy_name(delayq_id *name, const delayq_reply *reply);
