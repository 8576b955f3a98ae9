#include "worker/child_process.h"

#include "output/format.h"
#include "worker/log.h"

#include <errno.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define RESULT_MAX_BYTES ((size_t)8 * 1024 * 1024)
#define GRACE_US (5 * G_USEC_PER_SEC) /* between SIGTERM and SIGKILL */

enum {
    ERROR_TAIL_BYTES = 4000, /* leaves room for the cause within the 4 KiB that the server keeps */
    LOOK_EVERY_MS = 50,
    PIPES = 3
};

struct child {
    GPid pid;
    struct pollfd pipes[PIPES]; /* by the child's descriptor; -1 once closed */
    delayq_bytes input;         /* what is left of it */
    GString *output;
    GString *errors;
    const char *stopped; /* why, or NULL */
    int64_t kill_at_us;
    bool killed;
    bool reaped;
    int status;
};

static void prepare(void *unused)
{
    sigset_t none;

    (void)unused;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static char **environment_for(const delayq_delivery *delivery, const char *group)
{
    g_autofree char *attempt = g_strdup_printf("%" PRId64, delayq_delivery_attempt(delivery));
    g_autofree char *due = g_strdup_printf("%" PRId64, delayq_delivery_due_ms(delivery));
    char **environment = g_get_environ();

    environment =
        g_environ_setenv(environment, "DELAYQ_QUEUE", delayq_delivery_queue(delivery).data, true);
    environment =
        g_environ_setenv(environment, "DELAYQ_ID", delayq_delivery_id(delivery).data, true);
    environment = g_environ_setenv(environment, "DELAYQ_GROUP", group, true);
    environment = g_environ_setenv(environment, "DELAYQ_ATTEMPT", attempt, true);
    return g_environ_setenv(environment, "DELAYQ_DUE", due, true);
}

static void close_pipe(struct child *child, int which)
{
    if (child->pipes[which].fd >= 0)
        close(child->pipes[which].fd);
    child->pipes[which].fd = -1;
}

static void feed(struct child *child)
{
    ssize_t size = write(child->pipes[STDIN_FILENO].fd, child->input.data, child->input.size);

    if (size > 0)
        child->input = delayq_buf(child->input.data + size, child->input.size - (size_t)size);
    if (child->input.size == 0 || (size < 0 && errno != EAGAIN))
        close_pipe(child, STDIN_FILENO);
}

/* Reads as much as a pipe holds by default. False if there was nothing. */
static bool collect(struct child *child, int which)
{
    char piece[65536];
    ssize_t size =
        child->pipes[which].fd < 0 ? 0 : read(child->pipes[which].fd, piece, sizeof piece);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        close_pipe(child, which);
    if (size <= 0)
        return false;
    log_write(which, piece, (size_t)size);
    if (which == STDERR_FILENO) {
        g_string_append_len(child->errors, piece, size);
        g_string_erase(child->errors, 0, MAX((gssize)child->errors->len - ERROR_TAIL_BYTES, 0));
    } else if (child->output->len <= RESULT_MAX_BYTES) {
        g_string_append_len(child->output, piece, size);
    }
    return true;
}

/* A command that is being stopped has its grace until all of its group has gone. */
static bool has_ended(struct child *child)
{
    child->reaped = child->reaped || waitpid(child->pid, &child->status, WNOHANG) != 0;
    return child->reaped && (!child->stopped || child->killed || kill(-child->pid, 0) < 0);
}

static void enforce(struct child *child, const delayq_run *run, int64_t deadline_us)
{
    int64_t now_us = g_get_monotonic_time();

    if (child->stopped) {
        child->killed = now_us >= child->kill_at_us;
        if (child->killed)
            kill(-child->pid, SIGKILL);
    } else if (delayq_run_is_cancelled(run) || now_us >= deadline_us) {
        child->stopped = now_us >= deadline_us
                             ? "timed out"
                             : "stopped, as the job was cancelled, lost or handed back";
        child->kill_at_us = now_us + GRACE_US;
        kill(-child->pid, SIGTERM);
        kill(-child->pid, SIGCONT);
    }
}

/* The job ends when the command does, even if something that it started still holds the pipes. */
static int supervise(struct child *child, const delayq_run *run, int64_t deadline_us)
{
    for (int wait_ms = 1; !has_ended(child); wait_ms = MIN(2 * wait_ms, LOOK_EVERY_MS)) {
        if (poll(child->pipes, PIPES, wait_ms) > 0)
            wait_ms = 1;
        if (child->pipes[STDIN_FILENO].fd >= 0)
            feed(child);
        collect(child, STDOUT_FILENO);
        collect(child, STDERR_FILENO);
        enforce(child, run, deadline_us);
    }
    for (int which = 0; which < PIPES; which++) {
        for (int pieces = 0; which != STDIN_FILENO && pieces < 16 && collect(child, which);)
            pieces++;
        close_pipe(child, which);
    }
    return child->status;
}

static int fail_run(delayq_run *run, const char *cause, GString *errors)
{
    g_autofree char *id = format_text(delayq_delivery_id(delayq_run_delivery(run)), SIZE_MAX);

    log_line("job %s, attempt %" PRId64 ": %s", id,
             delayq_delivery_attempt(delayq_run_delivery(run)), cause);
    while (errors->len > 0 && g_ascii_isspace(errors->str[errors->len - 1]))
        g_string_truncate(errors, errors->len - 1);
    /* The tail may start within a UTF-8 character. */
    for (int i = 0; i < 3 && (errors->str[0] & 0xc0) == 0x80; i++)
        g_string_erase(errors, 0, 1);
    g_string_prepend(g_string_prepend(errors, errors->len > 0 ? ": " : ""), cause);
    delayq_run_set_error(run, delayq_buf(errors->str, errors->len));
    return 1;
}

static int run_command(delayq_run *run, const char *group, char **command, int64_t timeout_ms)
{
    const delayq_delivery *delivery = delayq_run_delivery(run);
    g_auto(GStrv) environment = environment_for(delivery, group);
    g_autoptr(GString) output = g_string_new("");
    g_autoptr(GString) errors = g_string_new("");
    g_autoptr(GError) error = NULL;
    struct child child = {
        .input = delayq_delivery_payload(delivery), .output = output, .errors = errors};

    if (!g_spawn_async_with_pipes(
            NULL, command, environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare, NULL,
            &child.pid, &child.pipes[0].fd, &child.pipes[1].fd, &child.pipes[2].fd, &error))
        return fail_run(run, error->message, errors);
    for (int which = 0; which < PIPES; which++) {
        child.pipes[which].events = which == STDIN_FILENO ? POLLOUT : POLLIN;
        g_unix_set_fd_nonblocking(child.pipes[which].fd, true, NULL);
    }

    int status =
        supervise(&child, run, timeout_ms ? g_get_monotonic_time() + timeout_ms * 1000 : INT64_MAX);
    g_autofree char *cause = WIFEXITED(status)
                                 ? g_strdup_printf("exit status %d", WEXITSTATUS(status))
                                 : g_strdup_printf("killed by signal %d", WTERMSIG(status));

    if (child.stopped || status != 0)
        return fail_run(run, child.stopped ? child.stopped : cause, errors);
    if (output->len > RESULT_MAX_BYTES)
        log_line("a job's output is over 8 MiB, and is not kept as its result");
    else
        delayq_run_set_result(run, delayq_buf(output->str, output->len));
    return 0;
}

/* A command never runs with a wrong group. An outage is not the job's fault, and uses no attempt.
 */
int child_run(delayq_run *run, char **command, int64_t timeout_ms)
{
    delayq_id group;
    delayq_status status = delayq_run_group(run, &group);

    if (status == DELAYQ_OK)
        return run_command(run, group.data, command, timeout_ms);

    g_autoptr(GString) errors = g_string_new("");

    delayq_run_set_snooze(run, status == DELAYQ_E_CONNECTION || status == DELAYQ_E_AUTH);
    return fail_run(run,
                    status == DELAYQ_NONE ? "not run, as the job was cancelled"
                                          : "not run, as the server did not tell its group",
                    errors);
}
