#include "core/listing.h"

#include "core/family.h"
#include "core/job_walk.h"
#include "core/periodic_index.h"
#include "core/take.h"

enum {
    /* A page of a rare state may come back short, or empty, rather than stall the loop. */
    PAGE_MAX_STEPS = 8192,

    /* Each page of a group up to this size goes through all of it, and not through its queue. */
    SEARCHED_GROUP_MAX_JOBS = 65536,

    /* As PAGE_MAX_STEPS, for children, which lie in one array. */
    CHILDREN_MAX_STEPS = 65536,

    /* What a job's map takes besides its texts. */
    MAP_BYTES = 1024
};

/* Marks a cursor that is the serial of the last job listed. */
#define AFTER_SERIAL BIT(62)

static size_t unlisted_bytes(const struct job *job, size_t payload_bytes)
{
    return job && job->payload_bytes > payload_bytes ? job->payload_bytes - payload_bytes : 0;
}

size_t listing_job_bytes(const struct job *job, size_t payload_bytes)
{
    return MAP_BYTES + (size_t)job_live_bytes(job) - unlisted_bytes(job, payload_bytes) -
           unlisted_bytes(job_replacement(job), payload_bytes);
}

static size_t listed_bytes(const struct listing *listing, const struct job *job)
{
    return listing_job_bytes(job, listing->payload_bytes);
}

static void add(struct listing *listing, struct job *job)
{
    listing->bytes += listed_bytes(listing, job);
    g_ptr_array_add(listing->jobs, job);
}

static bool add_if_room(struct listing *listing, struct job *job)
{
    if (listing->jobs->len == listing->count ||
        (listing->jobs->len > 0 && listing->bytes + listed_bytes(listing, job) > LIST_MAX_BYTES))
        return false;
    add(listing, job);
    return true;
}

/* False if they did not all have room. */
static bool add_all_with_room(struct listing *listing, const GPtrArray *jobs)
{
    size_t added = 0;

    while (added < jobs->len && add_if_room(listing, jobs->pdata[added]))
        added++;
    return added == jobs->len;
}

/* False if the list is full. */
static bool add_in_order(struct listing *listing, enum job_state state)
{
    struct job_walk walk;

    job_walk_init(&walk, listing->queue, listing->group, state);
    while (walk.job && add_if_room(listing, walk.job))
        job_walk_step(&walk);
    job_walk_fini(&walk);
    return !walk.job;
}

void listing_upcoming(struct listing *listing)
{
    if (listing->queue && add_in_order(listing, JOB_READY))
        add_in_order(listing, JOB_DELAYED);
}

void listing_schedules(struct listing *listing, struct bytes after)
{
    GTreeNode *node = periodic_index_node_after(listing->queue, after);

    while (node && add_if_room(listing, g_tree_node_key(node)))
        node = g_tree_node_next(node);
}

void listing_failing(struct listing *listing)
{
    struct job *job = listing->queue ? listing->queue->failing.newest : NULL;

    while (job && add_if_room(listing, job))
        job = job->extra->older_failing;
}

static bool is_wanted(const struct listing *listing, const struct job *job)
{
    return (listing->state == ANY_STATE || job->state == listing->state) &&
           (!listing->group.data || bytes_equal(job_group_name(job), listing->group));
}

static void visit_job(struct table_node *node, void *listing)
{
    struct job *job = CONTAINER_OF(node, struct job, link);

    if (is_wanted(listing, job))
        add(listing, job);
}

static unsigned states_of(const struct listing *listing)
{
    return listing->state == ANY_STATE ? ALL_STATES : 1U << listing->state;
}

static void add_visited(struct job *job, void *listing)
{
    add(listing, job);
}

/* The few dead jobs among a million need no search. False if they do not make one page. */
static bool add_whole_states(struct listing *listing)
{
    if (queue_count_of(listing->queue, listing->group, states_of(listing)) >
        (int64_t)listing->count)
        return false;
    job_walk_each(listing->queue, listing->group, states_of(listing), add_visited, listing);
    if (listing->bytes <= LIST_MAX_BYTES)
        return true;
    g_ptr_array_set_size(listing->jobs, 0);
    listing->bytes = 0;
    return false;
}

static uint64_t add_scanned(struct listing *listing, uint64_t cursor)
{
    const struct table *table = &listing->queue->jobs;
    size_t count = table->count <= listing->count ? SIZE_MAX : listing->count;

    for (size_t steps = 0; steps < PAGE_MAX_STEPS && listing->jobs->len < count; steps++) {
        unsigned before = listing->jobs->len;
        uint64_t next = table_scan(table, cursor, visit_job, listing);

        if (before > 0 && listing->bytes > LIST_MAX_BYTES) {
            g_ptr_array_set_size(listing->jobs, (int)before);
            break;
        }
        if ((cursor = next) == 0)
            break;
    }
    return cursor;
}

static uint64_t serial_at(const GPtrArray *jobs, size_t index)
{
    return ((const struct job *)jobs->pdata[index])->place.serial;
}

struct numbered_job {
    uint64_t serial;
    struct job *job;
};

