/*
 * Which node to ask. It starts from the addresses in the URL, learns from MOVED who serves each
 * hash slot, and tries the next node when one fails. For one thread at a time.
 */
#pragma once

#include "net/endpoint.h"

enum {
    ROUTER_MAX_ADDRESSES = 255,
    MOST_HOPS = 8 /* redirects in a row, after which they count as a failure */
};

struct router {
    const struct endpoint *endpoint;
    struct address *learned; /* numbered after the endpoint's own */
    size_t learned_count;
    size_t replaced; /* how often a learned address has made way, and its number gone to another */
    size_t preferred;
    size_t turn;           /* the address to try when the preferred one fails */
    unsigned char *owners; /* for each slot, its address's index plus one; NULL until a MOVED */
};

static inline struct router router_of(const struct endpoint *endpoint)
{
    return (struct router){.endpoint = endpoint};
}

void router_fini(struct router *router);

size_t router_count(const struct router *router);
const struct address *router_address(const struct router *router, size_t index);

/* `request` may be NULL. */
size_t router_choose(const struct router *router, const struct request *request);

/* Follows a request's reply if it names another node, by MOVED or READONLY. False if not. */
bool router_redirect(struct router *router, struct request *request);

/* From now on chooses this address for the request's queue. False if memory is short. */
bool router_assign(struct router *router, const struct request *request,
                   const struct address *address);

/* Stops choosing this address, until it is named again or its turn comes round. */
void router_avoid(struct router *router, size_t index);

/* The pause after this many failures in a row: none until every address has been tried. */
int64_t router_backoff_ms(const struct router *router, unsigned failures);
