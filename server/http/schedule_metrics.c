#include "http/schedule_metrics.h"

#include "core/periodic_index.h"
#include "http/metrics_text.h"
#include "http/overdue.h"
#include "http/ranking.h"

#define LAST_SUCCESS "delayq_schedule_last_success_timestamp_seconds"
#define OVERDUE "delayq_schedule_overdue_seconds"

enum {
    MAX_LABELLED = 1000,
    SLICE_STEPS = 256 /* each is a queue or a schedule */
};

struct schedule_metrics {
    const struct user *user;
    struct buffer queue; /* the walk goes on in this queue, */
    struct buffer id;    /* after this id */
    bool walked;
    struct ranking chosen; /* a name is the size of the queue's in one byte, that, and the id */
    int64_t all, overdue, labelled;
    struct buffer success_lines, overdue_lines;
};

struct schedule_metrics *schedule_metrics_new(const struct user *user)
{
    struct schedule_metrics *self = g_new0(struct schedule_metrics, 1);

    self->user = user;
    ranking_init(&self->chosen, MAX_LABELLED);
    return self;
}

void schedule_metrics_free(struct schedule_metrics *self)
{
    buffer_fini(&self->queue);
    buffer_fini(&self->id);
    ranking_fini(&self->chosen);
    buffer_fini(&self->success_lines);
    buffer_fini(&self->overdue_lines);
    g_free(self);
}

static void offer(struct schedule_metrics *self, const struct job *job, int64_t late_us)
{
    struct bytes queue = job_queue(job)->name;
    struct bytes id = job_stored_id(job);
    char name[1 + 2 * NAME_MAX_BYTES] = {(char)queue.size};

    memcpy(name + 1, queue.data, queue.size);
    memcpy(name + 1 + queue.size, id.data, id.size);

    /* Time passes during the walk, so the overdue ones go by when they became so. */
    int64_t place = late_us > 0 ? job_queue(job)->core->now.wall.us - late_us : self->all;

    ranking_offer(&self->chosen,
                  (struct rank){late_us == 0, -place, {name, 1 + queue.size + id.size}});
}

static void visit(struct schedule_metrics *self, const struct job *job)
{
    int64_t late_us = overdue_us(job);

    self->all++;
    self->overdue += late_us > 0;
    if (late_us > 0 || self->all <= MAX_LABELLED)
        offer(self, job, late_us);
}

static void keep(struct buffer *buffer, struct bytes bytes)
{
    buffer->size = 0;
    buffer_append(buffer, bytes.data, bytes.size);
}

/* Goes on through a queue for as many steps as are left, and returns whether it reached the end. */
static bool walk_queue(struct schedule_metrics *self, const struct queue *queue, size_t *steps)
{
    struct bytes after = self->id.size ? buffer_bytes(&self->id) : bytes_of("");

    for (GTreeNode *node = periodic_index_node_after(queue, after); node;
         node = g_tree_node_next(node)) {
        const struct job *job = g_tree_node_key(node);

        visit(self, job);
        if (--*steps == 0) {
            keep(&self->id, job_stored_id(job));
            return false;
        }
    }
    return true;
}

static bool walk_step(struct schedule_metrics *self, const struct core *core)
{
    struct bytes name = buffer_bytes(&self->queue);
    GTreeNode *node = g_tree_lower_bound(core->queue_names, &name);

    if (node && !bytes_equal(*(const struct bytes *)g_tree_node_key(node), name))
        self->id.size = 0;
    for (size_t steps = SLICE_STEPS; node && steps > 0; steps--) {
        const struct queue *queue = g_tree_node_value(node);

        if (queue_is_listed(queue) && user_may_name(self->user, queue->name) &&
            !walk_queue(self, queue, &steps))
            break;
        node = g_tree_node_next(node);
        self->id.size = 0;
    }
    if (node)
        keep(&self->queue, *(const struct bytes *)g_tree_node_key(node));
    return !node;
}

/* The job may have gone, or ceased to be periodic, since it was chosen. */
static void add_lines(struct schedule_metrics *self, const struct core *core, struct bytes name)
{
    struct bytes queue_name = {name.data + 1, (unsigned char)name.data[0]};
    struct bytes id = bytes_after(name, 1 + queue_name.size);
    const struct queue *queue = queue_find(core, queue_name);
    const struct job *job = queue ? queue_find_job(queue, id) : NULL;

    if (!job || !job_schedule(job))
        return;

    g_autofree char *queue_label = metrics_label("queue", queue_name);
    g_autofree char *id_label = metrics_label("id", id);
    int64_t success_us = job_more(job)->tally.last_success.us;

    self->labelled++;
    buffer_printf(&self->success_lines, LAST_SUCCESS "{%s,%s} %.15g\n", queue_label, id_label,
                  success_us == NEVER_US ? 0 : (double)floor_ms(success_us) / 1e3);
    buffer_printf(&self->overdue_lines, OVERDUE "{%s,%s} %.15g\n", queue_label, id_label,
                  (double)overdue_us(job) / 1e6);
}

bool schedule_metrics_step(struct schedule_metrics *self, const struct core *core)
{
    if (!self->walked) {
        self->walked = walk_step(self, core);
        return false;
    }
    for (size_t i = 0; i < SLICE_STEPS; i++) {
        g_autoptr(GBytes) name = ranking_take(&self->chosen);

        if (!name)
            return true;
        add_lines(self, core, bytes_in(name));
    }
    return false;
}

void schedule_metrics_write(const struct schedule_metrics *self, struct buffer *text)
{
    metrics_put_family(text, LAST_SUCCESS, "When a run was last acknowledged, or 0.", "gauge");
    buffer_append(text, self->success_lines.data, self->success_lines.size);
    metrics_put_family(text, OVERDUE, "Time past two periods without a success. 0 while paused.",
                       "gauge");
    buffer_append(text, self->overdue_lines.data, self->overdue_lines.size);
    metrics_put_value(text, "delayq_schedules", "Periodic jobs.", (double)self->all);
    metrics_put_value(text, "delayq_schedules_overdue", "Those that are overdue.",
                      (double)self->overdue);
    metrics_put_value(text, "delayq_schedules_omitted", "Those that have no series.",
                      (double)(self->all - self->labelled));
}
