/* The patterns and times of a case. tests/cases/README.md explains them. */
#pragma once

#include "runner/answer.h"

#define CASE_START_MS 1798761600000 /* 2027-01-01T00:00:00Z */

/* Whether the word is T, T+5s or the like. */
bool expect_read_time(const char *word, int64_t *ms);

/* `names` maps each $name to the answer that it stands for. */
bool expect_matches(const char *pattern, const struct answer *answer, GHashTable *names,
                    bool resp3);
