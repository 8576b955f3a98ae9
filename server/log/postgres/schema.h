/* The tables, as docs/log-format.md describes them. */
#pragma once

#include "log/postgres/database.h"

enum schema_state {
    SCHEMA_READY,
    SCHEMA_LATER,  /* the database is away */
    SCHEMA_REFUSED /* trying again will not help */
};

/* Checks that the database can serve, and creates what is missing. Its failure says why not. */
enum schema_state schema_prepare(struct database *database, uint64_t store_id);
