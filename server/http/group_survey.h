/*
 * The groups that a queue's page shows, in RESP3: of the parameter `queue`, the `count` groups with
 * the most waiting jobs, and as many of those that are held.
 *
 * Finding them takes a walk over all the queue's groups. Requests share a walk, and the names that
 * a long one found serve for a time in proportion to its length. Their figures are always fresh.
 */
#pragma once

#include "http/exchange.h"

/* The walks, by their queue's name, to be kept from one request to the next. */
GHashTable *group_survey_new_walks(void);

struct exchange *group_survey_begin(struct service *service, struct evhttp_request *request,
                                    GHashTable *walks);
