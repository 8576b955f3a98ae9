/*
 * Names as they are typed. They are taken letter for letter, so one that was copied from a table
 * with its escapes names something else.
 */
#pragma once

#include "base/errors.h"

/* Warns if the name, which may be NULL, looks as if a table had shown it. */
void names_warn_if_escaped(const char *name);

/* Complains of such a name unless its queue or group exists. `group` may be NULL. */
enum exit_code names_check(delayq_client *client, const char *queue, const char *group);

/* These take a queue's or a group's map. */
bool map_has_jobs(const delayq_reply *map);
bool map_has_own_settings(const delayq_reply *map); /* a pause, or a group's own limits */
