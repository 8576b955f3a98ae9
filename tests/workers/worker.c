/* The C executor, under the contract in README.md. */
#include <delayq.h>

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int events;

static void record(const char *event, const delayq_delivery *job)
{
    dprintf(events, "%s %s %d\n", event, delayq_delivery_id(job).data,
            (int)delayq_delivery_attempt(job));
}

static int handle(delayq_run *run, void *context)
{
    const delayq_delivery *job = delayq_run_delivery(run);
    g_autofree char *go = g_strconcat(delayq_delivery_id(job).data, ".go", NULL);

    (void)context;
    record("start", job);
    while (access(go, F_OK) != 0) {
        if (delayq_run_sleep(run, 20)) {
            record("stopped", job);
            return 1;
        }
    }
    record("end", job);
    if (strcmp(delayq_delivery_payload(job).data, "\"fail\"") == 0) {
        delayq_run_set_error(run, delayq_str("out of paper"));
        return 1;
    }
    return !delayq_run_set_result(run, delayq_delivery_payload(job));
}

static void tell_trouble(const char *message, void *context)
{
    (void)context;
    g_printerr("%s\n", message);
}

static void run_until_signalled(delayq_client *client, int64_t lease_ms)
{
    delayq_executor_options options = DELAYQ_EXECUTOR_OPTIONS_INIT;
    delayq_executor *executor;
    sigset_t signals;
    int number;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    options.threads = 2;
    options.lease_ms = lease_ms;
    options.on_trouble = tell_trouble;
    if (delayq_executor_start(client, delayq_str("jobs"), handle, NULL, &options, &executor))
        g_error("%s", delayq_error(client));

    sigwait(&signals, &number);
    delayq_executor_shutdown(executor);
    while (!delayq_executor_await_termination(executor, 20)) {
        if (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
            delayq_executor_shutdown_now(executor);
    }
    delayq_executor_free(executor);
}

int main(int count, char **arguments)
{
    g_assert(count == 4);

    g_autofree char *url = g_strconcat("redis://worker@", arguments[2], NULL);
    delayq_client_options options = DELAYQ_CLIENT_OPTIONS_INIT;
    delayq_client *client;

    events = open("events", O_WRONLY | O_APPEND | O_CLOEXEC);
    options.password_file = "password";
    if (delayq_connect(url, &options, &client))
        g_error("%s", delayq_error(client));
    run_until_signalled(client, g_ascii_strtoll(arguments[3], NULL, 10));
    delayq_close(client);
    return 0;
}
