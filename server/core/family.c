#include "core/family.h"

/* Numbers are serials, which no client chooses. */
uint64_t family_hash(const struct table_node *node, uint64_t key)
{
    (void)key;
    return random_mix(CONTAINER_OF(node, struct family, link)->tally.number);
}

struct family *family_find(const struct core *core, uint64_t number)
{
    for (struct table_node *node = table_chain(&core->families, random_mix(number)); node;
         node = node->next) {
        struct family *family = CONTAINER_OF(node, struct family, link);

        if (family->tally.number == number)
            return family;
    }
    return NULL;
}

struct family *family_open(struct core *core, uint64_t number)
{
    struct family *family = family_find(core, number);

    if (family)
        return family;
    family = g_new(struct family, 1);
    *family = (struct family){.tally = NEW_TALLY(number), .children = g_ptr_array_new()};
    table_add(&core->families, &family->link);
    core->memory_bytes += FAMILY_MEMORY_BYTES;
    return family;
}

static void add_to_list(struct table_node *node, void *families)
{
    g_ptr_array_add(families, CONTAINER_OF(node, struct family, link));
}

GPtrArray *family_list(const struct core *core)
{
    GPtrArray *families = g_ptr_array_new();
    uint64_t cursor = 0;

    do
        cursor = table_scan(&core->families, cursor, add_to_list, families);
    while (cursor != 0);
    return families;
}

static GQueue *work_list(struct core *core, const struct family *family)
{
    if (family->parent)
        return &job_queue(family->parent)->reviews;
    return family->tally.cancelled ? &core->cancelled : &core->released;
}

static void leave_work_list(struct core *core, struct family *family)
{
    if (g_steal_pointer(&family->work_link.data))
        g_queue_unlink(work_list(core, family), &family->work_link);
}

void family_free(struct core *core, struct family *family)
{
    leave_work_list(core, family);
    table_remove(&core->families, &family->link);
    core->memory_bytes -= FAMILY_MEMORY_BYTES;
    g_ptr_array_unref(family->children);
    g_free(family);
}

static void put_child(struct family *family, uint32_t index, struct job *job)
{
    family->children->pdata[index] = job;
    job_kinship(job)->index = index & INT32_MAX;
}

void family_remove_child(struct job *job)
{
    struct family *family = job_siblings(job);

    if (!family)
        return;

    uint32_t last = family->children->len - 1;

    put_child(family, job_kinship(job)->index, family_child(family, last));
    g_ptr_array_remove_index_fast(family->children, last);
    job_kinship(job)->family = NULL;
    if (job_replacement(job) && job_replacement(job)->has_kinship)
        job_kinship(job_replacement(job))->family = NULL;
    if (last == 0 && !family->parent)
        family_free(job_queue(job)->core, family);
    else
        family_check(family);
}

void family_replace_child(struct job *old, struct job *job)
{
    struct family *family = job_siblings(job);

    /* It keeps its index, or a walk through the children would miss it. */
    if (family && old && job_siblings(old) == family) {
        put_child(family, job_kinship(old)->index, job);
        return;
    }
    if (old)
        family_remove_child(old);
    if (family) {
        g_ptr_array_add(family->children, job);
        put_child(family, family->children->len - 1, job);
    }
}

void family_end(struct core *core, struct family *family)
{
    leave_work_list(core, family);
    if (family->parent)
        job_more(g_steal_pointer(&family->parent))->family = NULL;
    family->ended = true;
    if (family->children->len == 0) {
        family_free(core, family);
        return;
    }

    /* The newest comes first, so that a small family never waits behind a large one. */
    family->work_link.data = family;
    g_queue_push_head_link(work_list(core, family), &family->work_link);
}

static int64_t count_before(const uint32_t *counts, enum job_state end)
{
    int64_t count = 0;

    for (enum job_state state = 0; state < end; state++)
        count += counts[state];
    return count;
}

static int64_t unfinished(const struct family *family)
{
    return count_before(family->counts[0], JOB_STATES) - family->counts[0][JOB_DONE];
}

int64_t family_removed(const struct family *family)
{
    return MAX(family->tally.pending - unfinished(family), 0);
}

int64_t family_failed(const struct family *family)
{
    return family_removed(family) + family->tally.missing + family->counts[0][JOB_DEAD] +
           family->counts[0][JOB_EXPIRED];
}

/* A salvaged log may have lost a part of `pending`, so the children count too. */
bool family_holds_parent(const struct family *family)
{
    return family->tally.pending > 0 || family->tally.missing > 0 || unfinished(family) > 0 ||
           count_before(family->counts[1], JOB_DEAD) > 0;
}

void family_check(struct family *family)
{
    const struct job *parent = family->parent;

    if (!parent || family->work_link.data ||
        (family_holds_parent(family) == job_awaits_children(parent) &&
         (family_failed(family) > 0) == family->failing))
        return;

    struct queue *queue = job_queue(parent);

    family->work_link.data = family;
    g_queue_push_tail_link(&queue->reviews, &family->work_link);
    queue_expect(queue, instant_of(queue->core->now.elapsed));
}

/* A salvaged log can make a job its own ancestor, so both walks are bounded. */
int family_level(const struct job *job)
{
    int level = 1;

    while (level <= TREE_MAX_LEVELS && (job = job_parent(job)))
        level++;
    return level;
}

bool job_is_cancelled(const struct job *job)
{
    for (int level = 1; level <= TREE_MAX_LEVELS && job_parent(job); level++)
        job = job_parent(job);
    return job_siblings(job) && job_siblings(job)->tally.cancelled;
}
