#include "base/server_time.h"

delayq_status server_time(delayq_client *client, int64_t *now_ms)
{
    delayq_bytes word = delayq_str("TIME");
    g_autoptr(delayq_reply) time = NULL;
    delayq_status status = delayq_command(client, 1, &word, &time);
    const char *seconds = delayq_reply_text(delayq_reply_item(time, 0)).data;
    const char *microseconds = delayq_reply_text(delayq_reply_item(time, 1)).data;

    if (!seconds || !microseconds)
        return status ? status : DELAYQ_E_PROTOCOL;
    *now_ms =
        g_ascii_strtoll(seconds, NULL, 10) * 1000 + g_ascii_strtoll(microseconds, NULL, 10) / 1000;
    return DELAYQ_OK;
}
