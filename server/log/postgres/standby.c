#include "log/postgres/standby.h"

#include "base/clock.h"
#include "log/postgres/trouble.h"

#include <inttypes.h>

/* NOTIFY would spare the polling, but makes each of the leader's commits three times as dear. */
#define POLL_US MILLISECONDS(100)

enum {
    PAGES_AHEAD = 2
};

/* One statement, so that the row and the batches are of one moment. It stops after 8 MB. */
static const char fetch_page[] =
    "SELECT store_id, epoch, leader,"
    " (extract(epoch FROM expires - clock_timestamp()) * 1000000)::bigint, uptime_us,"
    " (extract(epoch FROM clock_timestamp() - heartbeat) * 1000000)::bigint,"
    " first_batch, last_batch, last_hash, " REPLICATES ", " STORED_VERSION ","
    " number, previous_hash, hash, body"
    " FROM delayq_shards s LEFT JOIN LATERAL ("
    "  SELECT *, sum(length(body)) OVER (ORDER BY number) - length(body) AS bytes_before"
    "  FROM delayq_batches WHERE shard = $1 AND number >= greatest($2, s.first_batch)"
    "  ORDER BY number LIMIT 2000) b ON bytes_before < 8000000"
    " WHERE s.shard = $1 ORDER BY number";

/* What the old leader committed meanwhile is fetched by a later statement, which sees it. */
static const char claim_shard[] =
    "UPDATE delayq_shards SET epoch = epoch + 1, leader = $3, host = $4, port = $5,"
    " expires = clock_timestamp() + $6 * interval '1 microsecond'"
    " WHERE shard = $1 AND epoch = $2 AND (expires <= clock_timestamp() OR uptime_us = $7)"
    " AND ($8 = 0 OR " REPLICATES ") RETURNING true";

static uint64_t field(const PGresult *page, enum page_column column)
{
    return (uint64_t)result_number(page, 0, (int)column);
}

static int batches_in(const PGresult *page)
{
    return PQgetisnull(page, 0, PAGE_NUMBER) ? 0 : PQntuples(page);
}

/* Why the page does not go on from what has been fetched, or NULL. */
static const char *break_before(const struct log_thread *thread, const PGresult *page)
{
    uint64_t hash = field(page, batches_in(page) ? PAGE_PREVIOUS_HASH : PAGE_LAST_HASH);

    if (thread->last_batch == 0)
        return NULL;
    if (field(page, PAGE_FIRST_BATCH) > thread->last_batch + 1)
        return "the leader has trimmed batches that this node has not read";
    if (hash == thread->last_hash || (field(page, PAGE_LAST_BATCH) > thread->last_batch &&
                                      field(page, PAGE_NUMBER) != thread->last_batch + 1))
        return NULL; /* a batch that is missing is damage */
    return "the database has lost or replaced batches that it had, as after a restore or a "
           "failover to a replica that was behind";
}

/* Moves the log thread past the page's batches. False at one that is missing or damaged. */
static bool check_batches(struct log_thread *thread, const PGresult *page)
{
    if (thread->last_batch == 0) {
        thread->last_batch = field(page, PAGE_FIRST_BATCH) - 1;
        thread->last_hash = field(page, batches_in(page) ? PAGE_PREVIOUS_HASH : PAGE_LAST_HASH);
    }
    for (int row = 0; row < batches_in(page); row++) {
        uint64_t hash = batch_hash(thread->last_hash, result_bytes(page, row, PAGE_BODY));

        if ((uint64_t)result_number(page, row, PAGE_NUMBER) != thread->last_batch + 1 ||
            (uint64_t)result_number(page, row, PAGE_HASH) != hash)
            return false;
        thread->last_batch++;
        thread->last_hash = hash;
    }
    return batches_in(page) > 0 || thread->last_batch == field(page, PAGE_LAST_BATCH);
}

static void watch_leader(struct log_thread *thread, const PGresult *page, int64_t now_us)
{
    int64_t uptime_us = (int64_t)field(page, PAGE_UPTIME_US);
    int64_t timeout_us = (int64_t)(field(page, PAGE_EXPIRES_IN_US) + field(page, PAGE_SILENCE_US));
    bool same_leader = field(page, PAGE_LEADER) == thread->seen_leader;

    if (same_leader && uptime_us == thread->seen_uptime_us)
        return;
    thread->saw_work |= same_leader && thread->seen_leader != thread->token;
    thread->seen_leader = field(page, PAGE_LEADER);
    thread->seen_uptime_us = uptime_us;
    thread->seen_expiry_us = now_us + MAX(timeout_us, 0) + thread->shared->options.timeout_us;
}

/* Called with the lock. Takes over the page if it has batches. */
static void hand_over(struct log_thread *thread, PGresult **rows, int64_t current_at_us)
{
    struct shared_state *shared = thread->shared;
    struct cluster_status *cluster = &shared->cluster;
    const PGresult *page = *rows;
    uint64_t fetched = thread->last_batch + 1 - field(page, PAGE_FIRST_BATCH);

    for (int row = 0; row < batches_in(page); row++)
        batch_sizes_add(&shared->sizes, (uint64_t)result_number(page, row, PAGE_NUMBER),
                        result_bytes(page, row, PAGE_BODY).size);
    batch_sizes_trim(&shared->sizes, field(page, PAGE_FIRST_BATCH));
    shared->unread_bytes = shared->sizes.total_bytes / MAX(fetched, 1) *
                           (field(page, PAGE_LAST_BATCH) - thread->last_batch);
    if (cluster->epoch != field(page, PAGE_EPOCH))
        shared_note_new_leader(shared);
    log_thread_note_version(thread, (unsigned)field(page, PAGE_VERSION));
    cluster->epoch = field(page, PAGE_EPOCH);
    cluster->newest_batch = field(page, PAGE_LAST_BATCH);
    cluster->clock_source = field(page, PAGE_STORE_ID);
    cluster->warm |= thread->saw_work && current_at_us && shared->pages.length == 0;
    if (batches_in(page) > 0)
        g_queue_push_tail(&shared->pages,
                          g_memdup2(&(struct page){g_steal_pointer(rows), 0, current_at_us},
                                    sizeof(struct page)));
    else if (shared->pages.length == 0)
        cluster->current_at_us = current_at_us;
}

