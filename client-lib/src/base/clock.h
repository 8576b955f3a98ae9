/* The monotonic clock, deadlines on it, and the pauses between tries. */
#pragma once

#include <delayq.h>

#include <pthread.h>
#include <sys/time.h>

/* The server's longest duration. A wait beyond it is for ever. */
#define LONGEST_MS ((int64_t)36525 * 24 * 3600 * 1000)

int64_t clock_ms(void);

/* On clock_ms's clock; DELAYQ_FOREVER stays so. */
int64_t deadline_after(int64_t duration_ms);

/* False once the deadline has passed. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ms);

/* The pause before another try, after this many that failed. */
int64_t backoff_ms(unsigned failures);

struct timeval timeval_of(int64_t ms);
