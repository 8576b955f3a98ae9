/* One connection of a link, to one node. It connects when it has something to send. */
#pragma once

#include "router.h"

#include <sys/queue.h>

struct pending {
    STAILQ_ENTRY(pending) entry;
    struct request request;
    delayq_callback *callback;
    void *context;

    /* The link's. */
    int64_t give_up_ms;
    size_t failures;
    size_t hops;
    size_t returned_by;
};

STAILQ_HEAD(pendings, pending);

/* NULL if there is none. */
struct pending *pendings_take_first(struct pendings *list);

/* What a link's lines share. */
struct lines {
    struct event_base *base;
    const struct endpoint *endpoint;

    /* Takes a request back. With DELAYQ_E_CONNECTION, it may be sent again. */
    void (*done)(struct lines *lines, size_t place, struct pending *pending, delayq_status status);
    void (*release)(struct lines *lines);

    struct error error; /* the cause of a status below zero */
    bool busy;          /* an event is being handled */
    bool closing;       /* and after that, all is to be released */
};

void lines_finish_event(struct lines *lines);

struct line;

/* NULL if memory is short. */
struct line *line_new(struct lines *lines, size_t place_number);

/* Gives back the requests that it holds. The line may be NULL. */
void line_free(struct line *line);

/* Does the sending from a later turn of the loop. */
void line_send(struct line *line, const struct place *place, struct pending *pending);

bool line_has_sent(const struct line *line);

/* The line may be NULL. */
bool line_is_open_to(const struct line *line, const struct place *place);
