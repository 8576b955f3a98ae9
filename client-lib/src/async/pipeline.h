/* A pool's requests for one node, in order, and the connection that carries them. It connects when
 * it has something to send. */
#pragma once

#include "base/error.h"
#include "net/router.h"

#include <sys/queue.h>

struct pending {
    STAILQ_ENTRY(pending) entry;
    struct request request;
    delayq_callback *callback;
    void *context;

    /* The pool's. */
    int64_t give_up_ms;
    size_t failures;
    size_t hops;
    size_t returned_by;
};

STAILQ_HEAD(pendings, pending);

/* NULL if there is none. */
struct pending *pendings_take_first(struct pendings *list);

/* What a pool's pipelines share. */
struct pipelines {
    struct event_base *base;
    const struct endpoint *endpoint;

    /* Takes a request back. With DELAYQ_E_CONNECTION, it may be sent again. */
    void (*done)(struct pipelines *pipelines, size_t address, struct pending *pending,
                 delayq_status status);
    void (*release)(struct pipelines *pipelines);

    struct error error; /* the cause of a status below zero */
    bool busy;          /* an event is being handled */
    bool closing;       /* and after that, all is to be released */
};

void pipelines_finish_event(struct pipelines *pipelines);

struct pipeline;

/* NULL if memory is short. */
struct pipeline *pipeline_new(struct pipelines *pipelines, size_t address_number);

/* Gives back the requests that it holds. The pipeline may be NULL. */
void pipeline_free(struct pipeline *pipeline);

/* Does the sending from a later turn of the loop. */
void pipeline_send(struct pipeline *pipeline, const struct address *address,
                   struct pending *pending);

bool pipeline_has_sent(const struct pipeline *pipeline);

/* The pipeline may be NULL. */
bool pipeline_is_open_to(const struct pipeline *pipeline, const struct address *address);
