#include "core/periodic_index.h"

static int compare_jobs(const void *a, const void *b)
{
    const struct job *left = a;
    const struct job *right = b;
    int order = bytes_compare(job_stored_id(left), job_stored_id(right));

    return order ? order
                 : (left->place.serial > right->place.serial) -
                       (left->place.serial < right->place.serial);
}

void periodic_index_add(struct queue *queue, struct job *job)
{
    if (!job_schedule(job))
        return;
    if (!queue->periodic_jobs)
        queue->periodic_jobs = g_tree_new(compare_jobs);
    g_tree_insert(queue->periodic_jobs, job, NULL);
}

void periodic_index_remove(struct queue *queue, struct job *job)
{
    if (job_schedule(job))
        g_tree_remove(queue->periodic_jobs, job);
}

GTreeNode *periodic_index_node_after(const struct queue *queue, struct bytes id)
{
    if (!queue || !queue->periodic_jobs)
        return NULL;

    struct job *probe = g_malloc(sizeof *probe + id.size);

    *probe = (struct job){.place = {.serial = UINT64_MAX}, .id_bytes = (uint8_t)id.size};
    memcpy(probe->data, id.data, id.size);

    GTreeNode *node = g_tree_upper_bound(queue->periodic_jobs, probe);

    g_free(probe);
    return node;
}

struct job *periodic_index_after(const struct queue *queue, struct bytes id)
{
    GTreeNode *node = periodic_index_node_after(queue, id);

    return node ? g_tree_node_key(node) : NULL;
}
