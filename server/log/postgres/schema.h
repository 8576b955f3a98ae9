/* The tables, as docs/log-format.md describes them. */
#pragma once

#include "log/postgres/database.h"
#include "log/postgres/version.h"

/* Keeps nodes that start together, and upgrades, from colliding. */
#define LOCK_SCHEMA "SELECT pg_advisory_xact_lock(hashtext('delayq'));"

/* A function outlives dropped tables, and only its owner could replace it. */
#define UNLESS_IT_EXISTS(create)                                                                   \
    "DO $$ BEGIN " create                                                                          \
    "; EXCEPTION WHEN duplicate_function OR duplicate_object THEN NULL; END $$;"

/*
 * Refuses the claim of a node that is older than the tables: one of version 1 checks them only as
 * it starts. Appends do not set `leader`, so they never run it.
 */
/* clang-format off */
#define ADD_CLAIM_TRIGGER                                                                          \
    UNLESS_IT_EXISTS(                                                                              \
        "CREATE FUNCTION delayq_check_claim() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN"    \
        " IF NEW.leader <> 0 AND " LEADER_VERSION("NEW.leader") " < " STORED_VERSION " THEN"       \
        "  RAISE 'its tables have version %, and this delayq knows %; use a newer delayq', "       \
           STORED_VERSION ", " LEADER_VERSION("NEW.leader") ";"                                    \
        " END IF; RETURN NULL; END $body$")                                                        \
    UNLESS_IT_EXISTS(                                                                              \
        "CREATE TRIGGER delayq_check_claim AFTER UPDATE OF leader ON delayq_shards"                \
        " FOR EACH ROW EXECUTE FUNCTION delayq_check_claim()")
/* clang-format on */

enum schema_state {
    SCHEMA_READY,
    SCHEMA_LATER,  /* the database is away */
    SCHEMA_REFUSED /* trying again will not help */
};

/* Checks that the database can serve, and creates what is missing. Its failure says why not. */
enum schema_state schema_prepare(struct database *database, uint64_t store_id);

/* Creates nothing. False if there are no tables, or the database is not fit for this node. */
bool schema_read_version(struct database *database, int *version);
