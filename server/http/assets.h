/* The files in web/, which scripts/embed turns into this table. */
#pragma once

#include <stddef.h>

struct asset {
    const char *name;
    const unsigned char *data;
    size_t size;
};

/* Ends with an entry that has no name. */
extern const struct asset assets[];
