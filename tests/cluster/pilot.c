/*
 * Works until its input ends: pilot [--consume] URL QUEUE...
 *
 * Each queue has an executor, or with --consume a consumer. The asynchronous client adds the jobs.
 */
#include <delayq.h>

#include <event2/event.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct pilot {
    struct event_base *base;
    delayq_async *async;
    char **queues;
    int unanswered;
};

static int do_job(delayq_run *run, void *queue)
{
    (void)run;
    dprintf(STDOUT_FILENO, "%s\n", (const char *)queue);
    return 0;
}

static void on_job(delayq_consumer *consumer, delayq_delivery *delivery, const char *error,
                   void *queue)
{
    (void)error;
    if (!delivery)
        return;
    do_job(NULL, queue);
    g_assert(delayq_consumer_ack(consumer, delivery, delayq_str(NULL), NULL, NULL) == DELAYQ_OK);
}

static void on_added(delayq_status status, const delayq_reply *reply, const char *error,
                     void *pilot)
{
    (void)reply;
    ((struct pilot *)pilot)->unanswered--;
    if (status != DELAYQ_OK && status != DELAYQ_E_UNKNOWN) /* it must not give up */
        g_error("%s", error);
}

static void on_tick(evutil_socket_t none, short what, void *context)
{
    struct pilot *pilot = context;

    (void)none;
    (void)what;
    for (char **queue = pilot->queues; *queue && pilot->unanswered < 10; queue++) {
        pilot->unanswered++;
        g_assert(delayq_async_enqueue(pilot->async, delayq_str(*queue), delayq_str("x"), NULL,
                                      on_added, pilot) == DELAYQ_OK);
    }
}

static void on_input_end(evutil_socket_t input, short what, void *base)
{
    (void)input;
    (void)what;
    event_base_loopbreak(base);
}

static void run_loop(const char *url, char **queues, bool consuming)
{
    delayq_consumer **consumers = g_new0(delayq_consumer *, g_strv_length(queues) + 1);
    struct pilot pilot = {.base = event_base_new(), .queues = queues};
    struct event *tick = event_new(pilot.base, -1, EV_PERSIST, on_tick, &pilot);

    g_assert(delayq_async_new(pilot.base, url, NULL, &pilot.async) == DELAYQ_OK);
    for (size_t i = 0; consuming && queues[i]; i++)
        g_assert(delayq_consumer_new(pilot.async, delayq_str(queues[i]), NULL, 1, on_job, queues[i],
                                     &consumers[i]) == DELAYQ_OK);
    event_add(tick, &(struct timeval){.tv_usec = 10000});
    event_base_once(pilot.base, STDIN_FILENO, EV_READ, on_input_end, pilot.base, NULL);
    event_base_dispatch(pilot.base);
    for (size_t i = 0; consumers[i]; i++)
        delayq_consumer_free(consumers[i]);
    g_free(consumers);
    delayq_async_free(pilot.async);
    event_free(tick);
    event_base_free(pilot.base);
}

/* Whichever node the client tries first, both jobs are added exactly once. */
static void commit_two(delayq_client *client, const char *queue)
{
    g_autofree char *tagged = g_strdup_printf("{%s}:%u", queue, g_random_int());
    delayq_batch *batch = delayq_batch_new(client);
    delayq_reply *stat;

    for (int i = 0; i < 2; i++)
        delayq_batch_enqueue(batch, delayq_str(tagged), delayq_str("x"), NULL);
    if (delayq_batch_commit(batch) || delayq_queue_stat(client, delayq_str(tagged), &stat))
        g_error("%s", delayq_error(client));
    g_assert(delayq_reply_number(delayq_reply_field(stat, "ready")) == 2);
    delayq_reply_free(stat);
    delayq_batch_free(batch);
}

int main(int count, char **arguments)
{
    if (strcmp(arguments[1], "--consume") == 0) {
        run_loop(arguments[2], arguments + 3, true);
        return 0;
    }

    delayq_executor **executors = g_new(delayq_executor *, (size_t)count);
    delayq_client *client;

    if (delayq_connect(arguments[1], NULL, &client))
        g_error("%s", delayq_error(client));
    for (int i = 2; i < count; i++) {
        commit_two(client, arguments[i]);
        g_assert(delayq_executor_start(client, delayq_str(arguments[i]), do_job, arguments[i], NULL,
                                       &executors[i]) == DELAYQ_OK);
    }
    run_loop(arguments[1], arguments + 2, false);
    for (int i = 2; i < count; i++)
        delayq_executor_free(executors[i]);
    g_free(executors);
    delayq_close(client);
    return 0;
}
