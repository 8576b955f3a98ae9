/*
 * Produces and consumes three jobs on a libevent loop, without blocking it.
 *
 *   cc event_loop.c $(pkg-config --cflags --libs delayq libevent_core) -o event_loop
 */
#include <delayq.h>

#include <event2/event.h>
#include <stdio.h>

static struct event_base *base;
static int replies_left = 6; /* three to enqueues, and three to acknowledgements */

static void on_reply(delayq_status status, const delayq_reply *reply, const char *error,
                     void *context)
{
    (void)reply;
    (void)context;
    if (status < 0)
        fprintf(stderr, "%s\n", error);
    if (status < 0 || --replies_left == 0)
        event_base_loopbreak(base);
}

static void on_job(delayq_consumer *consumer, delayq_delivery *job, const char *error,
                   void *context)
{
    if (!job) {
        fprintf(stderr, "%s\n", error);
        return;
    }
    puts(delayq_delivery_payload(job).data);
    delayq_consumer_ack(consumer, job, delayq_str(NULL), on_reply, context);
}

int main(void)
{
    const char *const words[] = {"ready", "steady", "go"};
    delayq_bytes queue = delayq_str("countdown");
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;
    delayq_async *async;
    delayq_consumer *consumer = NULL;

    base = event_base_new();
    if (delayq_async_new(base, NULL, NULL, &async) < 0 ||
        delayq_consumer_new(async, queue, NULL, 10, on_job, NULL, &consumer) < 0) {
        fprintf(stderr, "%s\n", delayq_async_error(async));
    } else {
        for (int i = 0; i < 3; i++) {
            options.delay_ms += 100;
            delayq_async_enqueue(async, queue, delayq_str(words[i]), &options, on_reply, NULL);
        }
        event_base_dispatch(base);
    }
    delayq_consumer_free(consumer);
    delayq_async_free(async);
    event_base_free(base);
    return replies_left == 0 ? 0 : 1;
}
