/* What libFuzzer calls. Each file here is one target; `scripts/fuzz` runs them. */
#pragma once

#include "base/bytes.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define INPUT ((struct bytes){(const char *)data, size})
