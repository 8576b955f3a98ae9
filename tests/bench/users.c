#include "bench/users.h"

#include "bench/rounds.h"
#include "support/check.h"
#include "support/client.h"

#include <stdio.h>

/* The queues of the load are named by numbers, so that the last of three patterns fits. */
static const char users[] = "user free on >pw ~* +@all\n"
                            "user bound on >pw ~billing:* ~mail ~[0-9]* +@produce +@consume\n";

static struct server *start_with_users(void)
{
    struct server *server = server_new();
    g_autofree char *path = g_build_filename(server->home, "users.acl", NULL);

    require(g_file_set_contents(path, users, -1, NULL));
    require(server_start(
        server, FLAGS("--segment-size", "8mb", "--appendfsync", "always", "--aclfile", path)));
    return server;
}

static void measure(const char *name, enum workload workload, int queues)
{
    struct fresh_trial restricted = {start_with_users,
                                     {workload, 4, 64, queues, .login = "bound pw"}};
    struct fresh_trial unrestricted = restricted;

    unrestricted.load.login = "free pw";
    report_rate(name, compare_closely(restricted, unrestricted), 0.95);
}

void users_measure(void)
{
    if (scaled(MILLION) != MILLION)
        puts("| A trial run: the rounds on users are cut short | | | | | |");
    measure("Pipelined enqueue of a restricted user, against an unrestricted one", ENQUEUE_ONLY, 1);
    measure("Pipelined cycle of a restricted user, against an unrestricted one", FULL_CYCLE, 1);
    measure("The same cycle over 1,000 queues at random", FULL_CYCLE, 1000);
}
