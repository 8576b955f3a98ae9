/* work: runs a command for each job. */
#include "base/hide_password.h"
#include "input/times.h"
#include "output/format.h"
#include "subcommands/subcommand.h"
#include "worker/log.h"
#include "worker/stream.h"
#include "worker/task.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

static int jobs = 1;
static char *timeout_text;
static char *lease_text;
static char *on_failure;
static char *pause_status;
static gboolean shell;
static gboolean fair;
static gboolean share_login;

static const GOptionEntry work_options[] = {
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Run this many at a time (default: 1)", "N"},
    TEXT_OPTION("timeout", &timeout_text,
                "Stop a command that runs this long, and fail the attempt", "DURATION"),
    TEXT_OPTION("lease", &lease_text, "How soon jobs come again if this worker dies (default: 30s)",
                "DURATION"),
    FLAG_OPTION("shell", &shell, "Run each payload with sh -c, in place of a COMMAND"),
    TEXT_OPTION("on-failure", &on_failure,
                "Run this with sh -c after each failed attempt, with the error as its input",
                "LINE"),
    TEXT_OPTION("pause-on", &pause_status,
                "On this exit status, snooze the job and pause its group, as for HTTP 429",
                "STATUS"),
    FLAG_OPTION("fair", &fair, "Take from the queues in turn, not from the first that has a job"),
    FLAG_OPTION("share-login", &share_login, "Leave the password in the command's DELAYQ_URL"),
    {0},
};

static void tell_trouble(const char *message, void *context)
{
    (void)context;
    log_line("%s", message);
}

