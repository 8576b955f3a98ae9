/* An exchange: a request that takes several turns to answer, or whose answer waits for a commit. */
#pragma once

#include "core/queue.h"
#include "request/session.h"

#include <event2/http.h>

enum progress {
    PROGRESS_MORE,
    PROGRESS_WAITING, /* for something that will cause a turn */
    PROGRESS_DONE
};

/* The first member of a larger struct, which is freed with it. */
struct exchange {
    const struct exchange_kind *kind;
    struct service *service;
    struct evhttp_request *request;
    struct buffer *body;     /* the answer, somewhere in the larger struct */
    struct session *session; /* whose user asks; set before the first step */
    bool done;
    uint64_t horizon; /* the batch that a finished answer waits for */
};

struct exchange_kind {
    const char *content_type;
    bool held; /* as a reply is, until all that it shows is committed */
    enum progress (*step)(struct exchange *exchange);
    void (*fini)(struct exchange *exchange);
};

#define RESP_CONTENT_TYPE "application/octet-stream"

/* Visits the listed queues that the user may name, in order. All zeroes is at the start. */
struct queue_walk {
    struct buffer next; /* the least name that is still to come */
};

/* Visits a slice, and returns whether it was the last. */
bool queue_walk_step(struct queue_walk *walk, const struct core *core,
                     void (*visit)(struct exchange *exchange, const struct queue *queue),
                     struct exchange *exchange);

/* A parameter of the request's URL, as bytes. NULL if it is absent. */
GBytes *request_parameter(struct evhttp_request *request, const char *name);

/* The same, as a number brought within 1 and `most`. It may be 0 where `otherwise` is. */
size_t exchange_number(const struct exchange *exchange, const char *name, size_t otherwise,
                       size_t most);
