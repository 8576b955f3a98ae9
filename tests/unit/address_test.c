/* Whom protected mode takes for this machine. */
#include "net/address.h"
#include "support/check.h"

#include <netdb.h>

static bool is_local(const char *host)
{
    struct addrinfo *found;
    struct address address = {0};

    require(getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) == 0);
    memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return address_is_local(&address);
}

static void only_loopback_is_local(void **state)
{
    (void)state;
    assert_true(is_local("127.0.0.1"));
    assert_true(is_local("127.8.8.8"));
    assert_true(is_local("::1"));
    assert_false(is_local("192.0.2.127"));
    assert_false(is_local("2001:db8::1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_loopback_is_local)};

    return RUN_TESTS(tests);
}
