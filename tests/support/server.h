/* A real delayq-server for a test, on a loopback port and in a directory of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define FLAGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct server {
    char *program;
    char *home; /* a temporary directory, which holds the two below */
    char *data;
    char *log;
    int port;
    pid_t pid; /* 0 while it is not running */
};

/* The path of something that make has built, found from the test's own. */
char *built_path(const char *name);

int free_port(void);

/* Starts a program with its output appended to `log`. It dies with the test. */
pid_t spawn(const char *const *arguments, const char *log);

/* The exit status, or 128 and the signal. */
int wait_for_exit(pid_t pid);

void remove_tree(const char *path);

struct server *server_new(void);

/* Kills it if it runs, and removes its files. Aborts if a sanitizer has reported in its log. */
void server_free(struct server *server);

/* `flags` may be NULL. They come after the port, the directory and a small segment size. */
void server_spawn(struct server *server, const char *const *flags);

/* Spawns it and waits until it has loaded. False if it exits instead. */
bool server_start(struct server *server, const char *const *flags);

/* Sends the signal, or none for 0, and waits for the exit status. */
int server_stop(struct server *server, int signal);

/* Opens the scratch file that it keeps payloads in, which has no name. It must have one. */
int server_open_scratch(const struct server *server, int flags);

/* What it has said since it was last started. */
char *server_output(const struct server *server);

/* For cmocka: a server that is not started yet. */
int server_setup(void **state);
int server_teardown(void **state);

#define server_test(function)                                                                      \
    cmocka_unit_test_setup_teardown(function, server_setup, server_teardown)
