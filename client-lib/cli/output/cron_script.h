/* Writes a crontab's job as a command for sh -c that runs it as cron would. */
#pragma once

#include "input/crontab_line.h"

/* To be freed. `variables` has NAME=value for those that the crontab has set so far. */
char *cron_script(const struct crontab_line *job, char **variables);
