/* Opens listening sockets. All are non-blocking. */
#pragma once

#include "base/failure.h"

#include <glib.h>
#include <stdint.h>

/* Adds a descriptor, as an int, for each address. One that starts with '-' may be missing. */
bool sockets_listen_tcp(char **addresses, int64_t port, GArray *descriptors,
                        struct failure *failure);

/* Takes the place of a socket that a server has left behind, but of no other file. */
bool sockets_listen_unix(const char *path, int64_t mode, GArray *descriptors,
                         struct failure *failure);
