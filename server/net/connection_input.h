/* Reads a connection's requests, and runs them a slice at a time. */
#pragma once

#include "net/connection_state.h"

/* Reads once, and runs a slice unless the connection is paused. */
void connection_receive(struct connection *connection);

/* Ends any pause, and runs a slice of what has been read already. */
void connection_run_leftovers(struct connection *connection);
