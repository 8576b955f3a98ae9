/* An executor's life, its taker and its workers. */
#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/minmax.h"
#include "base/options.h"
#include "executor/responder.h"
#include "executor/state.h"
#include "protocol/commands.h"

#include <signal.h>
#include <stdlib.h>

enum {
    LEASE_MS = 30000,
    MOST_THREADS = 10000,

    /* Jobs are taken ahead by as many as ended in one such span, and wait no longer than this. */
    PACE_SPAN_MS = 4,
    MOST_PREFETCHED = 512,
    LONGEST_WAIT_MS = 100
};

static void attend_at(delayq_executor *executor, delayq_run *run, int64_t time_ms)
{
    run->attend_at_ms = time_ms;
    if (time_ms < executor->responder_wakes_at_ms)
        pthread_cond_signal(&executor->has_answer);
}

static void update_pace(delayq_executor *executor)
{
    int64_t age_ms = clock_ms() - executor->pace_since_ms;

    if (age_ms < PACE_SPAN_MS)
        return;
    executor->earlier_runs = age_ms < 2 * PACE_SPAN_MS ? executor->recent_runs : 0;
    executor->recent_runs = 0;
    executor->pace_since_ms += age_ms;
}

/* Only threads that get through several jobs in a span count as quick. */
static size_t room_for_jobs(delayq_executor *executor)
{
    size_t threads = executor->options.threads;
    size_t held = executor->waiting.count + executor->running.count;

    update_pace(executor);

    size_t pace = GREATEST(executor->recent_runs, executor->earlier_runs);
    size_t ahead =
        executor->options.no_prefetch || pace < 2 * threads ? 0 : LEAST(pace, MOST_PREFETCHED);

    if (executor->finished.count > threads + 4 * MOST_PREFETCHED)
        return 0;
    return threads + ahead > held ? threads + ahead - held : 0;
}

static void accept_jobs(delayq_executor *executor, redisReply *deliveries)
{
    int64_t limit_ms = LEAST(clock_ms() + LONGEST_WAIT_MS, executor_next_extension_ms(executor));

    for (size_t i = 0; i < deliveries->elements; i++) {
        delayq_run *run = calloc(1, sizeof *run);

        /* The rest come again when their leases end. */
        if (!run)
            return;
        run->executor = executor;
        run->delivery = (delayq_delivery *)reply_detach(deliveries, i);
        runs_add(&executor->waiting, run);
        attend_at(executor, run, limit_ms);
        if (executor->stopping)
            executor_hand_back(executor, run);
        else
            pthread_cond_signal(&executor->has_job);
    }
}

/* Gives the responder a connection to the node that the taker is connected to, if it has none. */
static delayq_status connect_responder(void *argument)
{
    delayq_executor *executor = argument;
    delayq_client *taker = executor->taker_client;
    delayq_client *responder = executor->responder_client;

    if (client_is_at(responder, &taker->connection->address))
        return DELAYQ_OK;
    pthread_mutex_lock(&executor->responder_client_lock);

    delayq_status status =
        client_connect_to(responder, &executor->take, &taker->connection->address);

    if (status)
        fail(&taker->error, status, "no jobs are taken until they can be answered: %s",
             responder->error.text);
    pthread_mutex_unlock(&executor->responder_client_lock);
    return status;
}

/* If the node is short of connections, the taker's may be the one that answers are waiting for. */
static delayq_status permit_take(void *argument)
{
    delayq_executor *executor = argument;
    delayq_status status = connect_responder(executor);

    if (status)
        client_disconnect(executor->taker_client);
    return status;
}

/* On the taker's own connection. If that fails too, they come again when their leases end. */
static void refuse_jobs(delayq_client *taker, const delayq_reply *deliveries)
{
    struct error cause = taker->error;
    delayq_status status = DELAYQ_OK;

    taker->permit = NULL;
    for (size_t i = 0; status >= DELAYQ_OK && i < delayq_reply_count(deliveries); i++) {
        const delayq_delivery *delivery = (const delayq_delivery *)delayq_reply_item(deliveries, i);

        status = client_call(taker, command_hand_back(delivery, true), NULL);
        if (status == DELAYQ_E_INVALID)
            status = client_call(taker, command_hand_back(delivery, false), NULL);
    }
    taker->permit = permit_take;
    taker->error = cause;
}

/* A job that comes after a quiet time must find a free thread, so only a quick take asks for more.
 */
