/* A plain socket to a server, for tests that care about the very bytes. */
#pragma once

#include "base/buffer.h"

enum {
    WIRE_PATIENCE_MS = 30000
};

/* To the loopback address. -1 if nothing listens. */
int wire_connect(int port);

bool wire_send(int socket, struct bytes bytes);

/* Whether there is something to read, or an end, within the time. */
bool wire_is_readable(int socket, int wait_ms);

/* Appends what one read gives. False at the end, or if nothing comes in time. */
bool wire_receive(int socket, struct buffer *received);

/* Everything up to the end of the connection. The caller frees it. */
char *wire_receive_all(int socket);
