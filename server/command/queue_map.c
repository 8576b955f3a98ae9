#include "command/queue_map.h"

#include "command/job_map.h"
#include "command/map.h"
#include "core/oldest_ready.h"
#include "core/state_heaps.h"
#include "core/turns.h"
#include "core/view.h"

static void put_pause(struct map *map, const struct queue_settings *settings)
{
    int64_t until_us = settings->values[QUEUE_PAUSED_UNTIL];

    map_put_number(map, "paused", true, settings->values[QUEUE_PAUSED] != UNSET);
    map_put_instant(map, "paused-until", until_us != UNSET, (struct instant){until_us, ELAPSED});
}

static void put_counts(struct map *map, const struct queue *queue)
{
    const struct job *next = state_heaps_first(queue, JOB_DELAYED);

    for (enum job_state state = 0; state < JOB_STATES; state++)
        map_put_number(map, state_name(state), true, queue_count(queue, state));
    map_put_number(map, "waiters", true, queue ? queue->waiters.length : 0);
    put_pause(map, queue_settings(queue));
    map_put_number(map, "lag", true, floor_ms(view_lag_us(queue)));
    map_put_instant(map, "next-due", next && !job_is_held(next),
                    next ? job_timer(next) : (struct instant){0});
    map->prefix = "total-";
    for (enum total total = 0; total < TOTALS; total++)
        map_put_number(map, total_name(total), true, queue ? queue->totals[total] : 0);
    map->prefix = NULL;
}

/* For an option that jobs inherit, the value in force. */
static void put_settings(struct map *map, const struct queue *queue)
{
    struct queue_settings settings = *queue_settings(queue);

    for (enum option option = 0; option < OPTIONS_INHERITED; option++)
        settings.values[option] = queue_option(queue, option);
    map_put_fields(map, setting_fields, &settings, 0);
}

static void put_condition(struct map *map, const struct queue *queue)
{
    const struct groups *groups = queue ? queue->groups : NULL;

    map_put_number(map, "failing", true, queue ? queue->failing.length : 0);
    map_put_number(map, "listed", true, queue && queue_is_listed(queue));
    map_put_text(map, "why", view_why(view_next_ready(queue, NO_BYTES)));
    map_put_number(map, "groups", true, groups ? groups->listed : 0);
    map_put_number(map, "groups-held", true, groups ? groups_held(groups) : 0);
    map_put_number(map, "groups-blocked", true, groups ? groups->blocked : 0);
    map_put_number(map, "oldest", true, floor_ms(oldest_unpaused_us(queue)));
}

void queue_map_write(struct reply *reply, const struct queue *queue)
{
    struct map map = map_begin(reply, queue ? queue->core->now : (struct now){0});

    put_counts(&map, queue);
    put_settings(&map, queue);
    put_condition(&map, queue);
    map_end(&map);
}

/* Those in force, and then the group's own. */
static void put_limits(struct map *map, const struct queue *queue, const struct queue_settings *own)
{
    static const enum queue_setting limits[] = {QUEUE_CONCURRENCY, QUEUE_RATE, QUEUE_MAXLEN};
    struct queue_settings in_force;

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        in_force.values[limits[i]] = group_limit(own, queue_settings(queue), limits[i]);
        map_put_field(map, &setting_fields[limits[i]], &in_force);
    }
    map->prefix = "own-";
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        map_put_field(map, &setting_fields[limits[i]], own);
    map->prefix = NULL;
}

void group_map_write(struct reply *reply, const struct queue *queue, struct bytes name)
{
    struct map map = map_begin(reply, queue ? queue->core->now : (struct now){0});
    const struct group *group = queue ? group_find(queue->groups, name) : NULL;
    const struct job *open = group ? turns_open_job(group) : NULL;
    const struct job *next = view_next_ready(queue, name);
    struct token token;

    map_put_bytes(&map, "group", name);
    for (enum job_state state = 0; state < JOB_STATES; state++)
        map_put_number(&map, state_name(state), true, queue_count_of(queue, name, 1U << state));
    put_pause(&map, group_settings(group));
    map_put_number(&map, "lag", true, floor_ms(view_waited_us(next)));
    map_put_text(&map, "why", view_why(next));
    map_put_bytes(&map, "open", open ? job_id(open, &token) : NO_BYTES);
    put_limits(&map, queue, group_settings(group));
    map_put_number(&map, "blocked", true, open && open->state == JOB_DEAD);
    map_end(&map);
}
