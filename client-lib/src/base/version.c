/* The version of the library that is loaded. */
#include <delayq.h>

const char *delayq_version(void)
{
    return DELAYQ_VERSION;
}
