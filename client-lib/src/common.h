/* What every part of the library uses. */
#pragma once

#include <delayq.h>

#include <pthread.h>
#include <signal.h>

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))
#define NO_BYTES delayq_buf(NULL, 0)

/* The server's longest duration. A wait beyond it is for ever. */
#define LONGEST_MS ((int64_t)36525 * 24 * 3600 * 1000)

struct error {
    char text[512];
};

/* Returns `status`. */
__attribute__((format(printf, 3, 4))) delayq_status fail(struct error *error, delayq_status status,
                                                         const char *format, ...);
delayq_status fail_for_memory(struct error *error);

/* Says why a socket has failed. 0 stands for the end of its input. */
void fail_for_errno(struct error *error, int number);

/* Copies as much of a caller's options as both sides know, and zeroes the rest. `given` may be
 * NULL. */
void options_copy(void *options, size_t size, const void *given);

/* False if they were not started from their INIT, or set a field beyond the `size` known here. */
bool options_are_sound(const void *given, size_t size);

/* With a zero after it. Absent if memory is short. */
delayq_bytes bytes_copy(delayq_bytes bytes);

int64_t clock_ms(void);

/* On clock_ms's clock; DELAYQ_FOREVER stays so. */
int64_t deadline_after(int64_t duration_ms);

/* False once the deadline has passed. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ms);

/* The pause before another try, after this many that failed. */
int64_t backoff_ms(unsigned failures);

/* OpenSSL uses write(2), so SIGPIPE is held back around all sending, and then swallowed. */
struct pipe_guard {
    sigset_t before;
};

void pipe_guard_enter(struct pipe_guard *guard);
void pipe_guard_leave(struct pipe_guard *guard, bool write_failed);
