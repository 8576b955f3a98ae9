/* Text for people. Each function that returns text returns it to be freed. */
#pragma once

#include "cli.h"

/* Safe for a terminal, with controls and invalid UTF-8 as \xNN. Cut after `most` characters. */
char *human_text(delayq_bytes bytes, size_t most);

/* "1h30m", "250ms". With `rough`, only the two largest units. */
char *human_duration(int64_t ms, bool rough);

/* The local time, and how far that is from now. */
char *human_time(int64_t time_ms);
char *human_time_as(int64_t time_ms, bool in_full); /* in full, with weekday and zone */

/* A field of a job's or a queue's map, by what its name says that it is. "-" for null. */
char *human_field(const delayq_reply *map, const char *name, size_t most);

/* Prints the cells, which run row by row, in aligned columns. */
void human_print_table(const GPtrArray *cells, size_t columns);

/* Rewrites one line on standard error a few times a second, if that is a terminal. */
void human_show_progress(const char *verb, int64_t jobs);
void human_end_progress(void);
