/*
 * All that the server reads from its arguments and the files that they name: settings, users and
 * certificates. A start, --check-config and a reload read them in the same way.
 */
#pragma once

#include "net/tls.h"
#include "request/service.h"

struct configuration {
    int count; /* of the arguments, which are borrowed */
    char **arguments;
    struct settings settings;
    char **as_read;               /* the settings' values, as they were before any CONFIG SET */
    char *users;                  /* the aclfile's text, until a service takes it over */
    struct tls_context *tls;      /* NULL without a tls-port */
    struct tls_context *http_tls; /* and without http-tls */
};

/* Needs configuration_fini, even after a failure. */
bool configuration_read(struct configuration *configuration, int count, char **arguments,
                        struct failure *failure);
void configuration_fini(struct configuration *configuration);

/* Reads it all again and puts it into force, or else changes nothing. Logs which. */
void configuration_reload(struct configuration *configuration, struct service *service);
