#include "base/json.h"

void json_put_bytes(json_t *object, const char *name, delayq_bytes bytes)
{
    json_t *text = json_stringn(bytes.data, bytes.size);

    if (text) {
        json_object_set_new(object, name, text);
        return;
    }

    g_autofree char *suffixed = g_strconcat(name, BASE64_SUFFIX, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);

    json_object_set_new(object, suffixed, json_string(encoded));
}

void json_put_reply(json_t *object, const char *name, const delayq_reply *value)
{
    if (delayq_reply_text(value).data)
        json_put_bytes(object, name, delayq_reply_text(value));
    else
        json_object_set_new(object, name,
                            value ? json_integer(delayq_reply_number(value)) : json_null());
}

json_t *json_put_map(json_t *object, const delayq_reply *map, bool nulls)
{
    for (size_t i = 0; i < delayq_reply_count(map); i += 2) {
        if (nulls || delayq_reply_item(map, i + 1))
            json_put_reply(object, delayq_reply_text(delayq_reply_item(map, i)).data,
                           delayq_reply_item(map, i + 1));
    }
    return object;
}

/* Reads the value that follows the mark, and moves past both. */
static json_t *read_after(const char **text, const char *end, char mark, const char **start)
{
    json_error_t error;

    *text += strspn(*text, JSON_SPACE);
    if (**text != mark)
        return NULL;
    *start = *text + 1 + strspn(*text + 1, JSON_SPACE);

    json_t *value = json_loadb(*start, (size_t)(end - *start),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                                   JSON_ALLOW_NUL,
                               &error);

    *text = *start + (value ? error.position : 0);
    return value;
}

/* The line with that field's object or array put into a string. NULL if it has none. */
static GString *quote_field(const char *line, size_t size, const char *field)
{
    const char *at = line;
    const char *start;

    for (char mark = '{';; mark = ',') {
        g_autoptr(json_t) name = read_after(&at, line + size, mark, &start);
        g_autoptr(json_t) value =
            json_is_string(name) ? read_after(&at, line + size, ':', &start) : NULL;

        if (!value)
            return NULL;

        g_autofree char *trimmed = g_strstrip(g_strdup(json_string_value(name)));

        if (g_ascii_strcasecmp(trimmed, field) == 0 &&
            (json_is_object(value) || json_is_array(value)))
            break;
    }

    g_autoptr(json_t) string = json_stringn(start, (size_t)(at - start));
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    GString *result = g_string_append(g_string_new_len(line, start - line), quoted);

    free(quoted);
    return g_string_append_len(result, at, line + size - at);
}

json_t *json_read_line(const char *text, size_t size, const char *verbatim, json_error_t *error)
{
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY;

    /* Most lines have no bracket but their first, and need no search. */
    bool nests = size > 0 && strpbrk(text + 1, "{[");
    g_autoptr(GString) quoted = nests ? quote_field(text, size, verbatim) : NULL;
    json_t *value = quoted ? json_loadb(quoted->str, quoted->len, flags, NULL) : NULL;

    return value ? value : json_loadb(text, size, flags, error);
}

void json_write_line(json_t *value, FILE *stream)
{
    json_dumpf(value, stream, JSON_COMPACT);
    fputc('\n', stream);
    json_decref(value);
}
