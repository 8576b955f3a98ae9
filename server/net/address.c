#include "net/address.h"

#include <arpa/inet.h>
#include <glib.h>
#include <netdb.h>
#include <sys/un.h>

struct address_text address_format(const struct address *address)
{
    struct address_text result;
    char host[64] = "?";
    char port[8] = "0";

    if (address->storage.ss_family == AF_UNIX) {
        g_snprintf(result.text, sizeof result.text, "%.108s",
                   ((const struct sockaddr_un *)&address->storage)->sun_path);
        return result;
    }
    getnameinfo((const struct sockaddr *)&address->storage, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    g_snprintf(result.text, sizeof result.text,
               address->storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}

bool address_is_local(const struct address *address)
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)&address->storage;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&address->storage;

    if (address->storage.ss_family == AF_INET)
        return ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->storage.ss_family == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

struct address address_of_socket(int descriptor)
{
    struct address address = {.size = sizeof address.storage};

    getsockname(descriptor, (struct sockaddr *)&address.storage, &address.size);
    return address;
}

struct address address_of_peer(int descriptor)
{
    struct address address = {.size = sizeof address.storage};

    getpeername(descriptor, (struct sockaddr *)&address.storage, &address.size);
    return address;
}
