/* The lines of an export that hold the settings and pauses of queues and groups. */
#pragma once

#include "base/fields.h"

/* What the server says of queue settings. */
struct settings {
    struct fields fields;
    const delayq_reply *defaults; /* the map of a queue that does not exist */
    delayq_reply *reply;          /* which holds that */
};

/* It needs settings_fini whatever the status. */
delayq_status settings_fetch(struct settings *settings, delayq_client *client);
void settings_fini(struct settings *settings);

/* Writes the lines of a queue whose map is `stat`, and of one of its groups, or of all if absent.
 */
delayq_status settings_write(const struct settings *settings, delayq_client *client,
                             delayq_bytes queue, const delayq_reply *stat, delayq_bytes group);
