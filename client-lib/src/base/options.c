#include "base/options.h"

#include "base/minmax.h"

void options_copy(void *options, size_t size, const void *given)
{
    memset(options, 0, size);
    if (given)
        memcpy(options, given, LEAST(size, *(const size_t *)given));
}

bool options_are_sound(const void *given, size_t size)
{
    const size_t most_bytes = 4096;
    size_t given_size = given ? *(const size_t *)given : size;

    while (given_size > size && given_size <= most_bytes &&
           ((const char *)given)[given_size - 1] == 0)
        given_size--;
    return given_size > sizeof(size_t) && given_size <= size;
}
