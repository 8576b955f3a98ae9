/* What JOB, CHILDREN and FAILING show of the model's trees. */
#include "support/model/forest_requests.h"

static bool has_number(struct act *act, const redisReply *map, const char *field, int number)
{
    return number_in_map(map, field) == number ||
           fail(act->failure, "%s is %d, not %d", field, (int)number_in_map(map, field), number);
}

static bool shows_reason(struct act *act, int index, const redisReply *map)
{
    const struct forest *forest = &act->model->forest;
    const struct tree_job *job = &forest->jobs[index];
    const char *why = job->paused ? "job-paused" : forest_hold(forest, index);

    if (!map_has_text(map, "state", forest_state_name(forest, index)))
        return fail(act->failure, "it should be %s", forest_state_name(forest, index));
    if (job->state != TREE_WAITING || !why)
        return true;
    return (map_has_text(map, "why", why) || fail(act->failure, "why should be %s", why)) &&
           has_number(act, map, "ready-at", 0);
}

static bool shows_parent(struct act *act, const struct tree_job *job, const redisReply *map)
{
    g_autofree char *queue = g_strdup_printf("t%d", forest_queue_of(job->parent));
    g_autofree char *id = g_strdup_printf("%d", forest_id_of(job->parent));

    return expect(act,
                  map_has_text(map, "parent-queue", job->has_parent ? queue : NULL) &&
                      map_has_text(map, "parent-id", job->has_parent ? id : NULL),
                  "its parent is wrong") &&
           has_number(act, map, "optional", job->has_parent && job->is.optional);
}

static bool shows_children(struct act *act, int index, const redisReply *map)
{
    const struct forest *forest = &act->model->forest;
    int done = forest_count_children(forest, index, TREE_DONE);
    int failed = forest_count_children(forest, index, TREE_DEAD) +
                 forest_count_children(forest, index, TREE_EXPIRED);
    int living = forest_count_children(forest, index, TREE_WAITING) +
                 forest_count_children(forest, index, TREE_LEASED);

    return has_number(act, map, "children", living + done + failed) &&
           has_number(act, map, "children-done", done) &&
           has_number(act, map, "children-failed", failed) &&
           has_number(act, map, "children-removed", forest->jobs[index].removed) &&
           has_number(act, map, "children-missing", forest->jobs[index].missing);
}

static bool shows(struct act *act, int index, const redisReply *map)
{
    const struct tree_job *job = &act->model->forest.jobs[index];

    if (job->state == TREE_ABSENT || map->elements == 0)
        return expect(act, job->state == TREE_ABSENT && map->type == REDIS_REPLY_NIL,
                      job->state == TREE_ABSENT ? "it should be gone" : "it is lost");
    return expect(act, number_as_text_in_map(map, "payload") == job->is.payload,
                  "it has another payload") &&
           shows_reason(act, index, map) && shows_parent(act, job, map) &&
           shows_children(act, index, map);
}

bool audit_job(struct act *act, int job)
{
    g_autoptr(redisReply) map = act_ask(act, "JOB t%d %d", forest_queue_of(job), forest_id_of(job));

    return !map || is_disk_full(map) || shows(act, job, map) ||
           fail_within(act->failure, "JOB t%d %d: ", forest_queue_of(job), forest_id_of(job));
}

static bool lists(const redisReply *maps, int job)
{
    g_autofree char *queue = g_strdup_printf("t%d", forest_queue_of(job));

    for (size_t i = 0; i < maps->elements; i++) {
        if (map_has_text(maps->element[i], "queue", queue) &&
            number_as_text_in_map(maps->element[i], "id") == forest_id_of(job))
            return true;
    }
    return false;
}

bool audit_children(struct act *act, int parent)
{
    const struct forest *forest = &act->model->forest;
    g_autoptr(redisReply) page =
        act_ask(act, "CHILDREN t%d %d", forest_queue_of(parent), forest_id_of(parent));

    if (!page || is_disk_full(page))
        return true;
    if (forest->jobs[parent].state == TREE_ABSENT)
        return expect_no_job(act, page);
    for (int job = 0; job < FOREST_JOBS; job++) {
        if (page->elements != 2 ||
            lists(page->element[1], job) != forest_is_child(forest, job, parent))
            return fail(act->failure, "CHILDREN is wrong about t%d %d", forest_queue_of(job),
                        forest_id_of(job));
    }
    return true;
}

/* A job that has had an attempt may be failing on its own account. */
bool audit_failing(struct act *act, int queue)
{
    const struct forest *forest = &act->model->forest;
    g_autoptr(redisReply) list = act_ask(act, "FAILING t%d", queue);

    for (int id = 0; list && !is_disk_full(list) && id < FOREST_IDS; id++) {
        int job = queue * FOREST_IDS + id;
        bool failing = forest->jobs[job].state == TREE_WAITING &&
                       g_strcmp0(forest_hold(forest, job), "child-failed") == 0;

        if (lists(list, job) != failing && (failing || forest->jobs[job].attempt == 0))
            return fail(act->failure, "FAILING is wrong about t%d %d", queue, id);
    }
    return true;
}
