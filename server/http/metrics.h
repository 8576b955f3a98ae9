/*
 * /metrics, in Prometheus's text format.
 *
 * Only metrics-max-queues queues get a label. Three quarters keep it for as long as they exist, so
 * that series do not come and go, and each scrape gives the last quarter to the worst off of the
 * rest. The others are added up in series with no label.
 */
#pragma once

#include "http/exchange.h"

/* The names of the queues that have a label, to be kept from one scrape to the next. */
GHashTable *metrics_new_labelled(void);

struct exchange *metrics_begin(struct session *session, struct evhttp_request *request,
                               GHashTable *labelled);
