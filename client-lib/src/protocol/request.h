/* A request: its bytes, whether it may be sent twice, and in the end its reply. */
#pragma once

#include "base/error.h"
#include "protocol/reply.h"

struct request {
    char *data; /* the words, after room for the header */
    size_t size;
    size_t capacity;
    size_t words;
    size_t argument_at; /* where the second word lies, which is the queue if there is one */
    size_t argument_size;
    delayq_status flaw; /* DELAYQ_OK, or why it cannot be sent */

    enum shape shape;
    bool resendable;
    bool is_urgent; /* a worker stands still while it waits, and it is safe to send elsewhere */
    int64_t remembered_ms; /* if not 0, it is resendable only for this long */
    int64_t waits_ms;      /* how long the server may take on purpose */

    delayq_status status; /* DELAYQ_E_CONNECTION while it is still to be sent */
    bool was_sent;        /* and may have had its effect */
    bool in_flight;
    size_t sent_on_to; /* the index, plus one, of the address that its latest reply has named */
    redisReply *reply;
};

struct request request_of(const char *name, enum shape shape, bool resendable);
void request_fini(struct request *request);

/* The same words, not yet sent. */
struct request request_copy(const struct request *request);

void request_add(struct request *request, delayq_bytes word);
void request_add_text(struct request *request, const char *word);

/* Adds the token, unless it is NULL, and then the number with the unit after it. */
void request_add_number(struct request *request, const char *token, int64_t number,
                        const char *unit);

/* As that, for a field of an options struct: nothing for 0, and the DELAYQ_* values by name. */
void request_add_option(struct request *request, const char *token, int64_t value,
                        const char *unit);

/* Makes it wait that long, at least a millisecond. */
void request_add_timeout(struct request *request, int64_t timeout_ms);

/* Copies a caller's options, as options_copy does, and notes a flaw in them. */
void request_read_options(struct request *request, void *options, size_t size, const void *given);

static inline delayq_bytes request_first_argument(const struct request *request)
{
    return delayq_buf(request->data + request->argument_at, request->argument_size);
}

/* Its flaw, with the cause. */
delayq_status request_check(const struct request *request, struct error *error);

/* Its bytes, which from now on count as sent. It must have no flaw. */
delayq_bytes request_serialize(struct request *request);

/* Takes over the reply, and sets the status by it. */
void request_answer(struct request *request, redisReply *reply, struct error *error);
