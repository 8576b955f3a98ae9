/* Takes the place of postgres/ in a build without libpq. */
#include "log/postgres_log.h"

static bool refuse(struct failure *failure)
{
    return fail(failure, "postgres is set, but this delayq-server was built with POSTGRES=no");
}

struct log *postgres_log_new(const struct postgres_options *options, char **place,
                             struct failure *failure)
{
    (void)options;
    *place = NULL;
    refuse(failure);
    return NULL;
}

bool postgres_log_upgrade(const struct postgres_options *options, struct postgres_upgrade *versions,
                          struct failure *failure)
{
    (void)options;
    (void)versions;
    return refuse(failure);
}
