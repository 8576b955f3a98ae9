/*
 * Coroutines on a simulated clock. One runs at a time, until it sleeps, and the clock jumps to the
 * next that is due. So blocking code runs with no threads and no real time, the same way each time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct coroutine;

/* Sets the clock, and runs the function and all that it starts to their end. */
void coroutines_run(int64_t start_us, void *(*run)(void *), void *argument);

/* The rest are called from a coroutine. */

struct coroutine *coroutine_start(void *(*run)(void *), void *argument);
void coroutine_sleep(int64_t duration_us);
void coroutine_join(const struct coroutine *coroutine);
int64_t coroutine_now_us(void);

/* A pointer for the running coroutine, which those that it starts inherit. */
void coroutine_set_owner(void *owner);
void *coroutine_owner(void);
