/* Reads a caller's options struct, which may be from an older or a newer delayq.h. */
#pragma once

#include <delayq.h>

/* Copies as much of a caller's options as both sides know, and zeroes the rest. `given` may be
 * NULL. */
void options_copy(void *options, size_t size, const void *given);

/* False if they were not started from their INIT, or set a field beyond the `size` known here. */
bool options_are_sound(const void *given, size_t size);

/* A copy to change and pass on. If the given ones are not sound, neither is it. */
delayq_job_options options_of_job(const delayq_job_options *given);
