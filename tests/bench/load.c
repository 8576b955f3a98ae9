#include "bench/load.h"

#include "base/random.h"
#include "support/wire.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    GROUP_STRIDE = 7919 /* a prime, so that it comes to every group */
};

struct client {
    struct line line;
    enum operation operation;
    struct job *jobs;
    int expected;
    int answered;
};

struct run {
    struct load load;
    struct random random;
    int64_t begun;
    int64_t finished;
    int64_t deadline_us;
};

struct line line_open(const struct peer *peer, const struct server *server)
{
    struct line line = {.peer = peer, .socket = wire_connect(server->port)};

    g_assert(line.socket >= 0);
    return line;
}

void line_close(struct line *line)
{
    close(line->socket);
    buffer_fini(&line->in);
    buffer_fini(&line->out);
}

void line_flush(struct line *line)
{
    g_assert(wire_send(line->socket, buffer_bytes(&line->out)));
    line->out.size = 0;
}

static void line_receive(struct line *line)
{
    char piece[64 * KIB];
    ssize_t size = read(line->socket, piece, sizeof piece);

    g_assert(size > 0);
    buffer_append(&line->in, piece, (size_t)size);
}

void line_await(struct line *line, enum operation operation, struct job *job)
{
    size_t size;

    while ((size = line->peer->read(buffer_bytes(&line->in), operation, job)) == 0)
        line_receive(line);
    buffer_drop(&line->in, size);
}

static void line_log_in(struct line *line, const char *login)
{
    buffer_printf(&line->out, "AUTH %s\r\n", login);
    line_flush(line);
    while (line->in.size < strlen("+OK\r\n"))
        line_receive(line);
    g_assert(bytes_equal(buffer_bytes(&line->in), bytes_of("+OK\r\n")));
    line->in.size = 0;
}

static void send_round(struct client *client, enum operation operation)
{
    client->operation = operation;
    client->answered = 0;
    for (int i = 0; i < client->expected; i++)
        client->line.peer->write(&client->line.out, operation, &client->jobs[i]);
    line_flush(&client->line);
}

static void begin_jobs(struct run *run, struct client *client)
{
    const struct load *load = &run->load;

    client->expected = (int)MIN(load->pipeline, load->jobs - run->begun);
    if (client->expected == 0 || g_get_monotonic_time() > run->deadline_us)
        return;
    for (int i = 0; i < client->expected; i++, run->begun++)
        client->jobs[i] = (struct job){
            .queue =
                load->first_queue + (int)random_below(&run->random, (uint64_t)MAX(load->queues, 1)),
            .delay_s = load->workload == ENQUEUE_ONLY
                           ? 3600 + (int64_t)random_below(&run->random, 3600)
                           : 0,
            .group = load->groups ? 1 + (int)(run->begun * GROUP_STRIDE % load->groups) : 0,
            .is_child = load->children,
            .is_large = load->large_payloads,
            .padding = (int)(run->begun % MAX(load->payload_sizes, 1)),
            .priority = load->priorities
                            ? 1 + (int)random_below(&run->random, (uint64_t)load->priorities)
                            : 0,
            .stamp = run->begun};
    send_round(client, load->workload == DRAIN ? TAKE : ENQUEUE);
}

static void end_round(struct run *run, struct client *client)
{
    enum workload workload = run->load.workload;

    if ((workload == FULL_CYCLE || workload == DRAIN) && client->operation != ACK) {
        send_round(client, client->operation == ENQUEUE ? TAKE : ACK);
        return;
    }
    run->finished +=
        workload != HAND_OVER || client->operation == AWAIT_NOACK ? client->expected : 0;
    if (client->operation == AWAIT_NOACK)
        send_round(client, AWAIT_NOACK);
    else
        begin_jobs(run, client);
}

static void on_readable(struct run *run, struct client *client)
{
    struct line *line = &client->line;
    size_t used = 0;

    line_receive(line);
    for (size_t size; client->answered < client->expected &&
                      (size = line->peer->read(bytes_after(buffer_bytes(&line->in), used),
                                               client->operation, &client->jobs[client->answered]));
         client->answered++)
        used += size;
    buffer_drop(&line->in, used);
    if (client->answered == client->expected)
        end_round(run, client);
}

static bool is_worker(const struct load *load, int index)
{
    return load->workload == HAND_OVER && index > 0;
}

struct throughput load_run(const struct peer *peer, const struct server *server, struct load load)
{
    struct client *clients = g_new0(struct client, (size_t)load.connections);
    int poller = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event events[64];

    for (int i = 0; i < load.connections; i++) {
        clients[i] = (struct client){
            .line = line_open(peer, server),
            .jobs = g_new0(struct job, is_worker(&load, i) ? 1 : (size_t)load.pipeline),
            .expected = 1};
        if (load.login)
            line_log_in(&clients[i].line, load.login);
        epoll_ctl(poller, EPOLL_CTL_ADD, clients[i].line.socket,
                  &(struct epoll_event){EPOLLIN, {&clients[i]}});
        if (is_worker(&load, i))
            send_round(&clients[i], AWAIT_NOACK);
    }
    g_usleep(20000 + 20 * (gulong)load.connections);
    load.jobs = load.jobs ? load.jobs : INT64_MAX;

    double cpu_before_us = peer_cpu_us(server);
    int64_t start_us = g_get_monotonic_time();
    struct run run = {.load = load,
                      .deadline_us =
                          load.seconds > 0 ? start_us + (int64_t)(load.seconds * 1e6) : INT64_MAX};

    for (int i = 0; i < load.connections && !is_worker(&load, i); i++)
        begin_jobs(&run, &clients[i]);
    while (run.finished < run.begun ||
           (run.begun < load.jobs && g_get_monotonic_time() <= run.deadline_us)) {
        int count = epoll_wait(poller, events, G_N_ELEMENTS(events), WIRE_PATIENCE_MS);

        g_assert(count > 0);
        for (int i = 0; i < count; i++)
            on_readable(&run, events[i].data.ptr);
    }

    struct throughput result = {
        run.finished, (double)run.finished * 1e6 / (double)(g_get_monotonic_time() - start_us),
        (peer_cpu_us(server) - cpu_before_us) / (double)run.finished};

    for (int i = 0; i < load.connections; i++) {
        line_close(&clients[i].line);
        g_free(clients[i].jobs);
    }
    g_free(clients);
    close(poller);
    return result;
}
