#include "resp/parser.h"

#include "base/words.h"

#include <glib.h>

enum {
    INLINE_MAX_BYTES = 64 * 1024,
    HEADER_MAX_BYTES = 32,
    USUAL_DIGITS = 9,
    KEPT_WORDS = 256 /* room for more than this is given back after the request */
};

/* Lengths above these are nonsense rather than merely over a limit. */
#define ABSURD_WORDS INT32_MAX
#define ABSURD_BYTES ((int64_t)1 << 32)

struct parser {
    size_t offset;     /* how far into the unfinished request the parser has come */
    size_t words_left; /* of the unfinished request; 0 between requests */
    bool skipping;     /* the unfinished request has been refused */
    size_t skip_bytes; /* of its current word */

    struct bytes *words;
    size_t *offsets; /* of the words, which hold until the request is whole */
    size_t count;
    size_t capacity;
    struct buffer unquoted; /* the words of an inline request */
};

/* One call's arguments. */
struct pass {
    struct parser *parser;
    struct bytes input;
    const struct parser_limits *limits;
    struct failure *failure;
    size_t used;
};

struct parser *parser_new(void)
{
    return g_new0(struct parser, 1);
}

void parser_free(struct parser *parser)
{
    g_free(parser->words);
    g_free(parser->offsets);
    buffer_fini(&parser->unquoted);
    g_free(parser);
}

static void resize(struct parser *parser, size_t capacity)
{
    parser->words = g_renew(struct bytes, parser->words, capacity);
    parser->offsets = g_renew(size_t, parser->offsets, capacity);
    parser->capacity = capacity;
}

static void add_word(struct parser *parser, size_t offset, size_t size)
{
    if (parser->count == parser->capacity)
        resize(parser, MAX(2 * parser->capacity, 8));
    parser->offsets[parser->count] = offset;
    parser->words[parser->count++].size = size;
}

static enum parse_result finish(struct parser *parser, const char *base)
{
    for (size_t i = 0; i < parser->count; i++)
        parser->words[i].data = base + parser->offsets[i];
    return PARSE_REQUEST;
}

/* Gives up the input before the parser's offset. */
static void consume(struct pass *pass)
{
    pass->used += pass->parser->offset;
    pass->input = bytes_after(pass->input, pass->parser->offset);
    pass->parser->offset = 0;
}

static enum parse_result malformed(struct pass *pass, const char *cause)
{
    fail(pass->failure, "Protocol error: %s", cause);
    return PARSE_MALFORMED;
}

/* The failure is set already. `skip_bytes` of the current word are still to come. */
static enum parse_result refuse(struct pass *pass, size_t skip_bytes)
{
    consume(pass);
    pass->parser->skipping = true;
    pass->parser->skip_bytes = skip_bytes;
    return PARSE_REFUSED;
}

static enum parse_result read_any_header(struct bytes input, size_t *at, int64_t *number)
{
    size_t start = *at + 1;

    for (size_t i = start; i + 1 < input.size; i++) {
        if (input.data[i] == '\r') {
            if (input.data[i + 1] != '\n' || input.data[start] == '+' ||
                !bytes_to_integer((struct bytes){input.data + start, i - start}, number))
                return PARSE_MALFORMED;
            *at = i + 2;
            return PARSE_REQUEST;
        }
        if (i - start > HEADER_MAX_BYTES || input.data[i] == '\n')
            return PARSE_MALFORMED;
    }
    return PARSE_MORE;
}

/* Reads the number in "*3\r\n" or "$5\r\n" at `*at`, and on PARSE_REQUEST moves past the line. */
static inline enum parse_result read_header(struct bytes input, size_t *at, int64_t *number)
{
    size_t end = MIN(*at + USUAL_DIGITS + 1, input.size);
    size_t i = *at + 1;
    int64_t value = 0;

    for (; i < end && input.data[i] >= '0' && input.data[i] <= '9'; i++)
        value = 10 * value + (input.data[i] - '0');
    if (i == *at + 1 || i + 2 > input.size || memcmp(input.data + i, "\r\n", 2) != 0)
        return read_any_header(input, at, number);
    *number = value;
    *at = i + 2;
    return PARSE_REQUEST;
}

static enum parse_result read_word_header(struct pass *pass, size_t *at, size_t *size)
{
    int64_t number = 0;

    if (*at == pass->input.size)
        return PARSE_MORE;
    if (pass->input.data[*at] != '$') {
        fail(pass->failure, "Protocol error: expected '$', got '%s'",
             printable((struct bytes){pass->input.data + *at, 1}).text);
        return PARSE_MALFORMED;
    }

    enum parse_result result = read_header(pass->input, at, &number);

    if (result == PARSE_MALFORMED || number < 0 || number > ABSURD_BYTES)
        return malformed(pass, "invalid bulk length");
    *size = (size_t)number;
    return result;
}

/* Returns PARSE_REQUEST once the refused request is behind. */
static enum parse_result skip_request(struct pass *pass)
{
    struct parser *parser = pass->parser;

