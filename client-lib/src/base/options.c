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

delayq_job_options options_of_job(const delayq_job_options *given)
{
    delayq_job_options options;

    options_copy(&options, sizeof options, given);
    options.size = options_are_sound(given, sizeof options) ? sizeof options : 0;
    return options;
}
