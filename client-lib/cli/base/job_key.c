#include "base/job_key.h"

GBytes *job_key(const delayq_reply *job, const char *prefix)
{
    GString *key = g_string_new("");

    for (const char *const *field = WORDS("queue", "id"); *field; field++) {
        g_autofree char *name = g_strconcat(prefix, *field, NULL);
        delayq_bytes part = delayq_reply_text(delayq_reply_field(job, name));

        g_string_append_c(key, (char)part.size); /* at most 255 */
        g_string_append_len(key, part.data, (gssize)part.size);
    }
    return g_string_free_to_bytes(key);
}
