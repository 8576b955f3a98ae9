#include "base/clock.h"

#include "base/minmax.h"

#include <time.h>

enum {
    FIRST_BACKOFF_MS = 10,
    LONGEST_BACKOFF_MS = 500
};

int64_t clock_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t deadline_after(int64_t duration_ms)
{
    return duration_ms > LONGEST_MS ? DELAYQ_FOREVER : clock_ms() + GREATEST(duration_ms, 0);
}

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ms)
{
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000 + 999999};

    if (deadline_ms == DELAYQ_FOREVER)
        return pthread_cond_wait(condition, lock) == 0;
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline) == 0;
}

/* The clock's low digits keep a fleet from coming back in step. */
int64_t backoff_ms(unsigned failures)
{
    int64_t pause_ms = LEAST((int64_t)FIRST_BACKOFF_MS << LEAST(failures, 16), LONGEST_BACKOFF_MS);
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return pause_ms / 2 + now.tv_nsec / 1000 % (pause_ms / 2);
}

struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){ms / 1000, ms % 1000 * 1000};
}
