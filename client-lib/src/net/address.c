#include "net/address.h"

#include <stdio.h>

bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->name, b->name) == 0;
}

static struct error label_of(const struct address *address)
{
    struct error label;
    bool is_ipv6 = address->port && strchr(address->name, ':');

    snprintf(label.text, sizeof label.text, "%s%s%s%s%.0d", is_ipv6 ? "[" : "", address->name,
             is_ipv6 ? "]" : "", address->port ? ":" : "", address->port);
    return label;
}

delayq_status address_fail(const struct address *address, const char *cause, struct error *error)
{
    return fail(error, DELAYQ_E_CONNECTION, "cannot reach the server at %s: %s",
                label_of(address).text, cause);
}

delayq_status address_status_of_greeting(const struct address *address, const redisReply *reply,
                                         struct error *error)
{
    delayq_status status = reply_status(reply, SHAPE_TEXT, error);

    if (status >= DELAYQ_OK)
        return DELAYQ_OK;
    return fail(error, status, "the server at %s says: %s", label_of(address).text, error->text);
}
