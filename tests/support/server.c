#include "support/server.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_SECONDS = 60
};

char *built_path(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *relative = g_build_filename("..", "..", name, NULL);

    return g_canonicalize_filename(relative, directory);
}

/*
 * From below the range of the kernel's own choices, where no outgoing connection can take it while
 * its server is down.
 */
int free_port(void)
{
    for (;;) {
        int port = g_random_int_range(10000, 32000);
        struct sockaddr_in address = {
            AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
        int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        bool is_free = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;

        close(probe);
        if (is_free)
            return port;
    }
}

pid_t spawn(const char *const *arguments, const char *log)
{
    int output = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execvp(arguments[0], (char **)arguments);
        _exit(127);
    }
    g_assert(pid > 0 && output >= 0);
    close(output);
    return pid;
}

static int exit_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int wait_for_exit(pid_t pid)
{
    int status;

    g_assert(waitpid(pid, &status, 0) == pid);
    return exit_status(status);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct server *server_new(void)
{
    struct server *server = g_new0(struct server, 1);

    signal(SIGPIPE, SIG_IGN);
    server->program = built_path("delayq-server");
    server->home = g_dir_make_tmp("delayq-test-XXXXXX", NULL);
    server->data = g_build_filename(server->home, "data", NULL);
    server->log = g_build_filename(server->home, "log", NULL);
    server->port = free_port();
    return server;
}

static void check_for_findings(const struct server *server)
{
    g_autofree char *output = server_output(server);

    if (strstr(output, "Sanitizer") || strstr(output, "runtime error") ||
        strstr(output, "assertion failed"))
        g_error("the server said:\n%s", output);
}

void server_free(struct server *server)
{
    /* A clean exit lets the leak checker have its say. */
    if (server->pid)
        server_stop(server, SIGTERM);
    check_for_findings(server);
    remove_tree(server->home);
    g_free(server->program);
    g_free(server->home);
    g_free(server->data);
    g_free(server->log);
    g_free(server);
}

void server_spawn(struct server *server, const char *const *flags)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *port = g_strdup_printf("%d", server->port);

    g_strv_builder_add_many(builder, server->program, "--port", port, "--dir", server->data,
                            "--segment-size", "256kb", NULL);
    if (flags)
        g_strv_builder_addv(builder, (const char **)flags);

    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    check_for_findings(server);
    unlink(server->log);
    server->pid = spawn((const char *const *)arguments, server->log);
}

bool server_start(struct server *server, const char *const *flags)
{
    int64_t deadline_us = g_get_monotonic_time() + START_SECONDS * G_USEC_PER_SEC;

    for (server_spawn(server, flags); g_get_monotonic_time() < deadline_us; g_usleep(2000)) {
        g_autofree char *output = server_output(server);
        siginfo_t ended = {0};

        if (strstr(output, ": ready, "))
            return true;
        if (waitid(P_PID, (id_t)server->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            ended.si_pid)
            return false;
    }
    g_error("the server neither started nor exited");
}

int server_stop(struct server *server, int signal)
{
    pid_t pid = server->pid;

    g_assert(pid > 0);
    kill(pid, signal);
    server->pid = 0;
    return wait_for_exit(pid);
}

int server_open_scratch(const struct server *server, int flags)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/fd", server->pid);
    g_autoptr(GDir) descriptors = g_dir_open(directory, 0, NULL);

    for (const char *name; (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);

        if (target && strstr(target, "/payloads-"))
            return open(path, flags | O_CLOEXEC);
    }
    g_error("the server has no scratch file");
}

char *server_output(const struct server *server)
{
    char *text;

    return g_file_get_contents(server->log, &text, NULL, NULL) ? text : g_strdup("");
}

int server_setup(void **state)
{
    *state = server_new();
    return 0;
}

int server_teardown(void **state)
{
    server_free(*state);
    return 0;
}
