/* wait: follows one job to its end. */
#include "base/json.h"
#include "input/times.h"
#include "output/family.h"
#include "output/format.h"
#include "output/listing.h"
#include "output/progress.h"
#include "subcommands/subcommand.h"

enum {
    LOOK_EVERY_MS = 250,
    PAGE_JOBS = 1000,
    SEARCH_REST_FACTOR = 20 /* so that searching a wide tree takes little of the server's time */
};

static char *timeout_text;
static gboolean keep_waiting;

static const GOptionEntry wait_options[] = {
    TEXT_OPTION("timeout", &timeout_text, "Give up after this long", "DURATION"),
    FLAG_OPTION("keep-waiting", &keep_waiting, "Go on waiting while a failed child holds the job"),
    {0},
};

static const char *const outcome_names[] = {
    [EXIT_OK] = "done",         [EXIT_DEAD] = "dead",
    [EXIT_EXPIRED] = "expired", [EXIT_CANCELLED] = "cancelled",
    [EXIT_TIMEOUT] = "timeout", [EXIT_HELD] = "held",
    [EXIT_GONE] = "gone"};

struct wait {
    const struct invocation *invocation;
    delayq_bytes queue;
    delayq_bytes id;
    int64_t deadline_ms;
    int64_t next_search_ms;
    bool has_seen_job;
    bool has_told_of_hold;
    bool is_over;
    enum exit_code code;
};

static int64_t now_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

static delayq_bytes text_in(const delayq_reply *job, const char *name)
{
    return delayq_reply_text(delayq_reply_field(job, name));
}

static bool has_value(const delayq_reply *job, const char *name, const char *value)
{
    return g_strcmp0(text_in(job, name).data, value) == 0;
}

/* `text` is the job's result or error, or what holds it. It may be absent. */
static void conclude(struct wait *wait, enum exit_code code, delayq_bytes text)
{
    static const char *const messages[] = {
        [EXIT_DEAD] = "the job is dead",
        [EXIT_EXPIRED] = "the job has expired",
        [EXIT_CANCELLED] = "the job was cancelled",
        [EXIT_TIMEOUT] = "the time is up, and the job has not been seen to end",
        [EXIT_GONE] = "the job is gone, perhaps done; only with --keep does it leave its outcome"};
    g_autofree char *shown = format_text(text, 4096);

    wait->is_over = true;
    wait->code = code;
    progress_end();
    if (wait->invocation->json) {
        json_t *object = json_pack("{ss sn}", "outcome", outcome_names[code], "text");

        if (text.data) {
            json_object_del(object, "text");
            json_put_bytes(object, "text", text);
        }
        json_write_line(object, stdout);
    } else if (messages[code]) {
        complain(code, "%s%s%s", messages[code], text.data ? ": " : "", shown);
    }
}

/* The share that a text such as "40%", "row 3/120" or "3 of 120" tells, or else -1. */
static double share_in(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "(?<![0-9.,/])([0-9]+(?:\\.[0-9]+)?) ?(?:%|(?:/|of) ?([0-9]+)(?![0-9/]))", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(pattern, text, 0, &match))
        return -1;

    g_auto(GStrv) numbers = g_match_info_fetch_all(match);
    double part = g_ascii_strtod(numbers[1], NULL);
    double whole = numbers[2] ? g_ascii_strtod(numbers[2], NULL) : 100;

    return whole > 0 && part <= whole ? part / whole : -1;
}

static void show_job(const delayq_reply *job)
{
    bool shows_children = family_size(job) > 0 && !has_value(job, "state", "leased");
    g_autofree char *detail = shows_children
                                  ? family_counts(job)
                                  : format_text(text_in(job, "progress"), TEXT_CHARACTERS);
    g_autofree char *state = format_field(job, "state", CELL_CHARACTERS);
    g_autofree char *why = format_text(text_in(job, "why"), CELL_CHARACTERS);
    g_autofree char *line =
        g_strconcat(detail, detail[0] ? "; " : "", state, why[0] ? ": " : "", why, NULL);
    int64_t done = delayq_reply_number(delayq_reply_field(job, "children-done"));

    progress_show_bar(shows_children ? (double)done / (double)family_size(job) : share_in(detail),
                      line);
}

