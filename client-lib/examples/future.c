/*
 * Schedules a job, runs it on a pool of threads, and waits for its result.
 *
 *   cc future.c $(pkg-config --cflags --libs delayq) -o future
 */
#include <delayq.h>

#include <stdio.h>

static int greet(delayq_run *run, void *context)
{
    char greeting[64];

    (void)context;
    snprintf(greeting, sizeof greeting, "hello, %s",
             delayq_delivery_payload(delayq_run_delivery(run)).data);
    delayq_run_set_result(run, delayq_str(greeting));
    return 0;
}

int main(void)
{
    delayq_bytes queue = delayq_str("greetings");
    delayq_executor_options pool = DELAYQ_EXECUTOR_OPTIONS_INIT;
    delayq_client *client;
    delayq_executor *executor = NULL;
    delayq_future *future = NULL;
    delayq_bytes result;

    pool.threads = 4;

    bool good =
        delayq_connect(NULL, NULL, &client) == DELAYQ_OK &&
        delayq_executor_start(client, queue, greet, NULL, &pool, &executor) == DELAYQ_OK &&
        delayq_schedule(client, queue, delayq_str("world"), 500, NULL, &future) == DELAYQ_OK &&
        delayq_future_get(future, DELAYQ_FOREVER, &result) == DELAYQ_OK;

    fprintf(good ? stdout : stderr, "%s\n", good ? result.data : delayq_error(client));
    delayq_future_free(future);
    delayq_executor_free(executor);
    delayq_close(client);
    return good ? 0 : 1;
}