/* A radix sort, a byte at a time. Comparing would take milliseconds for the longest lists. */
static void sort_by_serial(GPtrArray *jobs)
{
    struct numbered_job *both = g_new(struct numbered_job, 2 * (size_t)jobs->len + 1);
    struct numbered_job *from = both;
    struct numbered_job *to = both + jobs->len;
    uint64_t varying = 0;

    for (size_t i = 0; i < jobs->len; i++) {
        from[i] = (struct numbered_job){serial_at(jobs, i), jobs->pdata[i]};
        varying |= from[i].serial ^ from[0].serial;
    }
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += 8) {
        struct numbered_job *sorted = to;
        size_t starts[257] = {0};

        for (size_t i = 0; i < jobs->len; i++)
            starts[(from[i].serial >> shift & 255) + 1]++;
        for (size_t i = 1; i < 256; i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < jobs->len; i++)
            to[starts[from[i].serial >> shift & 255]++] = from[i];
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < jobs->len; i++)
        jobs->pdata[i] = from[i].job;
    g_free(both);
}

static void keep_oldest(GPtrArray *jobs, size_t count)
{
    sort_by_serial(jobs);
    g_ptr_array_set_size(jobs, (int)MIN(jobs->len, count));
}

/* A search for the few jobs with the lowest serials between two. */
struct oldest {
    GPtrArray *jobs;
    size_t count;
    uint64_t after;
    uint64_t before;
};

static void add_if_old(struct job *job, void *context)
{
    struct oldest *oldest = context;

    if (job->place.serial > oldest->after && job->place.serial < oldest->before)
        g_ptr_array_add(oldest->jobs, job);
    if (oldest->jobs->len == 2 * oldest->count) {
        keep_oldest(oldest->jobs, oldest->count);
        oldest->before = serial_at(oldest->jobs, oldest->count - 1);
    }
}

/* Jobs move about in a group's heaps, so its pages go by serial. One more tells of another page. */
static uint64_t add_members(struct listing *listing, uint64_t after)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    struct oldest oldest = {jobs, listing->count + 1, after, UINT64_MAX};

    job_walk_each(listing->queue, listing->group, states_of(listing), add_if_old, &oldest);
    keep_oldest(jobs, oldest.count);
    return add_all_with_room(listing, jobs)
               ? 0
               : AFTER_SERIAL | serial_at(listing->jobs, listing->jobs->len - 1);
}

static const struct group *named_group(const struct listing *listing)
{
    return listing->queue && listing->group.size > 0
               ? group_find(listing->queue->groups, listing->group)
               : NULL;
}

uint64_t listing_page(struct listing *listing, uint64_t cursor)
{
    const struct group *group = named_group(listing);

    if (queue_count_of(listing->queue, listing->group, states_of(listing)) == 0)
        return 0;
    if (group &&
        (cursor & AFTER_SERIAL || (cursor == 0 && group->references <= SEARCHED_GROUP_MAX_JOBS)))
        return add_members(listing, cursor & ~AFTER_SERIAL);
    if (cursor != 0 || !add_whole_states(listing))
        cursor = add_scanned(listing, cursor);
    sort_by_serial(listing->jobs);
    return cursor;
}

/* The cursor is how many are still to come. Going backwards misses none when some are removed. */
uint64_t listing_children(struct listing *listing, const struct job *parent, uint64_t cursor)
{
    const struct family *family = job_family(parent);
    uint64_t size = (uint64_t)family_size(family);
    int64_t wanted =
        listing->state == ANY_STATE ? family_size(family) : family_count(family, listing->state);
    uint64_t left = cursor == 0 ? size : MIN(cursor, size);

    for (size_t steps = 0; left > 0 && listing->jobs->len < wanted && steps < CHILDREN_MAX_STEPS;
         steps++, left--) {
        struct job *child = family_child(family, left - 1);

        if (is_wanted(listing, child) && !add_if_room(listing, child))
            break;
    }
    sort_by_serial(listing->jobs);
    return listing->jobs->len < wanted ? left : 0;
}

static void visit_group(struct table_node *node, void *found)
{
    struct group *group = CONTAINER_OF(node, struct group, link);

    if (group->listed)
        g_ptr_array_add(found, group);
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(group_name(*(struct group *const *)a),
                         group_name(*(struct group *const *)b));
}

uint64_t listing_groups(const struct queue *queue, uint64_t cursor, size_t count, GPtrArray *groups)
{
    struct groups *all = queue ? queue->groups : NULL;

    if (!all || all->listed == 0)
        return 0;
    if (cursor == 0 && (group_settings(&all->unnamed) != &no_settings ||
                        queue_count_of(queue, bytes_of(""), ALL_STATES) > 0))
        g_ptr_array_add(groups, &all->unnamed);

    bool is_one_page = all->listed + groups->len <= count;
    size_t steps = 0;

    do
        cursor = table_scan(&all->named, cursor, visit_group, groups);
    while (cursor != 0 && ++steps < PAGE_MAX_STEPS && (is_one_page || groups->len < count));
    g_ptr_array_sort(groups, compare_names);
    return cursor;
}
