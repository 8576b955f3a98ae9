/* Reads a server's URL, or several parted by commas. */
#pragma once

#include "endpoint.h"

/* Fills in the places, the login and TLS. What it has filled in is the caller's to free. */
delayq_status url_read(struct endpoint *endpoint, const char *urls,
                       const delayq_client_options *options, struct error *error);