    for (;;) {
        parser->offset = MIN(parser->skip_bytes, pass->input.size);
        parser->skip_bytes -= parser->offset;
        consume(pass);
        if (parser->skip_bytes > 0)
            return PARSE_MORE;
        if (parser->words_left == 0)
            break;

        size_t size;
        enum parse_result result = read_word_header(pass, &parser->offset, &size);

        if (result != PARSE_REQUEST)
            return result;
        consume(pass);
        parser->skip_bytes = size + 2;
        parser->words_left--;
    }
    parser->skipping = false;
    return PARSE_REQUEST;
}

static enum parse_result refuse_word(struct pass *pass, size_t at, size_t size)
{
    const struct parser_limits *limits = pass->limits;

    if (limits->before_login)
        return malformed(pass, "unauthenticated bulk length");
    if (size > limits->word_bytes)
        fail(pass->failure, "an argument of %zu bytes is larger than max-payload (%zu bytes)", size,
             limits->word_bytes);
    else
        fail(pass->failure, "the request is larger than %zu bytes", limits->request_bytes);
    pass->parser->offset = at;
    pass->parser->words_left--;
    return refuse(pass, size + 2);
}

static enum parse_result read_words(struct pass *pass)
{
    struct parser *parser = pass->parser;

    for (; parser->words_left > 0; parser->words_left--) {
        size_t at = parser->offset;
        size_t size;
        enum parse_result result = read_word_header(pass, &at, &size);

        if (result != PARSE_REQUEST)
            return result;
        if (size > pass->limits->word_bytes || at + size > pass->limits->request_bytes)
            return refuse_word(pass, at, size);
        if (pass->input.size - at < size + 2)
            return PARSE_MORE;
        if (memcmp(pass->input.data + at + size, "\r\n", 2) != 0)
            return malformed(pass, "invalid bulk length");
        add_word(parser, at, size);
        parser->offset = at + size + 2;
    }
    finish(parser, pass->input.data);
    consume(pass);
    return PARSE_REQUEST;
}

static enum parse_result read_array(struct pass *pass)
{
    struct parser *parser = pass->parser;
    int64_t count = 0;
    enum parse_result result = read_header(pass->input, &parser->offset, &count);

    if (result == PARSE_MALFORMED || count > ABSURD_WORDS)
        return malformed(pass, "invalid multibulk length");
    if (result == PARSE_MORE)
        return result;
    parser->words_left = (size_t)MAX(count, 0);
    if (parser->words_left <= pass->limits->words)
        return read_words(pass);
    if (pass->limits->before_login)
        return malformed(pass, "unauthenticated multibulk length");
    fail(pass->failure, "the request has more than %zu arguments", pass->limits->words);
    return refuse(pass, 0);
}

static enum parse_result read_inline(struct pass *pass)
{
    struct parser *parser = pass->parser;
    size_t searchable = MIN(pass->input.size, INLINE_MAX_BYTES);
    const char *end = memchr(pass->input.data + parser->offset, '\n', searchable - parser->offset);

    parser->offset = searchable;
    if (!end)
        return searchable == INLINE_MAX_BYTES ? malformed(pass, "too big inline request")
                                              : PARSE_MORE;

    struct bytes line = {pass->input.data, (size_t)(end - pass->input.data)};
    size_t longest = 0;
    enum word_result found;

    parser->offset = line.size + 1;
    consume(pass);
    for (size_t start = 0; (found = word_read(&line, &parser->unquoted)) == WORD_FOUND;) {
        add_word(parser, start, parser->unquoted.size - start);
        longest = MAX(longest, parser->unquoted.size - start);
        start = parser->unquoted.size;
    }
    if (found == WORD_UNBALANCED)
        return malformed(pass, "unbalanced quotes in request");
    if (longest <= pass->limits->word_bytes)
        return finish(parser, buffer_bytes(&parser->unquoted).data);
    fail(pass->failure, "an argument is larger than max-payload (%zu bytes)",
         pass->limits->word_bytes);
    return PARSE_REFUSED;
}

/* May give a request of no words, for an empty line or list. */
static enum parse_result read_request(struct pass *pass)
{
    struct parser *parser = pass->parser;

    if (parser->skipping) {
        parser->count = 0;
        return skip_request(pass);
    }
    if (parser->words_left > 0)
        return read_words(pass);
    parser->count = 0;
    buffer_clear(&parser->unquoted, KIB);
    if (parser->capacity > KEPT_WORDS)
        resize(parser, KEPT_WORDS);
    if (pass->input.size == 0)
        return PARSE_MORE;
    return pass->input.data[0] == '*' ? read_array(pass) : read_inline(pass);
}

enum parse_result parser_next(struct parser *parser, struct bytes input,
                              const struct parser_limits *limits, struct request *request,
                              size_t *used, struct failure *failure)
{
    struct pass pass = {parser, input, limits, failure, 0};
    enum parse_result result = read_request(&pass);

    /* Ending the call here lets the caller offer a request's own bytes again. */
    if (result == PARSE_REQUEST && parser->count == 0)
        result = PARSE_NOTHING;
    *request = (struct request){parser->count, parser->words};
    *used = pass.used;
    return result;
}

bool parser_is_midway(const struct parser *parser)
{
    return parser->skipping || parser->words_left > 0;
}
