#include "base/queue_defaults.h"

delayq_status queue_defaults_fetch(delayq_client *client, delayq_reply **reply,
                                   const delayq_reply **map)
{
    delayq_bytes words[] = {delayq_str("COMMAND"), delayq_str("DOCS"), delayq_str("QSTAT")};
    delayq_status status = delayq_command(client, G_N_ELEMENTS(words), words, reply);

    *map = delayq_reply_field(delayq_reply_item(*reply, 1), "defaults");
    if (status || *map)
        return status;

    /* A server of release 1.0 does not tell them, but lets any queue be named. */
    g_autofree char *unused_name = g_uuid_string_random();

    delayq_reply_free(*reply);
    status = delayq_queue_stat(client, delayq_str(unused_name), reply);
    *map = *reply;
    return status;
}
