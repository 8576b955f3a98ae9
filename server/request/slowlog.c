#include "request/slowlog.h"

#include "base/clock.h"

#include <time.h>

int64_t slowlog_clock_us(int64_t threshold_us)
{
    struct timespec now;

    clock_gettime(threshold_us >= MILLISECONDS(10) ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC,
                  &now);
    return SECONDS(now.tv_sec) + now.tv_nsec / 1000;
}

void slowlog_add(struct slowlog *slowlog, struct slow_command command)
{
    command.id = slowlog->next_id++;
    g_queue_push_head(&slowlog->latest, g_memdup2(&command, sizeof command));
}

void slowlog_trim(struct slowlog *slowlog, size_t most)
{
    while (slowlog->latest.length > most) {
        struct slow_command *command = g_queue_pop_tail(&slowlog->latest);

        g_ptr_array_unref(command->words);
        g_ptr_array_unref(command->queues);
        g_free(command->address);
        g_free(command->client_name);
        g_free(command);
    }
}
