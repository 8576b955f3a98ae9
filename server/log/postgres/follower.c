/* A standby's work: it fetches new batches, and claims the shard when its leader's lease ends. */
#include "log/postgres/keeper.h"

#include "base/clock.h"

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
    " first_batch, last_batch, last_hash, " REPLICATES ", number, previous_hash, hash, body"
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
static const char *break_before(const struct keeper *keeper, const PGresult *page)
{
    uint64_t hash = field(page, batches_in(page) ? PAGE_PREVIOUS_HASH : PAGE_LAST_HASH);

    if (keeper->last_batch == 0)
        return NULL;
    if (field(page, PAGE_FIRST_BATCH) > keeper->last_batch + 1)
        return "the leader has trimmed batches that this node has not read";
    if (hash == keeper->last_hash || (field(page, PAGE_LAST_BATCH) > keeper->last_batch &&
                                      field(page, PAGE_NUMBER) != keeper->last_batch + 1))
        return NULL; /* a batch that is missing is damage */
    return "the database has lost or replaced batches that it had, as after a restore or a "
           "failover to a replica that was behind";
}

/* Moves the keeper past the page's batches. False at one that is missing or damaged. */
static bool check_batches(struct keeper *keeper, const PGresult *page)
{
    if (keeper->last_batch == 0) {
        keeper->last_batch = field(page, PAGE_FIRST_BATCH) - 1;
        keeper->last_hash = field(page, batches_in(page) ? PAGE_PREVIOUS_HASH : PAGE_LAST_HASH);
    }
    for (int row = 0; row < batches_in(page); row++) {
        uint64_t hash = batch_hash(keeper->last_hash, result_bytes(page, row, PAGE_BODY));

        if ((uint64_t)result_number(page, row, PAGE_NUMBER) != keeper->last_batch + 1 ||
            (uint64_t)result_number(page, row, PAGE_HASH) != hash)
            return false;
        keeper->last_batch++;
        keeper->last_hash = hash;
    }
    return batches_in(page) > 0 || keeper->last_batch == field(page, PAGE_LAST_BATCH);
}

static void watch_leader(struct keeper *keeper, const PGresult *page, int64_t now_us)
{
    int64_t uptime_us = (int64_t)field(page, PAGE_UPTIME_US);
    int64_t lease_us = (int64_t)(field(page, PAGE_LEASE_LEFT_US) + field(page, PAGE_SILENCE_US));
    bool same_leader = field(page, PAGE_LEADER) == keeper->seen_leader;

    if (same_leader && uptime_us == keeper->seen_uptime_us)
        return;
    keeper->saw_work |= same_leader && keeper->seen_leader != keeper->token;
    keeper->seen_leader = field(page, PAGE_LEADER);
    keeper->seen_uptime_us = uptime_us;
    keeper->seen_expiry_us = now_us + MAX(lease_us, 0) + keeper->desk->options.timeout_us;
}

/* Called with the lock. Takes over the page if it has batches. */
static void hand_over(struct keeper *keeper, PGresult **rows, int64_t current_at_us)
{
    struct desk *desk = keeper->desk;
    struct cluster_status *cluster = &desk->cluster;
    const PGresult *page = *rows;
    uint64_t fetched = keeper->last_batch + 1 - field(page, PAGE_FIRST_BATCH);

    for (int row = 0; row < batches_in(page); row++)
        ledger_add(&desk->ledger, (uint64_t)result_number(page, row, PAGE_NUMBER),
                   result_bytes(page, row, PAGE_BODY).size);
    ledger_trim(&desk->ledger, field(page, PAGE_FIRST_BATCH));
    desk->unread_bytes = desk->ledger.total_bytes / MAX(fetched, 1) *
                         (field(page, PAGE_LAST_BATCH) - keeper->last_batch);
    if (cluster->epoch != field(page, PAGE_EPOCH))
        desk_note_new_leader(desk);
    cluster->epoch = field(page, PAGE_EPOCH);
    cluster->newest_batch = field(page, PAGE_LAST_BATCH);
    cluster->clock_source = field(page, PAGE_STORE_ID);
    cluster->warm |= keeper->saw_work && current_at_us && desk->pages.length == 0;
    if (batches_in(page) > 0)
        g_queue_push_tail(&desk->pages,
                          g_memdup2(&(struct page){g_steal_pointer(rows), 0, current_at_us},
                                    sizeof(struct page)));
    else if (desk->pages.length == 0)
        cluster->current_at_us = current_at_us;
}

