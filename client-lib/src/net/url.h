/* Reads a server's URL, or several parted by commas. */
#pragma once

#include "base/error.h"
#include "net/address.h"

enum {
    URL_MAX_ADDRESSES = 64
};

struct url {
    struct address *addresses;
    size_t address_count;
    char *user; /* these two may be NULL */
    char *password;
    struct ssl_ctx_st *tls; /* NULL without TLS */
};

/* `url` starts zeroed, and needs url_fini whatever the status. */
delayq_status url_read(struct url *url, const char *urls, const delayq_client_options *options,
                       struct error *error);
void url_fini(struct url *url);
