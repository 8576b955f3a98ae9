/* Socket addresses. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

struct address {
    struct sockaddr_storage storage;
    socklen_t size;
};

struct address_text {
    char text[128];
};

/* As "127.0.0.1:7479" or "[::1]:7479", or the path of a Unix socket. */
struct address_text address_format(const struct address *address);

/* Whether it can only be on this machine. */
bool address_is_local(const struct address *address);

/* The socket's own end, and the other. */
struct address address_of_socket(int descriptor);
struct address address_of_peer(int descriptor);
