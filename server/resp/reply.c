#include "resp/reply.h"

enum {
    HEADER_MAX_BYTES = sizeof ":-9223372036854775808\r\n"
};

static inline void put(struct reply *reply, const char *text)
{
    buffer_append(&reply->buffer, text, strlen(text));
}

/* Writes two digits at a time, from the last. */
static size_t format_header(char *out, char type, int64_t number)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    size_t end = number < 0 ? 3 : 2;

    for (uint64_t power = 10; power <= rest; power *= 10)
        end++;
    out[end] = '\r';
    out[end + 1] = '\n';
    for (size_t at = end; at > 1; at -= 2, rest /= 100) {
        unsigned pair = (unsigned)(rest % 100);

        out[at - 2] = (char)('0' + pair / 10);
        out[at - 1] = (char)('0' + pair % 10);
    }
    out[0] = type;
    if (number < 0)
        out[1] = '-';
    return end + 2;
}

static inline size_t write_header(char *out, char type, int64_t number)
{
    char *at = out;

    if ((uint64_t)number >= 1000)
        return format_header(out, type, number);
    *at++ = type;
    if (number >= 100)
        *at++ = (char)('0' + number / 100);
    if (number >= 10)
        *at++ = (char)('0' + number / 10 % 10);
    *at++ = (char)('0' + number % 10);
    *at++ = '\r';
    *at++ = '\n';
    return (size_t)(at - out);
}

static inline void put_header(struct reply *reply, char type, int64_t number)
{
    char *out = buffer_reserve(&reply->buffer, HEADER_MAX_BYTES);

    reply->buffer.size += write_header(out, type, number);
}

static struct reply_gap *gap_in(const GList *link)
{
    return link->data;
}

static void insert(struct buffer *buffer, size_t at, struct bytes bytes)
{
    buffer_reserve(buffer, bytes.size);
    memmove(buffer->data + at + bytes.size, buffer->data + at, buffer->size - at);
    memcpy(buffer->data + at, bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static void insert_header(struct reply *reply, size_t mark, char type, size_t count)
{
    char header[HEADER_MAX_BYTES];
    size_t size = format_header(header, type, (int64_t)count);

    insert(&reply->buffer, mark, (struct bytes){header, size});
    for (GList *link = reply->gaps.tail; link && gap_in(link)->at > mark; link = link->prev)
        gap_in(link)->at += size;
}

void reply_status(struct reply *reply, const char *text)
{
    put(reply, "+");
    put(reply, text);
    put(reply, "\r\n");
}

void reply_error(struct reply *reply, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(reply, "-");
    put(reply, g_strdelimit(text, "\r\n", ' '));
    put(reply, "\r\n");
}

void reply_integer(struct reply *reply, int64_t number)
{
    put_header(reply, ':', number);
}

void reply_bytes(struct reply *reply, struct bytes bytes)
{
    if (!bytes.data) {
        reply_null(reply);
        return;
    }

    char *start = buffer_reserve(&reply->buffer, HEADER_MAX_BYTES + bytes.size + 2);
    char *out = start + write_header(start, '$', (int64_t)bytes.size);

    memcpy(out, bytes.data, bytes.size);
    out += bytes.size;
    *out++ = '\r';
    *out++ = '\n';
    reply->buffer.size += (size_t)(out - start);
}

void reply_gap(struct reply *reply, size_t size, void *source)
{
    put_header(reply, '$', (int64_t)size);
    g_queue_push_tail(&reply->gaps, g_memdup2(&(struct reply_gap){reply->buffer.size, size, source},
                                              sizeof(struct reply_gap)));
    buffer_reserve(&reply->buffer, size + 2);
    reply->buffer.size += size;
    put(reply, "\r\n");
}

size_t reply_whole_bytes(const struct reply *reply)
{
    return reply->gaps.head ? gap_in(reply->gaps.head)->at : reply->buffer.size;
}

size_t reply_drop_if_most(struct reply *reply, size_t size)
{
    size_t dropped = buffer_drop_if_most(&reply->buffer, size);

    for (GList *link = reply->gaps.head; link && dropped > 0; link = link->next)
        gap_in(link)->at -= dropped;
    return dropped;
}

/* The larger buffer is kept, since moving bytes within it is cheaper than touching new pages. */
void reply_move(struct reply *reply, struct reply *from)
{
    for (GList *link; (link = g_queue_pop_head_link(&from->gaps));) {
        gap_in(link)->at += reply->buffer.size;
        g_queue_push_tail_link(&reply->gaps, link);
    }
    if (from->buffer.size <= reply->buffer.size) {
        buffer_append(&reply->buffer, from->buffer.data, from->buffer.size);
        buffer_fini(&from->buffer);
        return;
    }
    insert(&from->buffer, 0, buffer_bytes(&reply->buffer));
    buffer_fini(&reply->buffer);
    reply->buffer = from->buffer;
    from->buffer = (struct buffer){0};
}

void reply_text(struct reply *reply, const char *text)
{
    reply_bytes(reply, text ? bytes_of(text) : NO_BYTES);
}

void reply_double(struct reply *reply, double number)
{
    g_autofree char *text = g_strdup_printf("%.3f", number);

    if (reply->resp3)
        buffer_printf(&reply->buffer, ",%s\r\n", text);
    else
        reply_text(reply, text);
}

void reply_verbatim(struct reply *reply, struct bytes text)
{
    if (!reply->resp3) {
        reply_bytes(reply, text);
        return;
    }
    put_header(reply, '=', (int64_t)(strlen("txt:") + text.size));
    put(reply, "txt:");
    buffer_append(&reply->buffer, text.data, text.size);
    put(reply, "\r\n");
}

void reply_null(struct reply *reply)
{
    if (reply->resp3)
        put(reply, "_\r\n");
    else
        put(reply, "$-1\r\n");
}

void reply_null_list(struct reply *reply)
{
    put(reply, reply->resp3 ? "_\r\n" : "*-1\r\n");
}

void reply_list(struct reply *reply, size_t items)
{
    put_header(reply, '*', (int64_t)items);
}

void reply_set(struct reply *reply, size_t items)
{
    put_header(reply, reply->resp3 ? '~' : '*', (int64_t)items);
}

void reply_push(struct reply *reply, size_t items)
{
    put_header(reply, reply->resp3 ? '>' : '*', (int64_t)items);
}

void reply_map(struct reply *reply, size_t pairs)
{
    reply_close_map(reply, reply_mark(reply), pairs);
}

size_t reply_mark(const struct reply *reply)
{
    return reply->buffer.size;
}

void reply_close_list(struct reply *reply, size_t mark, size_t items)
{
    insert_header(reply, mark, '*', items);
}

void reply_close_map(struct reply *reply, size_t mark, size_t pairs)
{
    insert_header(reply, mark, reply->resp3 ? '%' : '*', reply->resp3 ? pairs : 2 * pairs);
}
