#include "base/bytes.h"

#include <stdlib.h>

delayq_bytes bytes_copy(delayq_bytes bytes)
{
    char *copy = malloc(bytes.size + 1);

    if (!copy)
        return NO_BYTES;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return delayq_buf(copy, bytes.size);
}
