/*
 * Every setting, described once. `make docs` writes conf/delayq.conf, the tables of
 * docs/configuration.md and the man page from what --help prints of this table.
 */
#pragma once

#include "config/values.h"

extern const struct setting settings_table[];
extern const size_t settings_table_size;
