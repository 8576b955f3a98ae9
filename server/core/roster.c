#include "core/roster.h"

static int compare_jobs(const void *a, const void *b)
{
    const struct job *left = a;
    const struct job *right = b;
    int order = bytes_compare(job_stored_id(left), job_stored_id(right));

    return order ? order
                 : (left->place.serial > right->place.serial) -
                       (left->place.serial < right->place.serial);
}

void roster_add(struct queue *queue, struct job *job)
{
    if (!job_schedule(job))
        return;
    if (!queue->roster)
        queue->roster = g_tree_new(compare_jobs);
    g_tree_insert(queue->roster, job, NULL);
}

void roster_remove(struct queue *queue, struct job *job)
{
    if (job_schedule(job))
        g_tree_remove(queue->roster, job);
}

struct job *roster_after(const struct queue *queue, struct bytes id)
{
    if (!queue || !queue->roster)
        return NULL;

    struct job *probe = g_malloc(sizeof *probe + id.size);

    *probe = (struct job){.place = {.serial = UINT64_MAX}, .id_bytes = (uint8_t)id.size};
    memcpy(probe->data, id.data, id.size);

    GTreeNode *node = g_tree_upper_bound(queue->roster, probe);

    g_free(probe);
    return node ? g_tree_node_key(node) : NULL;
}
