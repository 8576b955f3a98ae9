#include "worker/child_process.h"

#include "worker/progress_lines.h"
#include "worker/stream.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define GRACE_US (5 * G_USEC_PER_SEC) /* between SIGTERM and SIGKILL */

enum {
    LOOK_EVERY_MS = 50,
    PROGRESS_FILENO = 3,
    PIPES = 4
};

struct child {
    GPid pid;
    struct pollfd pipes[PIPES]; /* by the child's descriptor; -1 once closed */
    delayq_bytes input;         /* what is left of it */
    GString *output;
    struct stream *streams[STDERR_FILENO + 1]; /* by descriptor, for output and errors */
    struct progress_lines progress;
    const char *stopped; /* why, or NULL */
    int64_t kill_at_us;
    bool cancelled;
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
    if (which == PROGRESS_FILENO) {
        progress_lines_add(&child->progress, piece, (size_t)size);
        return true;
    }
    stream_add(child->streams[which], piece, (size_t)size);
    if (which == STDOUT_FILENO && child->output->len <= RESULT_MAX_BYTES)
        g_string_append_len(child->output, piece, size);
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
        child->cancelled = now_us < deadline_us;
        child->stopped = child->cancelled ? CANCELLED_CAUSE : "timed out";
        child->kill_at_us = now_us + GRACE_US;
        kill(-child->pid, SIGTERM);
        kill(-child->pid, SIGCONT);
    }
}

/* The job ends when the command does, even if something that it started still holds the pipes. */
static int supervise(struct child *child, delayq_run *run, int64_t deadline_us)
{
    for (int wait_ms = 1; !has_ended(child); wait_ms = MIN(2 * wait_ms, LOOK_EVERY_MS)) {
        if (poll(child->pipes, PIPES, wait_ms) > 0)
            wait_ms = 1;
        if (child->pipes[STDIN_FILENO].fd >= 0)
            feed(child);
        collect(child, STDOUT_FILENO);
        collect(child, STDERR_FILENO);
        collect(child, PROGRESS_FILENO);
        enforce(child, run, deadline_us);
        progress_lines_save(&child->progress, run);
    }
    for (int which = STDOUT_FILENO; which < PIPES; which++) {
        for (int pieces = 0; pieces < 16 && collect(child, which);)
            pieces++;
    }
    close_pipe(child, STDIN_FILENO);
    close_pipe(child, PROGRESS_FILENO);
    progress_lines_finish(&child->progress, run);
    return child->status;
}

/* Returns the stream's tail. */
static GString *finish_stream(struct child *child, int which)
{
    struct stream *stream = child->streams[which];
    GString *tail = g_string_new_len(stream->tail->str, (gssize)stream->tail->len);

    stream_end_line(stream);
    if (child->pipes[which].fd >= 0)
        stream_follow(stream, child->pipes[which].fd);
    stream_free(stream);
    return tail;
}

struct child_end child_end_of(char *failure)
{
    return (struct child_end){failure,          false, g_string_new(""), g_string_new(""),
                              g_string_new(""), 0};
}

void child_end_fini(struct child_end *end)
{
    g_free(end->failure);
    g_string_free(end->output, true);
    g_string_free(end->last_output, true);
    g_string_free(end->errors, true);
}

static char *failure_of(const struct child *child, int status)
{
    if (child->stopped || status == 0)
        return g_strdup(child->stopped);
    return WIFEXITED(status) ? g_strdup_printf("exit status %d", WEXITSTATUS(status))
                             : g_strdup_printf("killed by signal %d", WTERMSIG(status));
}

static bool spawn(struct child *child, const struct child_plan *plan, GError **error)
{
    int ends[2];

    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return false;

    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)plan->command, (const char *const *)plan->environment,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare, NULL, -1,
        -1, -1, &ends[1], &(int){PROGRESS_FILENO}, 1, &child->pid, &child->pipes[0].fd,
        &child->pipes[1].fd, &child->pipes[2].fd, error);

    close(ends[1]);
    child->pipes[PROGRESS_FILENO].fd = ends[0];
    if (!started)
        close_pipe(child, PROGRESS_FILENO);
    return started;
}

struct child_end child_run(const struct child_plan *plan, delayq_run *run)
{
    g_autoptr(GError) error = NULL;
    struct child child = {.input = plan->input};

    if (!spawn(&child, plan, &error))
        return child_end_of(g_strdup(error->message));
    for (int which = 0; which < PIPES; which++) {
        child.pipes[which].events = which == STDIN_FILENO ? POLLOUT : POLLIN;
        g_unix_set_fd_nonblocking(child.pipes[which].fd, true, NULL);
    }
    child.output = g_string_new("");
    child.streams[STDOUT_FILENO] = stream_new(STDOUT_FILENO, plan->label);
    child.streams[STDERR_FILENO] = stream_new(STDERR_FILENO, plan->label);

    int status =
        supervise(&child, run,
                  plan->timeout_ms ? g_get_monotonic_time() + plan->timeout_ms * 1000 : INT64_MAX);

    return (struct child_end){.failure = failure_of(&child, status),
                              .was_cancelled = child.cancelled,
                              .output = child.output,
                              .last_output = finish_stream(&child, STDOUT_FILENO),
                              .errors = finish_stream(&child, STDERR_FILENO),
                              .exit_status =
                                  !child.stopped && WIFEXITED(status) ? WEXITSTATUS(status) : 0};
}