/*
 * The advice for the job or a descendant that a failed child holds, or NULL. Only the parent of
 * that child shows it, so the jobs that wait for children are searched, at most 100 levels deep.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static char *find_hold(const struct wait *wait, const delayq_reply *job)
{
    char *advice = NULL;
    uint64_t cursor = 0;

    if (!has_value(job, "why", "children"))
        return family_is_held(job) ? family_advice(job) : NULL;
    do {
        g_autoptr(delayq_reply) children = NULL;

        if (delayq_children(wait->invocation->client, text_in(job, "queue"), text_in(job, "id"),
                            "delayed", PAGE_JOBS, false, &cursor, &children))
            break;
        for (size_t i = 0; !advice && i < delayq_reply_count(children); i++)
            advice = find_hold(wait, delayq_reply_item(children, i));
    } while (!advice && cursor && now_ms() < wait->deadline_ms);
    return advice;
}

static void check_for_hold(struct wait *wait, const delayq_reply *job)
{
    int64_t start_ms = now_ms();

    if (start_ms < wait->next_search_ms && !family_is_held(job))
        return;

    g_autofree char *advice = find_hold(wait, job);

    wait->next_search_ms = now_ms() + SEARCH_REST_FACTOR * (now_ms() - start_ms);
    if (advice && !wait->has_told_of_hold) {
        progress_end();
        complain(EXIT_HELD, "%s", advice);
    }
    wait->has_told_of_hold = advice != NULL;
    if (advice && !keep_waiting)
        conclude(wait, EXIT_HELD, delayq_str(NULL));
}

/* A server of release 1.0 cannot leave out the payload, which is then the price of a look. */
static delayq_status fetch_job(const struct wait *wait, delayq_reply **job)
{
    delayq_client *client = wait->invocation->client;
    delayq_bytes words[] = {delayq_str("JOB"), wait->queue, wait->id, delayq_str("NOPAYLOAD")};
    delayq_status status = delayq_command(client, G_N_ELEMENTS(words), words, job);

    return status == DELAYQ_E_INVALID ? delayq_job(client, wait->queue, wait->id, job) : status;
}

static void look(struct wait *wait)
{
    g_autoptr(delayq_reply) job = NULL;
    delayq_status status = fetch_job(wait, &job);

    if (status == DELAYQ_E_CONNECTION || status == DELAYQ_E_UNKNOWN) {
        progress_show_bar(-1, "waiting for the server");
    } else if (status == DELAYQ_NONE && wait->has_seen_job) {
        conclude(wait, EXIT_GONE, delayq_str(NULL));
    } else if (status) {
        progress_end();
        wait->is_over = true;
        wait->code = status == DELAYQ_NONE
                         ? complain(EXIT_NOTHING, "there is no such job in that queue; one that is "
                                                  "done stays only as long as its --keep")
                         : complain_of(wait->invocation->client, status);
    } else if (has_value(job, "state", "done")) {
        conclude(wait, EXIT_OK, text_in(job, "result"));
    } else if (has_value(job, "state", "dead")) {
        conclude(wait, EXIT_DEAD, text_in(job, "error"));
    } else if (has_value(job, "state", "expired")) {
        conclude(wait, EXIT_EXPIRED, delayq_str(NULL));
    } else {
        wait->has_seen_job = true;
        show_job(job);
        check_for_hold(wait, job);
    }
}

/* Only this learns of a cancel. The server refuses it for a job without KEEP. */
static void await_end(struct wait *wait, int64_t span_ms)
{
    delayq_future *future = delayq_future_new(wait->invocation->client, wait->queue, wait->id);
    delayq_bytes text;
    delayq_status status = delayq_future_get(future, span_ms, &text);

    if (status == DELAYQ_OK || status == DELAYQ_E_DEAD)
        conclude(wait, status == DELAYQ_OK ? EXIT_OK : EXIT_DEAD, text);
    else if (status == DELAYQ_E_EXPIRED || status == DELAYQ_E_CANCELLED)
        conclude(wait, status == DELAYQ_E_EXPIRED ? EXIT_EXPIRED : EXIT_CANCELLED, text);
    else if (status != DELAYQ_NONE)
        g_usleep((gulong)span_ms * 1000);
    delayq_future_free(future);
}

static enum exit_code run_wait(const struct invocation *invocation)
{
    struct wait wait = {.invocation = invocation,
                        .queue = delayq_str(invocation->operands[0]),
                        .id = delayq_str(invocation->operands[1])};
    int64_t timeout_ms = 0;

    if (!times_read_option("--timeout", timeout_text, &timeout_ms))
        return EXIT_USAGE;
    wait.deadline_ms = timeout_ms ? now_ms() + timeout_ms : INT64_MAX;
    for (look(&wait); !wait.is_over;) {
        int64_t left_ms = wait.deadline_ms - now_ms();

        if (left_ms <= 0)
            conclude(&wait, EXIT_TIMEOUT, delayq_str(NULL));
        else
            await_end(&wait, MIN(left_ms, LOOK_EVERY_MS));
        if (!wait.is_over)
            look(&wait);
    }
    return wait.code;
}

const struct subcommand wait_command = {
    .name = "wait",
    .operands = "QUEUE ID",
    .summary = "Wait for a job to end, and exit by its outcome",
    .details =
        "On a terminal, a bar shows its children or its progress. It outlasts a restart of the\n"
        "server. Give the job or its queue --keep, or it leaves no outcome when it is done.\n\n"
        "Outcomes: 0 done, 5 dead, 6 expired, 7 cancelled, 8 --timeout has passed, 9 a failed\n"
        "child on some level holds it, 10 it is gone and left no outcome.",
    .least = 2,
    .most = 2,
    .has_json = true,
    .retry_ms = DELAYQ_ZERO,
    .options = wait_options,
    .run = run_wait};
