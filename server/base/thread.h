/* The threads beside the loop. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Signals are the loop's business, so the thread starts with all of them blocked. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* The deadline is on the monotonic clock, or NEVER_US. */
void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_us);
