/*
 * The event loop, which owns all state.
 *
 * A turn handles the events that are ready, does a slice of background work, starts a commit, and
 * sends the replies that may leave. Between turns it sleeps on one timer, set for the earliest
 * deadline, so an idle server never wakes.
 */
#pragma once

#include "configuration.h"

/* Listens, loads the store and serves, until told to stop. `place` says where the data is. */
bool loop_run(struct service *service, struct configuration *configuration, const char *place,
              struct failure *failure);
