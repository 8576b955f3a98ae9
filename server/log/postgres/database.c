#include "log/postgres/database.h"

#include "base/clock.h"

#include <poll.h>

enum {
    MOST_PARAMETERS = 12
};

/* Over TLS, libpq can leave the end of a reply in OpenSSL's buffer, where poll does not see it. */
#define TLS_POLL_US MILLISECONDS(10)

/* Plans are made while the tables may be empty, and must hold when they are large. */
#define SESSION_SETTINGS                                                                           \
    "SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; "            \
    "SET lock_timeout = '500ms'; SET client_min_messages = warning; SET jit = off; "               \
    "SET enable_seqscan = off; SET enable_bitmapscan = off; "

static const char *value_in(const PQconninfoOption *options, const char *keyword)
{
    while (strcmp(options->keyword, keyword) != 0)
        options++;
    return options->val ? options->val : "";
}

/* After an empty value or a wrong separator, the password is part of a value that gets shown. */
static bool has_stray_password(const PQconninfoOption *options)
{
    for (; options->keyword; options++) {
        if (options->val && !g_str_has_suffix(options->keyword, "password") &&
            g_regex_match_simple("(password|pwd)\\s*=", options->val,
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

/* libpq's own complaints quote the text, and a password that is not escaped ends up anywhere. */
char *database_describe(const char *conninfo, struct failure *failure)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    const char *host = options ? value_in(options, "host") : "";
    const char *port = options ? value_in(options, "port") : "";
    const char *name = options ? value_in(options, "dbname") : "";
    char *description = NULL;

    if (options && has_stray_password(options))
        fail(failure, "postgres has the password inside another value. Part its settings with "
                      "spaces, or in a URL with &, and leave none of them empty");
    else if (options && !strchr(host + (host[0] == '@'), '@') && !strchr(name, '@') &&
             port[strspn(port, "0123456789, ")] == '\0')
        description = g_strconcat("PostgreSQL", name[0] ? ", database " : "", name,
                                  host[0] ? " at " : "", host, port[0] ? " port " : "", port, NULL);
    else
        fail(failure,
             "postgres must be as in \"host=db port=5432 dbname=jobs user=delayq\" or "
             "postgresql://delayq@db/jobs. Check how each keyword is spelt. Put a password that "
             "holds spaces in single quotes; in a URL, percent-encode its @, /, ? and %%");
    PQconninfoFree(options);
    return description;
}

void database_close(struct database *database)
{
    g_clear_pointer(&database->connection, PQfinish);
    g_clear_pointer(&database->prepared, g_hash_table_unref);
}

static void note_error(struct database *database, const char *message, const char *state)
{
    g_auto(GStrv) words = g_regex_split_simple("\\s+", message, G_REGEX_RAW, 0);
    g_autofree char *line = g_strjoinv(" ", words);

    fail(&database->failure, "%s", g_strstrip(line));
    g_strlcpy(database->state, state ? state : "", sizeof database->state);
}

static PGresult *give_up(struct database *database, const char *cause)
{
    note_error(database, cause, NULL);
    database_close(database);
    return NULL;
}

static void on_notice(void *database, const char *message)
{
    ((struct database *)database)->warned = true;
    note_error(database, message, NULL);
}

/* The user's string comes after the defaults, so it overrides them. */
static PGconn *dial(const struct database *database, const char *session_kind)
{
    return PQconnectdbParams(
        CHOICES("connect_timeout", "fallback_application_name", "dbname", "target_session_attrs"),
        CHOICES("2", "delayq", database->options->conninfo, session_kind), true);
}

static PGPing ping(const struct database *database)
{
    return PQpingParams(CHOICES("connect_timeout", "dbname"),
                        CHOICES("2", database->options->conninfo), true);
}

/*
 * libpq tells the SQLSTATE of a failed login only in its message, and only at a second try. The
 * classes that pass are a pooler's trouble, a lack of resources, a database that is closed for now,
 * a shutdown and a system error.
 */
static bool fails_for_good(PGconn *trial)
{
    PQsetErrorVerbosity(trial, PQERRORS_SQLSTATE);
    PQreset(trial);
    return PQstatus(trial) != CONNECTION_OK &&
           !g_regex_match_simple(":  (08|53|55|57|58)[0-9A-Z]{3}$", PQerrorMessage(trial),
                                 G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

bool database_refuses_us(const struct database *database)
{
    PGPing answer = ping(database);

    if (answer != PQPING_OK)
        return answer == PQPING_NO_ATTEMPT;

    PGconn *trial = dial(database, "any");
    bool refused = PQstatus(trial) != CONNECTION_OK && fails_for_good(trial);

    PQfinish(trial);
    return refused && ping(database) == PQPING_OK;
}

/* Waits until a result can be taken. Returns what went wrong, or NULL. */
static const char *await(struct database *database, int64_t patience_us)
{
    PGconn *connection = database->connection;
    int64_t poll_us = PQsslInUse(connection) ? TLS_POLL_US : patience_us;
    int64_t silent_us = 0;

    for (int unsent; (unsent = PQflush(connection)) != 0 || PQisBusy(connection);) {
        struct pollfd watched[] = {{PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN, 0},
                                   {database->interrupt, POLLIN, 0}};

        if (unsent < 0)
            return PQerrorMessage(connection);

        bool is_silent = poll(watched, G_N_ELEMENTS(watched), (int)ceil_ms(poll_us)) == 0;

        silent_us = is_silent ? silent_us + poll_us : 0;
        if (silent_us >= patience_us)
            return "it did not answer in time; is a synchronous standby of it up?";
        if (watched[1].revents)
            return "the server is stopping";
        if (!PQconsumeInput(connection))
            return PQerrorMessage(connection);
    }
    return NULL;
}

/* The last result of what has been sent. The commit comes after it, and can still fail. */
static PGresult *collect(struct database *database, bool sent, int64_t patience_us)
{
    g_autoptr(PGresult) last = NULL;
    const char *trouble = sent ? NULL : PQerrorMessage(database->connection);
    bool failed = false;

    for (PGresult *next; !trouble && !(trouble = await(database, patience_us)) &&
                         (next = PQgetResult(database->connection));) {
        const char *primary = PQresultErrorField(next, PG_DIAG_MESSAGE_PRIMARY);

        PQclear(last);
        last = next;
        if (failed || PQresultStatus(last) != PGRES_FATAL_ERROR)
            continue;
        failed = true;
        note_error(database, primary ? primary : PQresultErrorMessage(last),
                   PQresultErrorField(last, PG_DIAG_SQLSTATE));
    }
    if (trouble && !failed)
        return give_up(database, trouble);

    /* After any other error it may be the wrong server by now, such as one that is read-only. */
    if (failed && (trouble || strcmp(database->state, LOCK_NOT_AVAILABLE) != 0))
        database_close(database);
    return failed ? NULL : g_steal_pointer(&last);
}

static bool connect_anew(struct database *database)
{
    database->connection = dial(database, "read-write");
    if (PQstatus(database->connection) != CONNECTION_OK)
        return give_up(database, PQerrorMessage(database->connection));
    database->prepared = g_hash_table_new(NULL, NULL);
    PQsetNoticeProcessor(database->connection, on_notice, database);
    PQsetnonblocking(database->connection, true);

    g_autoptr(PGresult) result =
        database_run(database,
                     database->durable ? SESSION_SETTINGS "SET synchronous_commit = on"
                                       : SESSION_SETTINGS "SET synchronous_commit = off",
                     NULL, database->options->timeout_us);

    return result != NULL;
}

struct statement {
    char name[32];
    int count;
    Oid types[MOST_PARAMETERS];
    uint64_t numbers[MOST_PARAMETERS];
    const char *values[MOST_PARAMETERS];
    int sizes[MOST_PARAMETERS];
    int binary[MOST_PARAMETERS];
};

/* Fills in the statement, and prepares it if this connection has not yet. */
static bool prepare(struct database *database, struct statement *statement, const char *sql,
                    const struct parameter *parameters, int64_t patience_us)
{
    int count = 0;

    for (const struct parameter *each = parameters; each->type; each++, count++) {
        g_assert(count < MOST_PARAMETERS);
        statement->types[count] = each->type;
        statement->numbers[count] = GUINT64_TO_BE(each->number);
        statement->values[count] =
            each->bytes.data ? each->bytes.data : (const char *)&statement->numbers[count];
        statement->sizes[count] = (int)(each->bytes.data ? each->bytes.size : sizeof(uint64_t));
        statement->binary[count] = true;
    }
    statement->count = count;
    g_snprintf(statement->name, sizeof statement->name, "%p", (const void *)sql);
    if (g_hash_table_contains(database->prepared, sql))
        return true;

    g_autoptr(PGresult) prepared =
        collect(database,
                PQsendPrepare(database->connection, statement->name, sql, count, statement->types),
                patience_us);

    return prepared && g_hash_table_add(database->prepared, (void *)sql);
}

static bool send_statement(struct database *database, const struct statement *statement)
{
    return PQsendQueryPrepared(database->connection, statement->name, statement->count,
                               statement->values, statement->sizes, statement->binary, true);
}

static bool get_ready(struct database *database)
{
    if (!database->connection && !connect_anew(database))
        return false;
    database->warned = false;
    return true;
}

PGresult *database_run(struct database *database, const char *sql,
                       const struct parameter *parameters, int64_t patience_us)
{
    struct statement statement;

    if (!get_ready(database))
        return NULL;
    if (!parameters)
        return collect(database, PQsendQuery(database->connection, sql), patience_us);
    return prepare(database, &statement, sql, parameters, patience_us)
               ? collect(database, send_statement(database, &statement), patience_us)
               : NULL;
}

/* In a pipeline, each sync ends a transaction and gives a result of its own. */
PGresult *database_run_checked(struct database *database, const char *sql,
                               const struct parameter *parameters, const char *check_sql,
                               PGresult **check, int64_t patience_us)
{
    struct statement first;
    struct statement second;

    if (!get_ready(database) || !prepare(database, &first, sql, parameters, patience_us) ||
        !prepare(database, &second, check_sql, no_parameters, patience_us))
        return NULL;

    PGconn *connection = database->connection;
    bool sent = PQenterPipelineMode(connection) && send_statement(database, &first) &&
                PQpipelineSync(connection) && send_statement(database, &second) &&
                PQpipelineSync(connection);
    g_autoptr(PGresult) result = collect(database, sent, patience_us);
    g_autoptr(PGresult) checked =
        database->connection ? collect(database, true, patience_us) : NULL;
    g_autoptr(PGresult) end = checked ? collect(database, true, patience_us) : NULL;

    if (!end || !PQexitPipelineMode(connection)) {
        database_close(database);
        return NULL;
    }
    *check = g_steal_pointer(&checked);
    return g_steal_pointer(&result);
}
