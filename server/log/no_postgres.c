/* Takes the place of postgres/ in a build without libpq. */
#include "log/postgres_log.h"

struct log *postgres_log_new(const struct postgres_options *options, char **place,
                             struct failure *failure)
{
    (void)options;
    *place = NULL;
    fail(failure, "postgres is set, but this delayq-server was built with POSTGRES=no");
    return NULL;
}
