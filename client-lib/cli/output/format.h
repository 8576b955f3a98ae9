/* Text for people. Each function that returns text returns it to be freed. */
#pragma once

#include "base/prelude.h"

/* Safe for a terminal, with controls and invalid UTF-8 as \xNN. Cut after `most` characters. */
char *format_text(delayq_bytes bytes, size_t most);

/* As that, but cut in the middle, since a program tells last why it failed. */
char *format_ends(delayq_bytes bytes, size_t most);

/*
 * The name of a queue, a job or a group, so that no two look alike. The empty one is "", and \xNN
 * also stands for a space at either end, and for what would read as "" or as such an escape.
 */
char *format_name(delayq_bytes name);

/* "1h30m", "250ms". With `rough`, only the two largest units. */
char *format_duration(int64_t ms, bool rough);

/* The local time, and how far that is from now. */
char *format_time(int64_t time_ms);
char *format_time_as(int64_t time_ms, bool in_full); /* in full, with weekday and zone */

/* In full, without how far it is from now. */
char *format_date(int64_t time_ms);

/* A field of a job's or a queue's map, by what its name says that it is. "-" for null. */
char *format_field(const delayq_reply *map, const char *name, size_t most);

/* How long the delivery in an entry of a history took. */
char *format_run_length(const delayq_reply *entry);

/* Whether a job's error is past: the server keeps it even if an attempt has succeeded since. */
bool job_has_recovered(const delayq_reply *job);
