/*
 * Prints a fresh UUID after 6 seconds, and then every 60, until Ctrl-C. The schedule lives in the
 * server, so it keeps its phase when this program is started again.
 *
 *   cc uuid.c $(pkg-config --cflags --libs delayq) -o uuid
 */
#include <delayq.h>

#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

static int print_uuid(delayq_run *run, void *context)
{
    unsigned char bytes[16];

    (void)context;
    if (getentropy(bytes, sizeof bytes) < 0) {
        delayq_run_set_error(run, delayq_str("no random numbers"));
        return 1;
    }
    bytes[6] = (bytes[6] & 0x0f) | 0x40; /* version 4 */
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    for (size_t i = 0; i < sizeof bytes; i++)
        printf("%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    putchar('\n');
    return fflush(stdout);
}

int main(void)
{
    delayq_bytes queue = delayq_str("uuids");
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;
    delayq_client *client;
    delayq_executor *executor = NULL;
    sigset_t stop;
    int number;

    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    options.id = delayq_str("print-uuid");
    options.replace = true;
    if (delayq_connect(NULL, NULL, &client) < 0 ||
        delayq_schedule_at_fixed_rate(client, queue, delayq_str(""), 6000, 60000, &options, NULL) <
            0 ||
        delayq_executor_start(client, queue, print_uuid, NULL, NULL, &executor) < 0)
        fprintf(stderr, "%s\n", delayq_error(client));
    else
        sigwait(&stop, &number);

    int status = executor ? 0 : 1;

    delayq_executor_free(executor);
    delayq_close(client);
    return status;
}
