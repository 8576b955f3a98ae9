#include "json.h"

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

void json_write_line(json_t *value, FILE *stream)
{
    json_dumpf(value, stream, JSON_COMPACT);
    fputc('\n', stream);
    json_decref(value);
}
