/* The sockets on which clients arrive, and who is let in. */
#pragma once

#include "net/connection.h"

struct listeners;

/* `tls` is borrowed, and NULL without a tls-port. */
struct listeners *listeners_new(struct connections *connections, struct tls_context *tls,
                                struct failure *failure);
void listeners_free(struct listeners *listeners);

/* Their addresses, for a person. */
const char *listeners_description(const struct listeners *listeners);
