#include "core/view.h"

#include "core/periodic_index.h"
#include "core/state_heaps.h"
#include "core/take.h"

enum {
    /* A page of a rare state may come back short, or empty, rather than stall the loop. */
    PAGE_MAX_STEPS = 8192,

    /* What a job's map takes besides its texts. */
    MAP_BYTES = 1024
};

struct page {
    enum job_state state;
    size_t payload_bytes;
    GPtrArray *jobs;
    size_t bytes;
};

struct job_spec view_job(const struct job *job, struct token *token)
{
    struct job_spec spec = job_spec(job);

    spec.id = job_id(job, token);
    spec.notes.error = job_error(job);
    schedule_merge(spec.schedule, &spec.status, job_queue(job)->core->now);
    return spec;
}

const char *view_why(const struct job *job)
{
    static const char *const holds[] = {[HOLD_NONE] = "no-worker",
                                        [HOLD_PAUSED] = "paused",
                                        [HOLD_CONCURRENCY] = "concurrency",
                                        [HOLD_RATE] = "rate"};

    if (job->lacks_zone)
        return "zone-missing";
    if (job->state == JOB_DELAYED)
        return job_status(job).backoff ? "backoff" : "not-due";
    return job->state == JOB_READY ? holds[take_hold(job_queue(job))] : NULL;
}

int64_t view_lag_us(const struct queue *queue)
{
    const struct job *job = state_heaps_first(queue, JOB_READY);

    return job ? MAX(-instant_remaining_us(job_timer(job), queue->core->now), 0) : 0;
}

static size_t unlisted_bytes(const struct job *job, size_t payload_bytes)
{
    return job && job->payload_bytes > payload_bytes ? job->payload_bytes - payload_bytes : 0;
}

static size_t listed_bytes(const struct job *job, size_t payload_bytes)
{
    return MAP_BYTES + (size_t)job_live_bytes(job) - unlisted_bytes(job, payload_bytes) -
           unlisted_bytes(job_replacement(job), payload_bytes);
}

static void add_to_page(struct page *page, struct job *job)
{
    page->bytes += listed_bytes(job, page->payload_bytes);
    g_ptr_array_add(page->jobs, job);
}

static bool has_room_for(const struct page *page, const struct job *job, size_t count)
{
    return page->jobs->len < count &&
           (page->jobs->len == 0 ||
            page->bytes + listed_bytes(job, page->payload_bytes) <= LIST_MAX_BYTES);
}

/* False if the list is full. */
static bool add_in_order(struct page *page, const struct heap *heaps, size_t count)
{
    struct heap_walk walks[CLOCKS];
    struct job *job;

    heap_walk_init(&walks[ELAPSED], &heaps[ELAPSED]);
    heap_walk_init(&walks[WALL], &heaps[WALL]);
    while ((job = state_heaps_earlier(job_of(heap_walk_node(&walks[ELAPSED])),
                                      job_of(heap_walk_node(&walks[WALL]))))) {
        if (!has_room_for(page, job, count))
            break;
        add_to_page(page, job);
        heap_walk_step(&walks[job->timer_clock]);
    }
    heap_walk_fini(&walks[ELAPSED]);
    heap_walk_fini(&walks[WALL]);
    return !job;
}

void view_upcoming(const struct queue *queue, size_t count, size_t payload_bytes, GPtrArray *jobs)
{
    struct page page = {.payload_bytes = payload_bytes, .jobs = jobs};

    if (queue && add_in_order(&page, queue->heaps[JOB_READY], count))
        add_in_order(&page, queue->heaps[JOB_DELAYED], count);
}

void view_schedules(const struct queue *queue, struct bytes after, size_t count,
                    size_t payload_bytes, GPtrArray *jobs)
{
    struct page page = {.payload_bytes = payload_bytes, .jobs = jobs};

    for (struct job *job;
         (job = periodic_index_after(queue, after)) && has_room_for(&page, job, count);
         after = job_stored_id(job))
        add_to_page(&page, job);
}

void view_failing(const struct queue *queue, size_t count, size_t payload_bytes, GPtrArray *jobs)
{
    struct page page = {.payload_bytes = payload_bytes, .jobs = jobs};

    for (GList *link = queue ? queue->failing.head : NULL;
         link && has_room_for(&page, link->data, count); link = link->next)
        add_to_page(&page, link->data);
}

static void visit_job(struct table_node *node, void *context)
{
    struct page *page = context;
    struct job *job = CONTAINER_OF(node, struct job, link);

    if (page->state == ANY_STATE || job->state == page->state)
        add_to_page(page, job);
}

/* The few dead jobs among a million need no search. False if they do not make one page. */
static bool add_whole_state(struct page *page, const struct queue *queue, size_t count)
{
    if (page->state == ANY_STATE || queue_count(queue, page->state) > (int64_t)count)
        return false;
    for (size_t half = 0; half < 2; half++) {
        const struct heap *heap = &queue->heaps[page->state][half];

        for (size_t i = 0; i < heap->count; i++)
            add_to_page(page, job_of(heap->entries[i].node));
    }
    if (page->bytes <= LIST_MAX_BYTES)
        return true;
    g_ptr_array_set_size(page->jobs, 0);
    page->bytes = 0;
    return false;
}

static uint64_t add_scanned(struct page *page, const struct queue *queue, uint64_t cursor,
                            size_t count)
{
    for (size_t steps = 0; steps < PAGE_MAX_STEPS && page->jobs->len < count; steps++) {
        unsigned before = page->jobs->len;
        uint64_t next = table_scan(&queue->jobs, cursor, visit_job, page);

        if (before > 0 && page->bytes > LIST_MAX_BYTES) {
            g_ptr_array_set_size(page->jobs, (int)before);
            break;
        }
        if ((cursor = next) == 0)
            break;
    }
    return cursor;
}

static int compare_serials(const void *a, const void *b)
{
    return (*(struct job *const *)a)->place.serial < (*(struct job *const *)b)->place.serial ? -1
                                                                                             : 1;
}

uint64_t view_page(const struct queue *queue, enum job_state state, uint64_t cursor, size_t count,
                   size_t payload_bytes, GPtrArray *jobs)
{
    struct page page = {state, payload_bytes, jobs, 0};

    if (!queue)
        return 0;
    if (cursor != 0 || !add_whole_state(&page, queue, count))
        cursor = add_scanned(&page, queue, cursor, queue->jobs.count <= count ? SIZE_MAX : count);
    g_ptr_array_sort(jobs, compare_serials);
    return cursor;
}
