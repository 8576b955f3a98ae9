#include "log/postgres/desk.h"

#include "base/thread.h"

#include <sys/eventfd.h>

void desk_announce(struct desk *desk)
{
    eventfd_write(desk->changed, 1);
}

void desk_wait(struct desk *desk, pthread_cond_t *condition, int64_t duration_us)
{
    thread_wait_until(condition, &desk->lock, g_get_monotonic_time() + duration_us);
}

void desk_fail(struct desk *desk, const char *cause)
{
    desk->failed = true;
    fail(&desk->failure, "cannot use %s: %s", desk->place, cause);
    desk_announce(desk);
}

void desk_note_new_leader(struct desk *desk)
{
    desk->peers_changed = true;
    pthread_cond_signal(&desk->for_janitor);
}
