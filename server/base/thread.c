#include "base/thread.h"

#include "base/clock.h"

#include <glib.h>
#include <signal.h>

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run, argument))
        g_error("cannot start the thread %s", name);
    pthread_setname_np(thread, name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_us)
{
    struct timespec deadline = {deadline_us / SECONDS(1), deadline_us % SECONDS(1) * 1000};

    if (deadline_us == NEVER_US)
        pthread_cond_wait(condition, lock);
    else
        pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}
