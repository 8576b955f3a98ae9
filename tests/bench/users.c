#include "bench/users.h"

#include "bench/rounds.h"
#include "support/check.h"
#include "support/client.h"

#include <stdio.h>

enum {
    PAIRS = 21 /* a difference of 5% is less than one round's noise */
};

/* The queues of the load are named by numbers, so that the last of three patterns fits. */
static const char users[] = "user free on >pw ~* +@all\n"
                            "user bound on >pw ~billing:* ~mail ~[0-9]* +@produce +@consume\n";

static double rate_of(const void *load)
{
    struct server *server = server_new();
    g_autofree char *path = g_build_filename(server->home, "users.acl", NULL);

    require(g_file_set_contents(path, users, -1, NULL));
    require(server_start(
        server, FLAGS("--segment-size", "8mb", "--appendfsync", "always", "--aclfile", path)));

    double rate = load_run(&delayq_peer, server, *(const struct load *)load).per_second;

    peer_stop(server);
    return rate;
}

static void measure(const char *name, enum workload workload, int jobs)
{
    struct load restricted = {workload, 4, 64, .jobs = scaled(jobs), .login = "bound pw"};
    struct load unrestricted = restricted;

    unrestricted.login = "free pw";
    report_rate(name, compare(rate_of, &restricted, &unrestricted, PAIRS), 0.95);
}

void users_measure(void)
{
    if (scaled(MILLION) != MILLION)
        puts("| A trial run: the rounds on users are cut short | | | | | |");
    measure("Pipelined enqueue of a restricted user, against an unrestricted one", ENQUEUE_ONLY,
            MILLION / 5);
    measure("Pipelined cycle of a restricted user, against an unrestricted one", FULL_CYCLE,
            MILLION / 10);
}
