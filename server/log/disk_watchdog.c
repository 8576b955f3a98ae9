#include "log/disk_watchdog.h"

#include "base/report.h"
#include "base/thread.h"
#include "log/log.h"

#include <sys/eventfd.h>

struct watchdog {
    const char *path;
    int changed;
    pthread_t thread;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t has_news;
    int64_t began_us[DISK_TASKS]; /* NEVER_US unless it is under way */
    int64_t stalled_since_us;     /* NEVER_US unless there is a stall */
    bool has_deadline;            /* so a task that begins need not wake the thread */
    bool stopping;
};

static int64_t oldest_task_us(const struct watchdog *self)
{
    int64_t oldest_us = NEVER_US;

    for (enum disk_task task = 0; task < DISK_TASKS; task++)
        oldest_us = MIN(oldest_us, self->began_us[task]);
    return oldest_us;
}

/* Lets go of the lock, since writing the report may wait for the same disk. */
static void tell(struct watchdog *self, int64_t stalled_since_us, int64_t now_us)
{
    double waited_s = (double)(now_us - MIN(stalled_since_us, self->stalled_since_us)) / 1e6;

    self->stalled_since_us = stalled_since_us;
    pthread_mutex_unlock(&self->lock);
    eventfd_write(self->changed, 1);
    if (stalled_since_us != NEVER_US)
        report(REPORT_WARNING, "a write or sync in %s has not finished after %.0f s", self->path,
               waited_s);
    else
        report(REPORT_NOTICE, "the disk answers again, after %.0f s", waited_s);
    pthread_mutex_lock(&self->lock);
}

static void *run(void *watchdog)
{
    struct watchdog *self = watchdog;

    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        int64_t now_us = g_get_monotonic_time();
        int64_t oldest_us = oldest_task_us(self);
        bool is_stalled = oldest_us <= now_us - LOG_STALL_US;

        self->has_deadline = oldest_us != NEVER_US && !is_stalled;
        if (is_stalled != (self->stalled_since_us != NEVER_US))
            tell(self, is_stalled ? oldest_us : NEVER_US, now_us);
        else
            thread_wait_until(&self->has_news, &self->lock,
                              self->has_deadline ? oldest_us + LOG_STALL_US : NEVER_US);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

struct watchdog *watchdog_new(const char *path, int changed)
{
    struct watchdog *self = g_new(struct watchdog, 1);

    *self = (struct watchdog){.path = path,
                              .changed = changed,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER,
                              .stalled_since_us = NEVER_US};
    for (enum disk_task task = 0; task < DISK_TASKS; task++)
        self->began_us[task] = NEVER_US;
    self->thread = thread_start("log-watchdog", run, self);
    return self;
}

void watchdog_free(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->has_news);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    g_free(watchdog);
}

static void set_task(struct watchdog *self, enum disk_task task, int64_t began_us)
{
    pthread_mutex_lock(&self->lock);
    self->began_us[task] = began_us;
    if (!self->has_deadline)
        pthread_cond_signal(&self->has_news);
    pthread_mutex_unlock(&self->lock);
}

void watchdog_begin(struct watchdog *watchdog, enum disk_task task)
{
    if (watchdog)
        set_task(watchdog, task, g_get_monotonic_time());
}

void watchdog_end(struct watchdog *watchdog, enum disk_task task)
{
    if (watchdog)
        set_task(watchdog, task, NEVER_US);
}

bool watchdog_sees_stall(struct watchdog *watchdog)
{
    if (!watchdog)
        return false;
    pthread_mutex_lock(&watchdog->lock);

    bool is_stalled = watchdog->stalled_since_us != NEVER_US;

    pthread_mutex_unlock(&watchdog->lock);
    return is_stalled;
}
