/* What is kept of a call that has run: a line in the server's log, or an entry in SLOWLOG. */
#pragma once

#include "request/call.h"

void call_log_change(const struct call *call);
void call_log_slow(const struct call *call, int64_t took_us);
