/* For a GList that lives inside its owner, and whose data is NULL while it is in no list. */
#pragma once

#include <glib.h>

/* At the tail, unless it is in the list already. */
static inline void link_join(GQueue *list, GList *link, void *owner)
{
    if (link->data)
        return;
    link->data = owner;
    g_queue_push_tail_link(list, link);
}

static inline void link_leave(GQueue *list, GList *link)
{
    if (link->data)
        g_queue_unlink(list, link);
    link->data = NULL;
}
