/* Replies, in RESP2 or RESP3. */
#pragma once

#include "base/buffer.h"

#include <glib.h>

/* Room for the bytes of a bulk string that are not to hand yet. */
struct reply_gap {
    size_t at;
    size_t size;
    void *source;
};

struct reply {
    struct buffer buffer;
    GQueue gaps; /* in order. Whoever makes one must fill or free it */
    bool resp3;
};

/* A simple string, for the server's own words. */
void reply_status(struct reply *reply, const char *text);

/* The text starts with its prefix, such as "ERR ". Line breaks in it become spaces. */
__attribute__((format(printf, 2, 3))) void reply_error(struct reply *reply, const char *format,
                                                       ...);

void reply_integer(struct reply *reply, int64_t number);

/* With three decimals. A bulk string in RESP2. */
void reply_double(struct reply *reply, double number);

/* A bulk string, or null if the bytes are absent or the text is NULL. */
void reply_bytes(struct reply *reply, struct bytes bytes);
void reply_text(struct reply *reply, const char *text);

/* A bulk string of that size, as a gap. */
void reply_gap(struct reply *reply, size_t size, void *source);

/* How much of the buffer lies before the first gap. */
size_t reply_whole_bytes(const struct reply *reply);

/* As buffer_drop_if_most, for bytes before the first gap. */
size_t reply_drop_if_most(struct reply *reply, size_t size);

/* Appends all of `from`, with its gaps, and leaves that empty. */
void reply_move(struct reply *reply, struct reply *from);

/* Lines for a person to read, as from INFO: a verbatim string in RESP3. */
void reply_verbatim(struct reply *reply, struct bytes text);

/* Null in place of a single value, and in place of a list or map. */
void reply_null(struct reply *reply);
void reply_null_list(struct reply *reply);

/* Headers. The caller writes the items, or the keys and values, next. */
void reply_list(struct reply *reply, size_t items);
void reply_set(struct reply *reply, size_t items);
void reply_push(struct reply *reply, size_t items);
void reply_map(struct reply *reply, size_t pairs);

/* For a count that is known only afterwards: take a mark, write the items, then close. */
size_t reply_mark(const struct reply *reply);
void reply_close_list(struct reply *reply, size_t mark, size_t items);
void reply_close_map(struct reply *reply, size_t mark, size_t pairs);
