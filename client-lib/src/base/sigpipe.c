#include "base/sigpipe.h"

#include <pthread.h>

static sigset_t only_sigpipe(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

void sigpipe_guard_enter(struct sigpipe_guard *guard)
{
    sigset_t set = only_sigpipe();

    pthread_sigmask(SIG_BLOCK, &set, &guard->before);
}

void sigpipe_guard_leave(struct sigpipe_guard *guard, bool write_failed)
{
    sigset_t set = only_sigpipe();

    if (write_failed)
        sigtimedwait(&set, NULL, &(struct timespec){0});
    if (!sigismember(&guard->before, SIGPIPE))
        pthread_sigmask(SIG_SETMASK, &guard->before, NULL);
}
