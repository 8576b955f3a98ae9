/*
 * Requests, in RESP or inline, parsed where they lie.
 *
 * The parser remembers how far it has come, so a request that arrives in pieces is read once. Its
 * memory follows the bytes received, never a length that a header claims.
 */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"

struct request {
    size_t count; /* at least 1 */
    const struct bytes *words;
};

struct parser_limits {
    size_t words;
    size_t word_bytes; /* max-payload */
    size_t request_bytes;
    bool before_login; /* passing a limit is then a protocol error, in Redis's words */
};

enum parse_result {
    PARSE_REQUEST,  /* a whole request */
    PARSE_NOTHING,  /* an empty line, or the end of a refused request: call again */
    PARSE_MORE,     /* call again when more has arrived */
    PARSE_REFUSED,  /* past a limit: answer with the failure. Later calls skip the rest of it */
    PARSE_MALFORMED /* answer with the failure, "Protocol error: ...", and close */
};

struct parser;

struct parser *parser_new(void);
void parser_free(struct parser *parser);

/*
 * Reads the next request from `input`, which is never changed and may move between calls.
 *
 * Whatever the result, `used` gets the number of leading bytes that are done with, and the next
 * call's input starts after them. The exception: after PARSE_REQUEST the caller may offer the same
 * bytes again, and gets the same request. The request is good until the next call, or until the
 * input moves.
 */
enum parse_result parser_next(struct parser *parser, struct bytes input,
                              const struct parser_limits *limits, struct request *request,
                              size_t *used, struct failure *failure);

/* Whether a request has begun, even if none of its bytes has had to be kept. */
bool parser_is_midway(const struct parser *parser);
