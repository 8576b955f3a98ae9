/* OpenSSL uses write(2), so SIGPIPE is held back around all sending, and then swallowed. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct sigpipe_guard {
    sigset_t before;
};

void sigpipe_guard_enter(struct sigpipe_guard *guard);
void sigpipe_guard_leave(struct sigpipe_guard *guard, bool write_failed);
