#include "support/wire.h"

#include <arpa/inet.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

int wire_connect(int port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int on = 1;

    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

bool wire_send(int socket, struct bytes bytes)
{
    while (bytes.size > 0) {
        ssize_t sent = send(socket, bytes.data, bytes.size, MSG_NOSIGNAL);

        if (sent < 0)
            return false;
        bytes = bytes_after(bytes, (size_t)sent);
    }
    return true;
}

bool wire_is_readable(int socket, int wait_ms)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, wait_ms) > 0;
}

bool wire_receive(int socket, struct buffer *received)
{
    ssize_t size = wire_is_readable(socket, WIRE_PATIENCE_MS)
                       ? read(socket, buffer_reserve(received, 64 * KIB), 64 * KIB)
                       : 0;

    received->size += (size_t)MAX(size, 0);
    return size > 0;
}

char *wire_receive_all(int socket)
{
    struct buffer received = {0};

    while (wire_receive(socket, &received))
        continue;
    if (!wire_is_readable(socket, 0))
        buffer_printf(&received, "(still open)");
    buffer_append(&received, "", 1);
    close(socket);
    return received.data;
}
