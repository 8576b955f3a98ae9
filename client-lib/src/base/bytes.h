/* Byte strings. */
#pragma once

#include <delayq.h>

#define NO_BYTES delayq_buf(NULL, 0)

/* With a zero after it. Absent if memory is short. */
delayq_bytes bytes_copy(delayq_bytes bytes);
