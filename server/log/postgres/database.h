/*
 * One thread's connection to the database. It connects when it has to, and gives up on a statement
 * when the database is silent for longer than its patience. Giving up closes the connection and
 * never cancels: a commit that is cancelled while it waits for its replica reports success.
 */
#pragma once

#include "log/postgres_log.h"

#include <libpq-fe.h>

struct database {
    const struct postgres_options *options;
    bool durable;  /* whether its commits wait for the replicas */
    int interrupt; /* a descriptor that ends all waiting once it is readable */
    PGconn *connection;
    GHashTable *prepared;
    bool warned;            /* during the latest statement, so its commit may not be replicated */
    char state[6];          /* the SQLSTATE of its error; empty if the connection failed */
    struct failure failure; /* never holds the password */
};

struct parameter {
    Oid type;
    struct bytes bytes; /* absent for a number */
    uint64_t number;
};

/* PostgreSQL's own numbers for its types, which libpq's headers do not give. */
enum {
    TYPE_BYTEA = 17,
    TYPE_BIGINT = 20,
    TYPE_TEXT = 25
};

#define NUMBER(value) ((struct parameter){TYPE_BIGINT, NO_BYTES, (uint64_t)(value)})
#define TEXT(value) ((struct parameter){TYPE_TEXT, bytes_of(value), 0})
#define BYTES(value) ((struct parameter){TYPE_BYTEA, (value), 0})
#define PARAMETERS(...) ((const struct parameter[]){__VA_ARGS__, {0}})

extern const struct parameter no_parameters[];

#define LOCK_NOT_AVAILABLE "55P03"

/* In SQL: whether commits wait for a replica. */
#define REPLICATES "current_setting('synchronous_standby_names') <> ''"
#define NO_REPLICATION "no synchronous replication (synchronous_standby_names is empty)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* Checks a connection string, and describes it without the password. The caller frees that. */
char *database_describe(const char *conninfo, struct failure *failure);

void database_close(struct database *database);

/* After a failure to connect: whether the server turns us away for good, so waiting won't help. */
bool database_refuses_us(const struct database *database);

/* Runs a static statement, or with NULL for parameters a script. NULL on failure. */
PGresult *database_run(struct database *database, const char *sql,
                       const struct parameter *parameters, int64_t patience_us);

/*
 * The same, and in the same round trip a query that runs once the statement's commit has ended.
 * With a result there is a `*check` too. The caller frees both.
 */
PGresult *database_run_checked(struct database *database, const char *sql,
                               const struct parameter *parameters, const char *check_sql,
                               PGresult **check, int64_t patience_us);

/* A boolean or an integer of any width. 0 for null. */
int64_t result_number(const PGresult *result, int row, int column);
struct bytes result_bytes(const PGresult *result, int row, int column);
