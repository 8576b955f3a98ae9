#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FIRST_BACKOFF_MS = 10,
    LONGEST_BACKOFF_MS = 500
};

const char *delayq_version(void)
{
    return DELAYQ_VERSION;
}

delayq_status fail(struct error *error, delayq_status status, const char *format, ...)
{
    struct error formatted; /* an argument may be the old text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(formatted.text, sizeof formatted.text, format, arguments);
    va_end(arguments);
    *error = formatted;
    return status;
}

delayq_status fail_for_memory(struct error *error)
{
    return fail(error, DELAYQ_E_MEMORY, "out of memory");
}

void fail_for_errno(struct error *error, int number)
{
    char text[128];

    fail(error, DELAYQ_E_CONNECTION, "%s",
         number ? strerror_r(number, text, sizeof text) : "Server closed the connection");
}

void options_copy(void *options, size_t size, const void *given)
{
    memset(options, 0, size);
    if (given)
        memcpy(options, given, LEAST(size, *(const size_t *)given));
}

bool options_are_sound(const void *given, size_t size)
{
    const size_t most_bytes = 4096;
    size_t given_size = given ? *(const size_t *)given : size;

    while (given_size > size && given_size <= most_bytes &&
           ((const char *)given)[given_size - 1] == 0)
        given_size--;
    return given_size > sizeof(size_t) && given_size <= size;
}

delayq_bytes bytes_copy(delayq_bytes bytes)
{
    char *copy = malloc(bytes.size + 1);

    if (!copy)
        return NO_BYTES;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return delayq_buf(copy, bytes.size);
}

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

static sigset_t only_sigpipe(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

void pipe_guard_enter(struct pipe_guard *guard)
{
    sigset_t set = only_sigpipe();

    pthread_sigmask(SIG_BLOCK, &set, &guard->before);
}

void pipe_guard_leave(struct pipe_guard *guard, bool write_failed)
{
    sigset_t set = only_sigpipe();

    if (write_failed)
        sigtimedwait(&set, NULL, &(struct timespec){0});
    if (!sigismember(&guard->before, SIGPIPE))
        pthread_sigmask(SIG_SETMASK, &guard->before, NULL);
}
