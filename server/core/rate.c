#include "core/rate.h"

#include <glib.h>

static struct elapsed *slot(const struct rate_window *window, size_t index)
{
    return &window->times[(window->first + index) & (window->capacity - 1)];
}

void rate_window_fini(struct rate_window *window)
{
    g_free(window->times);
    *window = (struct rate_window){0};
}

void rate_window_add(struct rate_window *window, struct elapsed time)
{
    if (window->count == window->capacity) {
        uint32_t capacity = MAX(2 * window->capacity, 4);
        struct rate_window grown = {g_new(struct elapsed, capacity), 0, window->count, capacity};

        for (size_t i = 0; i < window->count; i++)
            grown.times[i] = *slot(window, i);
        g_free(window->times);
        *window = grown;
    }
    *slot(window, window->count++) = time;
}

void rate_window_forget(struct rate_window *window, struct elapsed time)
{
    for (; window->count > 0 && slot(window, 0)->us <= time.us; window->count--)
        window->first = (window->first + 1) & (window->capacity - 1);
}

struct elapsed rate_window_latest(const struct rate_window *window, size_t nth)
{
    return *slot(window, window->count - nth);
}