static void await_end(delayq_executor *executor, const sigset_t *signals)
{
    int number;

    sigwait(signals, &number);
    delayq_executor_shutdown(executor);
    for (bool told = false; !delayq_executor_await_termination(executor, 100); told = true) {
        if (!told)
            log_line("finishing the jobs that are running; a second signal stops them and "
                     "hands them back");
        if (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
            delayq_executor_shutdown_now(executor);
    }
}

/* Fills in the signals that stop the worker, and blocks them so that they can be waited for. */
static void prepare_process(sigset_t *signals)
{
    struct sigaction hang_up;
    struct rlimit files;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(signals);
    sigaddset(signals, SIGTERM);
    sigaddset(signals, SIGINT);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* by nohup */
        sigaddset(signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, signals, NULL);

    /* A job holds four pipes, and twelve descriptors while it is being started. */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        MAX(files.rlim_cur, MIN(files.rlim_max, 64 + STREAMS_FOLLOWED_MOST + 12 * (rlim_t)jobs));
    setrlimit(RLIMIT_NOFILE, &files);
    log_start();
}

/* Without "--", or with nothing before it, the first word alone is a queue. */
static int count_queues(const struct invocation *invocation)
{
    return shell ? invocation->count : MAX(invocation->before_dashes, 1);
}

static delayq_status start(const struct invocation *invocation, struct task *task,
                           delayq_executor_options options, delayq_executor **executor)
{
    size_t count = (size_t)count_queues(invocation);
    g_autofree delayq_bytes *queues = g_new(delayq_bytes, count);

    for (size_t i = 0; i < count; i++)
        queues[i] = delayq_str(invocation->operands[i]);
    options.other_queues = queues + 1;
    options.other_queue_count = count - 1;
    options.fair = fair && count > 1;
    options.threads = (size_t)jobs;
    options.no_prefetch = true;
    options.on_trouble = tell_trouble;
    return delayq_executor_start(invocation->client, delayq_str(invocation->operands[0]), task_run,
                                 task, &options, executor);
}

/* Queues may have any name, so one that is also a program is only warned of. */
static enum exit_code check_shell_queues(const struct invocation *invocation)
{
    for (int i = 1; invocation->before_dashes != 0 && i < invocation->count; i++) {
        const char *word = invocation->operands[i];
        g_autofree char *program = g_find_program_in_path(word);
        g_autofree char *shown = format_name(delayq_str(word));

        if (g_str_has_prefix(word, "./") || (program && strchr(word, '/')))
            return complain(EXIT_USAGE,
                            "--shell runs each payload, and so takes no COMMAND such as "
                            "'%s'. If that is a queue, put -- before the queues",
                            shown);
        if (program)
            complain(EXIT_OK, "warning: with --shell, '%s' is a queue, and is not run", shown);
    }
    return EXIT_OK;
}

static enum exit_code check_command(const struct invocation *invocation, char **command)
{
    if (shell && invocation->before_dashes > 0 && invocation->before_dashes < invocation->count)
        return complain(EXIT_USAGE, "--shell runs each payload, and so takes no COMMAND");
    if (shell)
        return check_shell_queues(invocation);
    if (!command[0] || (fair && invocation->before_dashes < 0))
        return complain(EXIT_USAGE, "usage: delayq work [OPTION...] %s, or QUEUE... --shell",
                        work_command.operands);

    g_autofree char *program = g_find_program_in_path(command[0]);

    if (!program && g_file_test(command[0], G_FILE_TEST_IS_REGULAR))
        return complain(EXIT_USAGE, "the file '%s' cannot be run: %s", command[0],
                        g_file_test(command[0], G_FILE_TEST_IS_EXECUTABLE)
                            ? "put ./ before its name"
                            : "it is not executable; use chmod +x");
    if (!program)
        return complain(EXIT_USAGE,
                        "there is no program '%s'. No shell is used; for one, write -- sh -c '...'",
                        command[0]);
    if (invocation->before_dashes < 0)
        complain(EXIT_OK, "warning: there is no --, so '%s' is run as the command, and is no queue",
                 command[0]);
    return EXIT_OK;
}

static enum exit_code run_work(const struct invocation *invocation)
{
    struct task task = {.client = invocation->client,
                        .command = shell ? NULL : invocation->operands + count_queues(invocation),
                        .on_failure = on_failure};
    guint64 status_number = 0;
    delayq_executor_options options = DELAYQ_EXECUTOR_OPTIONS_INIT;
    delayq_executor *executor;
    sigset_t signals;

    if (check_command(invocation, task.command) ||
        !times_read_option("--timeout", timeout_text, &task.timeout_ms) ||
        !times_read_option("--lease", lease_text, &options.lease_ms))
        return EXIT_USAGE;
    if (jobs < 1 || jobs > 10000)
        return complain(EXIT_USAGE, "-j must be from 1 to 10000");
    if (pause_status && !g_ascii_string_to_unsigned(pause_status, 10, 1, 255, &status_number, NULL))
        return complain(EXIT_USAGE, "--pause-on needs an exit status from 1 to 255, such as 75");
    task.pause_status = (int)status_number;
    if (!share_login && !login_withhold())
        return complain(EXIT_REFUSED, "cannot keep the password out of DELAYQ_URL: %s",
                        strerror(errno));
    prepare_process(&signals);

    delayq_status status = start(invocation, &task, options, &executor);

    if (status)
        return complain_of(invocation->client, status);
    await_end(executor, &signals);
    delayq_executor_free(executor);
    log_drain();
    return EXIT_OK;
}

const struct subcommand work_command = {
    .name = "work",
    .operands = "QUEUE... -- COMMAND [ARGUMENT...]",
    .summary = "Run a command for each job, until stopped",
    .details =
        "The command gets the payload on standard input, and DELAYQ_QUEUE, DELAYQ_ID,\n"
        "DELAYQ_GROUP, DELAYQ_ATTEMPT and DELAYQ_DUE (Unix ms) in its environment. Exit 0\n"
        "acknowledges the job, with standard output as its result. Anything else fails the\n"
        "attempt, with the end of what it wrote. On SIGTERM or SIGINT, what runs is finished.\n"
        "The pause of --pause-on lasts as the last line of output says (30 or 30s), or else 1m.\n"
        "A child also gets DELAYQ_PARENT_QUEUE and DELAYQ_PARENT_ID. A line that the command\n"
        "writes to descriptor 3 is the job's progress, and the next attempt's DELAYQ_PROGRESS.\n"
        "DELAYQ_URL reaches the command without its password; delayq itself still logs in.\n"
        "--on-failure hears of a worker that died only when the job is next delivered.\n"
        "Each attempt gets a line on standard error. With --shell, give only queues.",
    .least = 1,
    .most = INT_MAX,
    .outlasts_outages = true,
    .options = work_options,
    .run = run_work};
