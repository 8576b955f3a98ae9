#include "access/refusals.h"

enum {
    REFUSALS_MAX = 128,
    MERGE_MS = 60000
};

static void refusal_free(void *refusal)
{
    g_free(((struct refusal *)refusal)->client);
    g_free(refusal);
}

static int compare(const void *known, const void *added)
{
    const struct refusal *a = known;
    const struct refusal *b = added;

    return b->last_ms - a->last_ms > MERGE_MS || strcmp(a->reason, b->reason) != 0 ||
           strcmp(a->context, b->context) != 0 || strcmp(a->object.text, b->object.text) != 0 ||
           strcmp(a->user.text, b->user.text) != 0;
}

void refusals_add(struct refusals *refusals, struct refusal refusal)
{
    GList *link = g_queue_find_custom(&refusals->latest, &refusal, compare);
    struct refusal *like = link ? link->data : NULL;

    refusal.count = like ? like->count + 1 : 1;
    refusal.id = like ? like->id : refusals->next_id++;
    refusal.first_ms = like ? like->first_ms : refusal.last_ms;
    if (like) {
        refusal_free(like);
        g_queue_delete_link(&refusals->latest, link);
    }
    g_queue_push_head(&refusals->latest, g_memdup2(&refusal, sizeof refusal));
    if (refusals->latest.length > REFUSALS_MAX)
        refusal_free(g_queue_pop_tail(&refusals->latest));
}

void refusals_clear(struct refusals *refusals)
{
    g_queue_clear_full(&refusals->latest, refusal_free);
}
