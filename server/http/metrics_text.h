/* The pieces of Prometheus's text format. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

/* `name="value"`, for any bytes. The caller frees it. */
char *metrics_label(const char *name, struct bytes value);

void metrics_put_family(struct buffer *text, const char *name, const char *help, const char *type);

/* A family of one series: a counter if its name ends in _total, or else a gauge. */
void metrics_put_value(struct buffer *text, const char *name, const char *help, double value);
