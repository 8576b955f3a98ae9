/* The time by the server's clock, which may be far from this machine's. */
#pragma once

#include "base/prelude.h"

delayq_status server_time(delayq_client *client, int64_t *now_ms);