static bool claim(struct keeper *keeper, uint64_t epoch, bool is_overdue)
{
    const struct postgres_options *options = &keeper->desk->options;

    keeper->token = random_next(&keeper->random) | 1;

    g_autoptr(PGresult) claimed = keeper_ask(
        keeper, claim_shard,
        PARAMETERS(NUMBER(options->shard), NUMBER(epoch), NUMBER(keeper->token),
                   TEXT(options->host), NUMBER(options->port), NUMBER(options->timeout_us),
                   NUMBER(is_overdue ? keeper->seen_uptime_us : -1), NUMBER(options->require_sync)),
        options->timeout_us);

    return claimed && PQntuples(claimed) > 0;
}

/* Both delays make the shard's clock lag behind, so no job is early by it. */
static void win(struct keeper *keeper, const PGresult *page, int64_t now_us)
{
    keeper->has_won = keeper->in_doubt = true;
    keeper->epoch = field(page, PAGE_EPOCH);
    keeper->clock_offset_us = (int64_t)field(page, PAGE_UPTIME_US) +
                              MAX((int64_t)field(page, PAGE_SILENCE_US), 0) - now_us;
}

static void stop_as_damaged(struct keeper *keeper)
{
    struct failure damage;

    fail(&damage, "batch %" PRIu64 " of shard %d is missing or damaged; restore the database",
         keeper->last_batch + 1, keeper->desk->options.shard);
    desk_lock(keeper->desk);
    desk_fail(keeper->desk, damage.text);
    desk_unlock(keeper->desk);
}

static void rest(struct desk *desk)
{
    desk_lock(desk);
    for (int64_t until_us = desk_now_us(desk) + POLL_US;
         !desk->resigning && desk_now_us(desk) < until_us;)
        desk_wait(desk, &desk->for_keeper, until_us - desk_now_us(desk));
    desk_unlock(desk);
}

/* Only a node that has all of the log makes a claim, so a warm standby goes before a cold one. */
static void take_in(struct keeper *keeper, PGresult **rows, int64_t asked_at_us)
{
    struct desk *desk = keeper->desk;
    const PGresult *page = *rows;
    int64_t now_us = desk_now_us(desk);
    bool is_all = keeper->last_batch == field(page, PAGE_LAST_BATCH);
    bool has_expired = (int64_t)field(page, PAGE_LEASE_LEFT_US) <= 0;
    bool is_safe = field(page, PAGE_REPLICATES) || !desk->options.require_sync;
    uint64_t epoch = field(page, PAGE_EPOCH);

    watch_leader(keeper, page, now_us);
    if (is_all && keeper->token && field(page, PAGE_LEADER) == keeper->token)
        win(keeper, page, now_us);
    desk_lock(desk);
    hand_over(keeper, rows, is_all ? asked_at_us : 0);
    desk_unlock(desk);
    desk_announce(desk);
    if (!is_all || keeper->has_won)
        return;

    bool is_overdue = now_us > keeper->seen_expiry_us;

    if (!has_expired && !is_overdue) {
        desk_lock(desk);
        keeper_note_success(keeper);
        desk_unlock(desk);
    } else if (!is_safe) {
        fail(&keeper->database.failure, "it has " NO_REPLICATION ", so no node may take over");
        keeper_note_trouble(keeper);
    } else if (claim(keeper, epoch, is_overdue)) {
        return;
    }
    rest(desk);
}

static bool loop_wants_more(struct desk *desk)
{
    desk_lock(desk);

    bool wants = !desk->must_reset && desk->pages.length < PAGES_AHEAD;

    if (!wants && !desk->resigning)
        desk_wait(desk, &desk->for_keeper, POLL_US);
    desk_unlock(desk);
    return wants;
}

void follower_step(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;

    if (!loop_wants_more(desk))
        return;

    int64_t asked_at_us = desk_now_us(desk);
    g_autoptr(PGresult) page = keeper_ask(
        keeper, fetch_page, PARAMETERS(NUMBER(desk->options.shard), NUMBER(keeper->last_batch + 1)),
        desk->options.timeout_us);

    if (!page)
        return;
    if (PQntuples(page) == 0) {
        fail(&keeper->database.failure, "the shard's row in delayq_shards is gone");
        keeper_note_trouble(keeper);
    } else if (break_before(keeper, page)) {
        keeper_start_over(keeper, break_before(keeper, page));
    } else if (check_batches(keeper, page)) {
        take_in(keeper, &page, asked_at_us);
    } else {
        stop_as_damaged(keeper);
    }
}
