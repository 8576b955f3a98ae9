/*
 * What the dashboard's first page shows, in RESP3: the number of queues whose names hold the
 * parameter `match`, the first `count` of them with those in trouble first, and the history.
 */
#pragma once

#include "http/chart_samples.h"
#include "http/exchange.h"

struct exchange *overview_begin(struct service *service, struct evhttp_request *request,
                                const struct chart_samples *samples);
