#include "net/sockets.h"

#include "net/address.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BACKLOG = 4096
};

/* Returns 0 or an errno value. */
static int listen_on(const struct sockaddr *address, socklen_t size, GArray *descriptors)
{
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;

    if (descriptor < 0)
        return errno;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->sa_family == AF_INET6)
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
    if (bind(descriptor, address, size) < 0 || listen(descriptor, BACKLOG) < 0) {
        int error = errno;

        close(descriptor);
        return error;
    }
    g_array_append_val(descriptors, descriptor);
    return 0;
}

static bool listen_on_host(const char *host, int64_t port, GArray *descriptors,
                           struct failure *failure)
{
    bool optional = host[0] == '-';
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    g_autofree char *service = g_strdup_printf("%" PRId64, port);
    struct addrinfo *found;

    host += optional;
    host = strcmp(host, "*") == 0 ? "0.0.0.0" : strcmp(host, "::*") == 0 ? "::" : host;

    int lookup = getaddrinfo(host, service, &hints, &found);

    if (lookup)
        return optional || fail(failure, "cannot listen on the bind address '%s': %s", host,
                                gai_strerror(lookup));

    unsigned before = descriptors->len;
    int error = 0;

    /* A name may stand for addresses of which this machine has only some. */
    for (const struct addrinfo *each = found; each && !error; each = each->ai_next) {
        error = listen_on(each->ai_addr, each->ai_addrlen, descriptors);
        if ((error == EADDRNOTAVAIL || error == EAFNOSUPPORT) &&
            (optional || each->ai_next || descriptors->len > before))
            error = 0;
    }
    freeaddrinfo(found);
    return !error ||
           fail(failure, "cannot listen on port %s of %s: %s", service, host, strerror(error));
}

bool sockets_listen_tcp(char **addresses, int64_t port, GArray *descriptors,
                        struct failure *failure)
{
    for (; *addresses; addresses++) {
        if (!listen_on_host(*addresses, port, descriptors, failure))
            return false;
    }
    return true;
}

static bool is_abandoned(const struct sockaddr_un *address)
{
    struct stat status;

    if (lstat(address->sun_path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return false;

    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                   errno == ECONNREFUSED;

    close(probe);
    return refused;
}

bool sockets_listen_unix(const char *path, int64_t mode, GArray *descriptors,
                         struct failure *failure)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return fail(failure, "unixsocket has more than %zu bytes: %s", sizeof address.sun_path - 1,
                    path);
    if (is_abandoned(&address))
        unlink(path);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return fail(failure, "the unixsocket %s exists, and is not a socket", path);

    /* The socket has its permissions from the moment that it exists. */
    mode_t mask = umask(~(mode_t)mode & 0777);
    int error = listen_on((const struct sockaddr *)&address, sizeof address, descriptors);

    umask(mask);
    return !error || fail(failure, "cannot listen on the unixsocket %s: %s", path, strerror(error));
}
