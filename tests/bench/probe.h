/* How late an unrelated queue's jobs are while the server does something else. */
#pragma once

#include "support/server.h"

/* From now on a job falls due every 2 ms, for up to a minute, and a thread waits for each. */
struct probe *probe_start(const struct server *server);

/*
 * Goes on until it has run for `least_ms`, removes its jobs, and returns the worst lateness.
 * QSET, PURGE and QDEL reply before their work is done, so first wait for a QLEN of their queue.
 */
double probe_stop_ms(struct probe *probe, int64_t least_ms);
