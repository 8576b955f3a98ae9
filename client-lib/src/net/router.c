#include "net/router.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    HASH_SLOTS = 16384
};

/* As in Redis Cluster: CRC-16/XMODEM of the name, or of a {tag} in it. */
static size_t slot_of(delayq_bytes queue)
{
    const char *end = queue.data + queue.size;
    const char *open = memchr(queue.data, '{', queue.size);
    const char *close = open ? memchr(open, '}', (size_t)(end - open)) : NULL;
    bool tagged = close && close > open + 1;
    uint16_t sum = 0;

    for (const char *at = tagged ? open + 1 : queue.data; at < (tagged ? close : end); at++) {
        sum ^= (uint16_t)((unsigned char)*at << 8);
        for (int bit = 0; bit < 8; bit++)
            sum = (uint16_t)(sum << 1 ^ (sum & 0x8000 ? 0x1021 : 0));
    }
    return sum % HASH_SLOTS;
}

void router_fini(struct router *router)
{
    free(router->learned);
    free(router->owners);
}

size_t router_count(const struct router *router)
{
    return router->endpoint->url.address_count + router->learned_count;
}

const struct address *router_address(const struct router *router, size_t index)
{
    size_t given = router->endpoint->url.address_count;

    return index < given ? &router->endpoint->url.addresses[index]
                         : &router->learned[index - given];
}

size_t router_choose(const struct router *router, const struct request *request)
{
    if (request && request->sent_on_to)
        return request->sent_on_to - 1;

    size_t owner = request && router->owners && request->words > 1
                       ? router->owners[slot_of(request_first_argument(request))]
                       : 0;

    return owner ? owner - 1 : router->preferred;
}

/* Its number plus one, or 0 if memory is short. Nodes come and go for ever, so old ones yield. */
static size_t learn(struct router *router, const struct address *address)
{
    size_t given = router->endpoint->url.address_count;

    for (size_t i = 0; i < router_count(router); i++) {
        if (address_equal(router_address(router, i), address))
            return i + 1;
    }

    bool is_full = router_count(router) == ROUTER_MAX_ADDRESSES;
    size_t index = is_full ? router->replaced++ % router->learned_count : router->learned_count;
    struct address *learned =
        is_full ? router->learned : reallocarray(router->learned, index + 1, sizeof *learned);

    if (!learned)
        return 0;
    router->learned = learned;
    router->learned_count += !is_full;
    learned[index] = *address;
    return given + index + 1;
}

/* As learn. The address becomes the slot's owner too, unless that is HASH_SLOTS. */
static size_t prefer(struct router *router, const struct address *address, size_t slot)
{
    size_t number = learn(router, address);

    if (!number)
        return 0;
    router->preferred = number - 1;
    if (slot < HASH_SLOTS && !router->owners)
        router->owners = calloc(HASH_SLOTS, 1);
    if (slot < HASH_SLOTS && router->owners)
        router->owners[slot] = (unsigned char)number;
    return number;
}

/* The reply is "MOVED slot host:port", or a READONLY that ends in "The leader is host:port". */
static const char *address_in(const char *text, unsigned long *slot)
{
    static const char moved[] = "MOVED ";
    static const char read_only[] = "READONLY ";
    static const char hint[] = "The leader is ";
    char *rest = NULL;

    if (strncmp(text, read_only, strlen(read_only)) == 0 && strstr(text, hint))
        return strstr(text, hint) + strlen(hint);
    if (strncmp(text, moved, strlen(moved)) == 0)
        *slot = strtoul(text + strlen(moved), &rest, 10);
    return *slot < HASH_SLOTS && rest && *rest == ' ' ? rest + 1 : NULL;
}

bool router_redirect(struct router *router, struct request *request)
{
    unsigned long slot = HASH_SLOTS;
    const char *text = request->reply ? request->reply->str : NULL;
    const char *host = text ? address_in(text, &slot) : NULL;
    const char *colon = host ? strrchr(host, ':') : NULL;
    struct address address = {0};

    request->sent_on_to = 0;
    if (!colon || (size_t)(colon - host) >= sizeof address.name)
        return false;
    memcpy(address.name, host, (size_t)(colon - host));
    address.port = (uint16_t)strtoul(colon + 1, NULL, 10);
    request->sent_on_to = address.port ? prefer(router, &address, slot) : 0;
    return request->sent_on_to != 0;
}

bool router_assign(struct router *router, const struct request *request,
                   const struct address *address)
{
    return prefer(router, address,
                  router->owners ? slot_of(request_first_argument(request)) : HASH_SLOTS) != 0;
}

void router_avoid(struct router *router, size_t index)
{
    for (size_t slot = 0; router->owners && slot < HASH_SLOTS; slot++)
        router->owners[slot] = router->owners[slot] == index + 1 ? 0 : router->owners[slot];
    for (int tries = 0; tries < 2 && router->preferred == index; tries++)
        router->preferred = router->turn++ % router_count(router);
}

int64_t router_backoff_ms(const struct router *router, unsigned failures)
{
    unsigned addresses = (unsigned)router_count(router);

    return (failures + 1) % addresses ? 0 : backoff_ms(failures / addresses);
}
