/* What the kernel knows of this process. */
#pragma once

#include <stdint.h>

struct process_usage {
    int64_t id;
    int64_t resident_bytes;
    int64_t user_us;
    int64_t system_us;
};

struct process_usage process_usage(void);
