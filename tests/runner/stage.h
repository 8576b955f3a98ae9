/* One case being played: its server, its connections and the values that it has named. */
#pragma once

#include "base/failure.h"

struct stage;

/* `postgres` is a connection string, or NULL for a log in files. */
struct stage *stage_new(bool resp3, const char *postgres, const char *payload_memory);
void stage_free(struct stage *stage);

/* Kills the server, if it runs, and starts it that much later. */
bool stage_restart(struct stage *stage, long long downtime_ms, struct failure *failure);

bool stage_play(struct stage *stage, const char *text, struct failure *failure);