static delayq_status take(delayq_executor *executor, size_t count, size_t free_threads,
                          delayq_reply **deliveries)
{
    struct request request = request_copy(&executor->take);

    request_add_number(&request, "COUNT", (int64_t)count, "");
    request_add_timeout(&request, count > free_threads
                                      ? PACE_SPAN_MS
                                      : executor->taker_client->endpoint->longest_wait_ms);

    delayq_status status = client_call(executor->taker_client, request, deliveries);

    /* The responder's connection may have gone during the wait. */
    if (*deliveries && (status = connect_responder(executor))) {
        refuse_jobs(executor->taker_client, *deliveries);
        delayq_reply_free(*deliveries);
        *deliveries = NULL;
    }
    return status;
}

static void *run_taker(void *argument)
{
    delayq_executor *executor = argument;
    unsigned failures = 0;

    executor->taker_client->permit = permit_take;
    executor->taker_client->permit_context = executor;
    pthread_mutex_lock(&executor->lock);
    while (!executor->stopping) {
        size_t count = room_for_jobs(executor);
        size_t held =
            LEAST(executor->waiting.count + executor->running.count, executor->options.threads);
        delayq_reply *deliveries;

        if (count == 0) {
            pthread_cond_wait(&executor->has_room, &executor->lock);
            continue;
        }
        pthread_mutex_unlock(&executor->lock);

        delayq_status status = take(executor, LEAST(count, TAKE_MAX_JOBS),
                                    executor->options.threads - held, &deliveries);

        executor_note_outcome(executor, &failures, status, &executor->taker_client->error);
        pthread_mutex_lock(&executor->lock);
        if (deliveries)
            accept_jobs(executor, (redisReply *)deliveries);
        delayq_reply_free(deliveries);
        for (int64_t until_ms = clock_ms() + backoff_ms(failures);
             failures > 0 && !executor->stopping &&
             wait_until(&executor->has_changed, &executor->lock, until_ms);)
            continue;
    }
    executor->taking = false;
    pthread_cond_signal(&executor->has_answer);
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}

static void work_on(delayq_executor *executor, delayq_run *run)
{
    runs_remove(&executor->waiting, run);
    runs_add(&executor->running, run);
    attend_at(executor, run, executor_next_extension_ms(executor));
    pthread_mutex_unlock(&executor->lock);

    bool failed = executor->handler(run, executor->context) != 0;
    enum outcome outcome = failed             ? OUTCOME_FAILED
                           : run->child_count ? run_commit_children(run)
                                              : OUTCOME_DONE;

    pthread_mutex_lock(&executor->lock);
    run->outcome = failed && executor->abandoning ? OUTCOME_HANDED_BACK : outcome;
    runs_remove(&executor->running, run);
    runs_add(&executor->finished, run);
    update_pace(executor);
    executor->recent_runs++;
    pthread_cond_signal(&executor->has_answer);
    pthread_cond_signal(&executor->has_room);
}

static void *run_worker(void *argument)
{
    delayq_executor *executor = argument;

    pthread_mutex_lock(&executor->lock);
    while (!executor->stopping) {
        if (executor->waiting.count > 0)
            work_on(executor, TAILQ_FIRST(&executor->waiting.list));
        else
            pthread_cond_wait(&executor->has_job, &executor->lock);
    }
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}

static bool start_thread(delayq_executor *executor, void *(*run)(void *))
{
    bool started =
        pthread_create(&executor->threads[executor->thread_count], NULL, run, executor) == 0;

    executor->thread_count += started;
    return started;
}

