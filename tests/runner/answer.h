/* A reply in RESP2 or RESP3, as a tree. hiredis 0.14 cannot read RESP3. */
#pragma once

#include "base/buffer.h"

#include <glib.h>

enum answer_type {
    ANSWER_TEXT,
    ANSWER_INTEGER,
    ANSWER_ERROR,
    ANSWER_NULL,
    ANSWER_LIST,
    ANSWER_MAP /* in RESP3; its items are names and values by turns */
};

struct answer {
    enum answer_type type;
    char *text;
    GPtrArray *items;
};

struct line {
    int socket;
    bool resp3;
    struct buffer received;
};

/* Counted by reference. NULL if the server closes, stays silent, or uses the wrong kind of null. */
struct answer *answer_read(struct line *line);
struct answer *answer_ref(const struct answer *answer);
void answer_unref(void *answer);

/* As a pattern that would match it. */
char *answer_show(const struct answer *answer);
