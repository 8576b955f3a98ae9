/* Fetches what the dashboard's pages and Prometheus would, in turn and from a thread of its own. */
#pragma once

struct visits {
    double slowest_page_ms;
    double slowest_scrape_ms;
};

struct visitor *visitor_start(int http_port);
struct visits visitor_stop(struct visitor *visitor);