/* The taker comes last, so that no job is taken by an executor that fails to start. */
static bool start_threads(delayq_executor *executor)
{
    /* A fault whose signal is blocked kills the process without calling the program's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t before;

    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_mutex_lock(&executor->lock);

    bool good = start_thread(executor, responder_run);

    for (size_t i = 0; good && i < executor->options.threads; i++)
        good = start_thread(executor, run_worker);
    good = executor->taking = good && start_thread(executor, run_taker);
    pthread_mutex_unlock(&executor->lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return good;
}

static delayq_executor *executor_new(delayq_client *client, delayq_bytes queue,
                                     const delayq_executor_options *options)
{
    delayq_executor *executor = malloc(sizeof *executor);
    delayq_take_options take_options = {sizeof take_options, options->other_queues,
                                        options->other_queue_count, options->lease_ms,
                                        .fair = options->fair};

    if (!executor)
        return NULL;
    *executor = (delayq_executor){.options = *options,
                                  .take = command_take(true, queue, &take_options),
                                  .taker_client = client_new(client->endpoint),
                                  .responder_client = client_new(client->endpoint),
                                  .threads = calloc(options->threads + 2, sizeof(pthread_t)),
                                  .cut_off_at_ms = DELAYQ_FOREVER,
                                  .responder_client_lock = PTHREAD_MUTEX_INITIALIZER,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_room = PTHREAD_COND_INITIALIZER,
                                  .has_job = PTHREAD_COND_INITIALIZER,
                                  .has_answer = PTHREAD_COND_INITIALIZER,
                                  .has_changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&executor->waiting.list);
    TAILQ_INIT(&executor->running.list);
    TAILQ_INIT(&executor->finished.list);
    return executor;
}

static bool names_are_sound(delayq_bytes queue, const delayq_executor_options *options)
{
    for (size_t i = 0; i <= options->other_queue_count; i++) {
        delayq_bytes name = i == 0                  ? queue
                            : options->other_queues ? options->other_queues[i - 1]
                                                    : NO_BYTES;

        if (!name.data || name.size < 1 || name.size > 255)
            return false;
    }
    return true;
}

delayq_status delayq_executor_start(delayq_client *client, delayq_bytes queue,
                                    delayq_handler *handler, void *context,
                                    const delayq_executor_options *given, delayq_executor **started)
{
    delayq_executor_options options;

    if (started)
        *started = NULL;
    if (!client || !client->endpoint)
        return DELAYQ_E_INVALID;
    options_copy(&options, sizeof options, given);
    options.threads = GREATEST(options.threads, 1);
    options.lease_ms = options.lease_ms > 0 ? LEAST(options.lease_ms, LONGEST_MS) : LEASE_MS;
    if (!started || !handler || !options_are_sound(given, sizeof options) ||
        options.threads > MOST_THREADS)
        return fail(&client->error, DELAYQ_E_INVALID,
                    "an executor needs a handler, a place for its handle, at most 10000 "
                    "threads, and options started from DELAYQ_EXECUTOR_OPTIONS_INIT");
    if (!names_are_sound(queue, &options))
        return fail(&client->error, DELAYQ_E_INVALID, "a queue's name must have 1 to 255 bytes");

    delayq_executor *executor = executor_new(client, queue, &options);

    if (executor && !executor->take.flaw && executor->taker_client && executor->responder_client &&
        executor->threads) {
        executor->handler = handler;
        executor->context = context;
        if (start_threads(executor)) {
            *started = executor;
            return DELAYQ_OK;
        }
    }
    delayq_executor_free(executor);
    return fail(&client->error, DELAYQ_E_MEMORY, "out of memory or threads");
}

static void stop(delayq_executor *executor, bool abandon)
{
    if (!executor)
        return;
    pthread_mutex_lock(&executor->lock);
    executor->stopping = true;
    executor->abandoning |= abandon;
    while (executor->waiting.count > 0)
        executor_hand_back(executor, TAILQ_FIRST(&executor->waiting.list));
    for (delayq_run *run = TAILQ_FIRST(&executor->running.list); run && abandon;
         run = TAILQ_NEXT(run, link))
        run->cancelled = true;
    if (executor->taking) {
        client_interrupt(executor->taker_client, false);
        executor->cut_off_at_ms =
            LEAST(executor->cut_off_at_ms,
                  deadline_after(executor->taker_client->endpoint->connect_timeout_ms));
    }
    pthread_cond_broadcast(&executor->has_room);
    pthread_cond_broadcast(&executor->has_job);
    pthread_cond_broadcast(&executor->has_answer);
    pthread_cond_broadcast(&executor->has_changed);
    pthread_mutex_unlock(&executor->lock);
}

void delayq_executor_shutdown(delayq_executor *executor)
{
    stop(executor, false);
}

void delayq_executor_shutdown_now(delayq_executor *executor)
{
    stop(executor, true);
}

bool delayq_executor_await_termination(delayq_executor *executor, int64_t timeout_ms)
{
    int64_t deadline_ms = deadline_after(timeout_ms);

    if (!executor)
        return true;
    pthread_mutex_lock(&executor->lock);
    while (!executor->terminated &&
           wait_until(&executor->has_changed, &executor->lock, deadline_ms))
        continue;

    bool terminated = executor->terminated;

    pthread_mutex_unlock(&executor->lock);
    return terminated;
}

void delayq_executor_free(delayq_executor *executor)
{
    if (!executor)
        return;
    stop(executor, false);
    for (size_t i = 0; i < executor->thread_count; i++)
        pthread_join(executor->threads[i], NULL);
    delayq_close(executor->taker_client);
    delayq_close(executor->responder_client);
    request_fini(&executor->take);
    free(executor->threads);
    free(executor);
}
