/* The work that is no one command's: what time brings about, the test clock, and a drain's end. */
#pragma once

#include "request/service.h"

/* Does one turn's slice. */
void background_work(struct service *service);

/* How long until background_work has something to do: 0, a time, or NEVER_US. */
int64_t background_wait_us(const struct service *service);
