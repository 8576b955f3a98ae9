#include "command/queue_map.h"

#include "command/job_map.h"
#include "command/map.h"
#include "core/state_heaps.h"
#include "core/view.h"

static void put_counts(struct map *map, const struct queue *queue)
{
    const struct job *next = state_heaps_first(queue, JOB_DELAYED);

    for (enum job_state state = 0; state < JOB_STATES; state++)
        map_put_number(map, state_name(state), true, queue_count(queue, state));
    map_put_number(map, "waiters", true, queue ? queue->waiters.length : 0);
    map_put_number(map, "paused", true, queue_setting(queue, QUEUE_PAUSED) != UNSET);
    map_put_number(map, "lag", true, floor_ms(view_lag_us(queue)));
    map_put_instant(map, "next-due", next, next ? job_timer(next) : (struct instant){0});
    map->prefix = "total-";
    for (enum total total = 0; total < TOTALS; total++)
        map_put_number(map, total_name(total), true, queue ? queue->totals[total] : 0);
    map->prefix = NULL;
}

/* For an option that jobs inherit, the value in force. */
static void put_settings(struct map *map, const struct queue *queue)
{
    struct queue_settings settings = queue ? queue->settings : queue_no_settings();

    for (enum option option = 0; option < OPTIONS_INHERITED; option++)
        settings.values[option] = queue_option(queue, option);
    map_put_fields(map, setting_fields, &settings, 0);
}

static void put_condition(struct map *map, const struct queue *queue)
{
    const struct job *next = state_heaps_first(queue, JOB_READY);

    map_put_number(map, "failing", true, queue ? queue->failing.length : 0);
    map_put_number(map, "listed", true, queue && queue_is_listed(queue));
    map_put_text(map, "why", next ? view_why(next) : NULL);
}

void queue_map_write(struct reply *reply, const struct queue *queue)
{
    struct map map = map_begin(reply, queue ? queue->core->now : (struct now){0});

    put_counts(&map, queue);
    put_settings(&map, queue);
    put_condition(&map, queue);
    map_end(&map);
}
