/* The request parser must make the same of its input, whole or in pieces. */
#include "fuzz/fuzz.h"
#include "resp/parser.h"

#include <xxhash.h>

static uint64_t digest(struct bytes input, size_t piece)
{
    const struct parser_limits limits = {16, 64, 256, input.size % 4 == 0};
    struct parser *parser = parser_new();
    uint64_t sum = 0;
    size_t start = 0;
    size_t end = 0;

    for (enum parse_result result = PARSE_MORE;
         result != PARSE_MALFORMED && (result != PARSE_MORE || end < input.size);) {
        struct request request;
        struct failure failure;
        size_t used;

        end = result == PARSE_MORE ? MIN(end + piece, input.size) : end;
        result = parser_next(parser, (struct bytes){input.data + start, end - start}, &limits,
                             &request, &used, &failure);
        start += used;
        g_assert(start <= end);
        for (size_t i = 0; result == PARSE_REQUEST && i < request.count; i++)
            sum = XXH3_64bits_withSeed(request.words[i].data, request.words[i].size, sum + i);
        sum += result == PARSE_REFUSED || result == PARSE_MALFORMED ? result : 0;
    }
    parser_free(parser);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_assert(digest(INPUT, size) == digest(INPUT, 1 + size % 5));
    return 0;
}
