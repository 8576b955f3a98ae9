#include "log/postgres/shared_state.h"

#include "base/thread.h"

#include <sys/eventfd.h>

void shared_announce(struct shared_state *shared)
{
    eventfd_write(shared->changed, 1);
}

void shared_wait(struct shared_state *shared, pthread_cond_t *condition, int64_t duration_us)
{
    thread_wait_until(condition, &shared->lock, g_get_monotonic_time() + duration_us);
}

void shared_fail(struct shared_state *shared, const char *cause)
{
    shared->failed = true;
    fail(&shared->failure, "cannot use %s: %s", shared->place, cause);
    shared_announce(shared);
}

void shared_note_new_leader(struct shared_state *shared)
{
    shared->peers_changed = true;
    pthread_cond_signal(&shared->for_maintenance);
}
