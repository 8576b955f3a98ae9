/* What each group may give, and whose turn it is. */
#pragma once

#include "support/model/state.h"

/* The manual leaves open whether a new rate counts earlier deliveries, so either will do. */
enum certainty {
    MAY,
    MUST
};

bool is_at_rate(const struct model_limits *limits, int rate, enum certainty certainty,
                struct model_time now);
void count_delivery(struct model_limits *limits, int64_t now_ms);

/* The value in force for the group, or 0. */
int limit_for_group(const struct model_queue *queue, int group, enum model_limit limit);

/* The id of the job that the group would give but for its limits, or -1. */
int next_of_group(const struct model_queue *queue, int group, struct model_time now);

/* What holds the group back, or NULL. */
const char *hold_of_group(const struct model_queue *queue, int group, enum certainty certainty,
                          struct model_time now);

/* A group that must be served before this one, or -1. */
int group_ahead_of(const struct model_queue *queue, int group, struct model_time now);

/* Call after each change. Groups that join the line in one call may do so in any order. */
void review_line(struct model_queue *queue, struct model_time now);