static bool claim(struct log_thread *thread, uint64_t epoch, bool is_overdue)
{
    const struct postgres_options *options = &thread->shared->options;

    thread->token = leader_token(random_next(&thread->random));

    g_autoptr(PGresult) claimed = ask_or_note_trouble(
        thread, claim_shard,
        PARAMETERS(NUMBER(options->shard), NUMBER(epoch), NUMBER(thread->token),
                   TEXT(options->host), NUMBER(options->port), NUMBER(options->timeout_us),
                   NUMBER(is_overdue ? thread->seen_uptime_us : -1), NUMBER(options->require_sync)),
        options->timeout_us);

    return claimed && PQntuples(claimed) > 0;
}

/* Both delays make the shard's clock lag behind, so no job is early by it. */
static void win(struct log_thread *thread, const PGresult *page, int64_t now_us)
{
    thread->has_won = thread->in_doubt = true;
    thread->epoch = field(page, PAGE_EPOCH);
    thread->clock_offset_us = (int64_t)field(page, PAGE_UPTIME_US) +
                              MAX((int64_t)field(page, PAGE_SILENCE_US), 0) - now_us;
}

static void stop(struct log_thread *thread, const struct failure *cause)
{
    shared_lock(thread->shared);
    shared_fail(thread->shared, cause->text);
    shared_unlock(thread->shared);
}

static void stop_as_damaged(struct log_thread *thread)
{
    struct failure damage;

    fail(&damage, "batch %" PRIu64 " of shard %d is missing or damaged; restore the database",
         thread->last_batch + 1, thread->shared->options.shard);
    stop(thread, &damage);
}

static void rest(struct shared_state *shared)
{
    shared_lock(shared);
    for (int64_t until_us = shared_now_us(shared) + POLL_US;
         !shared->resigning && shared_now_us(shared) < until_us;)
        shared_wait(shared, &shared->for_log_thread, until_us - shared_now_us(shared));
    shared_unlock(shared);
}

/* Only a node that has all of the log makes a claim, so a warm standby goes before a cold one. */
static void take_in(struct log_thread *thread, PGresult **rows, int64_t asked_at_us)
{
    struct shared_state *shared = thread->shared;
    const PGresult *page = *rows;
    int64_t now_us = shared_now_us(shared);
    bool is_all = thread->last_batch == field(page, PAGE_LAST_BATCH);
    bool has_expired = (int64_t)field(page, PAGE_EXPIRES_IN_US) <= 0;
    bool is_safe = field(page, PAGE_REPLICATES) || !shared->options.require_sync;
    uint64_t epoch = field(page, PAGE_EPOCH);

    watch_leader(thread, page, now_us);
    if (is_all && thread->token && field(page, PAGE_LEADER) == thread->token)
        win(thread, page, now_us);
    shared_lock(shared);
    hand_over(thread, rows, is_all ? asked_at_us : 0);
    shared_unlock(shared);
    shared_announce(shared);
    if (!is_all || thread->has_won)
        return;

    bool is_overdue = now_us > thread->seen_expiry_us;

    if (!has_expired && !is_overdue) {
        shared_lock(shared);
        trouble_note_end(thread);
        shared_unlock(shared);
    } else if (!is_safe) {
        fail(&thread->database.failure, "it has " NO_REPLICATION ", so no node may take over");
        trouble_note(thread);
    } else if (claim(thread, epoch, is_overdue)) {
        return;
    }
    rest(shared);
}

static bool loop_wants_more(struct shared_state *shared)
{
    shared_lock(shared);

    bool wants = !shared->must_reset && shared->pages.length < PAGES_AHEAD;

    if (!wants && !shared->resigning)
        shared_wait(shared, &shared->for_log_thread, POLL_US);
    shared_unlock(shared);
    return wants;
}

void standby_step(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;

    if (!loop_wants_more(shared))
        return;

    int64_t asked_at_us = shared_now_us(shared);
    g_autoptr(PGresult) page = ask_or_note_trouble(
        thread, fetch_page,
        PARAMETERS(NUMBER(shared->options.shard), NUMBER(thread->last_batch + 1)),
        shared->options.timeout_us);

    if (!page)
        return;
    if (PQntuples(page) == 0) {
        fail(&thread->database.failure, "the shard's row in delayq_shards is gone");
        trouble_note(thread);
    } else if (!version_is_known((int64_t)field(page, PAGE_VERSION), &thread->database.failure)) {
        stop(thread, &thread->database.failure);
    } else if (break_before(thread, page)) {
        log_thread_start_over(thread, break_before(thread, page));
    } else if (check_batches(thread, page)) {
        take_in(thread, &page, asked_at_us);
    } else {
        stop_as_damaged(thread);
    }
}
