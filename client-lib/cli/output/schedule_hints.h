/* Helps a person to see that a schedule means what was meant. */
#pragma once

#include "base/prelude.h"

/* A warning, to be freed, if Quartz would read the expression's weekdays otherwise. Else NULL. */
char *schedule_warning(const char *cron);

/* Writes a periodic job's next runs to standard error. */
void schedule_show_runs(delayq_client *client, delayq_bytes queue, delayq_bytes id);
