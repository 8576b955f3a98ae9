#include "protocol/request.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HEADER_BYTES = 24
};

static char *reserve(struct request *request, size_t more)
{
    if (more > SIZE_MAX / 4)
        request->flaw = DELAYQ_E_INVALID;
    if (request->flaw)
        return NULL;
    if (request->size + more > request->capacity) {
        size_t capacity = GREATEST(2 * request->capacity, request->size + more + 128);
        char *data = realloc(request->data, capacity);

        if (!data) {
            request->flaw = DELAYQ_E_MEMORY;
            return NULL;
        }
        request->data = data;
        request->capacity = capacity;
    }
    return request->data + request->size;
}

struct request request_of(const char *name, enum shape shape, bool resendable)
{
    struct request request = {.size = HEADER_BYTES,
                              .shape = shape,
                              .resendable = resendable,
                              .status = DELAYQ_E_CONNECTION};

    if (name)
        request_add_text(&request, name);
    return request;
}

void request_fini(struct request *request)
{
    free(request->data);
    freeReplyObject(request->reply);
}

struct request request_copy(const struct request *request)
{
    struct request copy = *request;

    copy.data = NULL;
    copy.capacity = 0;
    copy.reply = NULL;
    copy.status = DELAYQ_E_CONNECTION;
    if (reserve(&copy, 0))
        memcpy(copy.data + HEADER_BYTES, request->data + HEADER_BYTES,
               request->size - HEADER_BYTES);
    return copy;
}

void request_add(struct request *request, delayq_bytes word)
{
    if (!word.data && word.size > 0)
        request->flaw = DELAYQ_E_INVALID;

    char *out = reserve(request, LEAST(word.size, SIZE_MAX / 2) + HEADER_BYTES + 2);

    if (!out)
        return;
    out += sprintf(out, "$%zu\r\n", word.size);
    if (request->words == 1) {
        request->argument_at = (size_t)(out - request->data);
        request->argument_size = word.size;
    }
    if (word.data)
        out = mempcpy(out, word.data, word.size);
    *out++ = '\r';
    *out++ = '\n';
    request->size = (size_t)(out - request->data);
    request->words++;
}

void request_add_text(struct request *request, const char *word)
{
    request_add(request, delayq_str(word));
}

void request_add_number(struct request *request, const char *token, int64_t number,
                        const char *unit)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRId64 "%s", number, unit);
    if (token)
        request_add_text(request, token);
    request_add_text(request, text);
}

void request_add_option(struct request *request, const char *token, int64_t value, const char *unit)
{
    if (value == DELAYQ_UNLIMITED || value == DELAYQ_DEFAULT) {
        request_add_text(request, token);
        request_add_text(request, value == DELAYQ_DEFAULT ? "DEFAULT" : "UNLIMITED");
    } else if (value != 0) {
        request_add_number(request, token, value == DELAYQ_ZERO ? 0 : value, unit);
    }
}

void request_add_timeout(struct request *request, int64_t timeout_ms)
{
    request->waits_ms = timeout_ms > LONGEST_MS ? DELAYQ_FOREVER : GREATEST(timeout_ms, 1);
    if (request->waits_ms != DELAYQ_FOREVER)
        request_add_number(request, "TIMEOUT", request->waits_ms, "ms");
}

void request_read_options(struct request *request, void *options, size_t size, const void *given)
{
    options_copy(options, size, given);
    if (!options_are_sound(given, size))
        request->flaw = DELAYQ_E_INVALID;
}

delayq_status request_check(const struct request *request, struct error *error)
{
    if (request->flaw == DELAYQ_E_MEMORY)
        return fail_for_memory(error);
    if (request->flaw || request->words == 0)
        return fail(error, DELAYQ_E_INVALID,
                    "an argument is missing, or options were not started from their DELAYQ_*_INIT");
    return DELAYQ_OK;
}

delayq_bytes request_serialize(struct request *request)
{
    char header[HEADER_BYTES + 1];
    size_t size = (size_t)snprintf(header, sizeof header, "*%zu\r\n", request->words);
    char *start = memcpy(request->data + HEADER_BYTES - size, header, size);

    freeReplyObject(request->reply);
    request->reply = NULL;
    request->was_sent = true;
    return delayq_buf(start, request->size - HEADER_BYTES + size);
}

void request_answer(struct request *request, redisReply *reply, struct error *error)
{
    freeReplyObject(request->reply);
    request->reply = reply;
    request->status = reply_status(reply, request->shape, error);
    request->was_sent &= request->status != DELAYQ_E_CONNECTION;
}
