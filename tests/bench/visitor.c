#include "bench/visitor.h"

#include "support/wire.h"

#include <glib.h>

enum {
    PAUSE_US = 20000
};

struct visitor {
    int port;
    int stopping;
    GThread *thread;
    struct visits visits;
};

static const struct {
    const char *target;
    const char *commands;
} pages[] = {{"GET /api/overview?match=&only=&count=100", ""},
             {"GET /api/overview?match=99&only=&count=100", ""},
             {"POST /api/commands?excerpt=160", "QSTAT 7\r\nPEEK 7 COUNT 100\r\n"},
             {"POST /api/commands?excerpt=160", "JOBS 7 STATE delayed COUNT 1000\r\n"}};

static double fetch_ms(const struct visitor *visitor, const char *target, const char *body)
{
    g_autofree char *request =
        g_strdup_printf("%s HTTP/1.1\r\nHost: localhost\r\nSec-Fetch-Site: same-origin\r\n"
                        "Connection: close\r\nContent-Length: %zu\r\n\r\n%s",
                        target, strlen(body), body);
    int64_t start_us = g_get_monotonic_time();
    int socket = wire_connect(visitor->port);

    g_assert(wire_send(socket, bytes_of(request)));

    g_autofree char *response = wire_receive_all(socket);
    double taken_ms = (double)(g_get_monotonic_time() - start_us) / 1000;

    if (!g_str_has_prefix(response, "HTTP/1.1 200") || strstr(response, "\r\n-ERR"))
        g_error("%s got: %.1000s", target, response);
    g_usleep(PAUSE_US);
    return taken_ms;
}

static void *visit(void *context)
{
    struct visitor *visitor = context;
    struct visits *visits = &visitor->visits;

    do {
        for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
            double page_ms = fetch_ms(visitor, pages[i].target, pages[i].commands);

            visits->slowest_page_ms = MAX(visits->slowest_page_ms, page_ms);
        }

        double scrape_ms = fetch_ms(visitor, "GET /metrics", "");

        visits->slowest_scrape_ms = MAX(visits->slowest_scrape_ms, scrape_ms);
    } while (!g_atomic_int_get(&visitor->stopping));
    return NULL;
}

struct visitor *visitor_start(int http_port)
{
    struct visitor *visitor = g_new0(struct visitor, 1);

    visitor->port = http_port;
    visitor->thread = g_thread_new("visitor", visit, visitor);
    return visitor;
}

struct visits visitor_stop(struct visitor *visitor)
{
    g_atomic_int_set(&visitor->stopping, true);
    g_thread_join(visitor->thread);

    struct visits visits = visitor->visits;

    g_free(visitor);
    return visits;
}
