#include "bench/peer.h"

#include "support/client.h"
#include "support/wire.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

static const char filler[PAYLOAD_BYTES - STAMP_DIGITS + 1] =
    "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzab";

/* The generator shares the machine with the server, so it formats by hand what it can. */
static void put(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

static size_t format_number(char *end, int64_t number)
{
    size_t size = 0;

    do
        end[-(ptrdiff_t)++size] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return size;
}

static void put_number(struct buffer *out, int64_t number)
{
    char digits[STAMP_DIGITS];
    size_t size = format_number(digits + sizeof digits, number);

    buffer_append(out, digits + sizeof digits - size, size);
}

static void put_word(struct buffer *out, const char *word)
{
    put(out, "$");
    put_number(out, (int64_t)strlen(word));
    put(out, "\r\n");
    put(out, word);
    put(out, "\r\n");
}

static void put_command(struct buffer *out, const char *const *words)
{
    put(out, "*");
    put_number(out, g_strv_length((char **)words));
    put(out, "\r\n");
    while (*words)
        put_word(out, *words++);
}

struct text {
    char bytes[LARGE_PAYLOAD_BYTES + 1];
};

static const char *number_text(struct text *text, int64_t number, const char *unit)
{
    g_strlcpy(text->bytes + STAMP_DIGITS, unit, sizeof text->bytes - STAMP_DIGITS);
    return text->bytes + STAMP_DIGITS - format_number(text->bytes + STAMP_DIGITS, number);
}

static size_t payload_bytes_of(const struct job *job)
{
    return job->is_large ? LARGE_PAYLOAD_BYTES : PAYLOAD_BYTES + (size_t)job->padding;
}

static const char *payload_of(struct text *text, const struct job *job)
{
    memset(text->bytes, '0', STAMP_DIGITS);
    number_text(text, job->stamp, filler);

    size_t size = payload_bytes_of(job);

    memset(text->bytes + PAYLOAD_BYTES, '.', size - PAYLOAD_BYTES);
    text->bytes[size] = '\0';
    return text->bytes;
}

static size_t reject(struct bytes in)
{
    g_error("a wrong reply: %s", printable(in).text);
    return 0;
}

/* Splits off `count` lines, and returns their length; 0 if they are not all there. */
static size_t read_lines(struct bytes in, struct bytes *lines, size_t count)
{
    size_t at = 0;

    for (size_t i = 0; i < count; i++) {
        const char *end = memchr(in.data + at, '\n', in.size - at);

        if (!end)
            return 0;
        lines[i] = (struct bytes){in.data + at, (size_t)(end - in.data) - at - 1};
        at += lines[i].size + 2;
    }
    return at;
}

static bool starts_with(struct bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool read_job(struct bytes token, struct bytes payload, struct job *job)
{
    if (token.size >= sizeof job->token || payload.size != payload_bytes_of(job))
        return false;
    *(char *)mempcpy(job->token, token.data, token.size) = '\0';
    return bytes_to_integer((struct bytes){payload.data, STAMP_DIGITS}, &job->stamp) &&
           starts_with(bytes_after(payload, STAMP_DIGITS), filler);
}

static void spawn_delayq(struct server *server, bool synced)
{
    server_spawn(server, FLAGS("--segment-size", "8mb", "--appendfsync", synced ? "always" : "no"));
}

static int64_t count_by(const struct server *server, const char *command)
{
    g_autoptr(redisContext) client = client_try(server->port);
    int64_t count;

    return client && bytes_to_integer(bytes_of(say(client, command)), &count) ? count : -1;
}

static int64_t greet_delayq(const struct server *server)
{
    return count_by(server, "QLEN 0");
}

static void write_delayq(struct buffer *out, enum operation operation, const struct job *job)
{
    struct text texts[4];
    const char *queue = number_text(&texts[0], job->queue, "");

    if (operation == ENQUEUE && job->is_child)
        put_command(out,
                    FLAGS("ENQUEUE", queue, payload_of(&texts[1], job), "DELAY",
                          number_text(&texts[2], job->delay_s, "s"), "PARENT", "batch", "all"));
    else if (operation == ENQUEUE && job->priority)
        put_command(out, FLAGS("ENQUEUE", queue, payload_of(&texts[1], job), "PRIORITY",
                               number_text(&texts[2], job->priority, "")));
    else if (operation == ENQUEUE)
        put_command(out,
                    FLAGS("ENQUEUE", queue, payload_of(&texts[1], job), "DELAY",
                          number_text(&texts[2], job->delay_s, "s"), job->group ? "GROUP" : NULL,
                          job->group ? number_text(&texts[3], job->group, ".example") : NULL));
    else if (operation == ACK)
        put_command(out, FLAGS("ACK", queue, job->token));
    else
        put_command(out, FLAGS(operation == TAKE ? "TAKE" : "BTAKE", queue,
                               operation == AWAIT_NOACK ? "NOACK" : NULL));
}

static size_t read_delayq(struct bytes in, enum operation operation, struct job *job)
{
    struct bytes lines[11];

    if (in.size > 0 && in.data[0] != (operation == ENQUEUE ? '$' : operation == ACK ? ':' : '*'))
        return reject(in);

    size_t size = starts_with(in, "*-") ? reject(in)
                                        : read_lines(in, lines,
                                                     operation == ENQUEUE ? 2
                                                     : operation == ACK   ? 1
                                                                          : 11);

    if (size == 0 || (operation == ENQUEUE ? starts_with(lines[1], "@")
                      : operation == ACK   ? starts_with(lines[0], ":1")
                                           : read_job(lines[8], lines[6], job)))
        return size;
    return reject(in);
}

const struct peer delayq_peer = {"delayq", spawn_delayq, greet_delayq, write_delayq, read_delayq};

/* The usual reliable pattern: due times and leases in sorted sets, and payloads in a hash. */
static const char *const scripts[] = {
    [ENQUEUE] = "local id = redis.call('INCR', 'ids') redis.call('HSET', 'jobs', id, ARGV[2]) "
                "redis.call('ZADD', 'due', ARGV[1], id) return id",
    [TAKE] = "local id = redis.call('ZRANGEBYSCORE', 'due', '-inf', ARGV[1], 'LIMIT', 0, 1)[1] "
             "if not id then return false end redis.call('ZREM', 'due', id) "
             "redis.call('ZADD', 'leases', ARGV[1] + 30000000, id) return {id, redis.call('HGET', "
             "'jobs', id)}",
    [ACK] = "redis.call('HDEL', 'jobs', ARGV[1]) return redis.call('ZREM', 'leases', ARGV[1])"};

static char script_sums[ACK + 1][41];

static void spawn_redis(struct server *server, bool synced)
{
    struct text port;

    server->pid = spawn(FLAGS("redis-server", "--bind", "127.0.0.1", "--port",
                              number_text(&port, server->port, ""), "--dir", server->home, "--save",
                              "", "--appendonly", "yes", "--appendfsync", synced ? "always" : "no"),
                        server->log);
}

static int64_t greet_redis(const struct server *server)
{
    int64_t count = count_by(server, "ZCARD due");
    g_autoptr(redisContext) client = count >= 0 ? client_of(server) : NULL;

    for (size_t i = 0; client && i < G_N_ELEMENTS(scripts); i++) {
        if (scripts[i])
            g_strlcpy(script_sums[i], say(client, "SCRIPT LOAD %s", scripts[i]),
                      sizeof script_sums[i]);
    }
    return count;
}

static void write_redis(struct buffer *out, enum operation operation, const struct job *job)
{
    struct text texts[2];
    const char *time = number_text(
        &texts[0],
        g_get_monotonic_time() + (operation == ENQUEUE ? job->delay_s * G_USEC_PER_SEC : 0), "");

    put_command(out, FLAGS("EVALSHA", script_sums[operation == AWAIT ? TAKE : operation], "0",
                           operation == ACK ? job->token : time,
                           operation == ENQUEUE ? payload_of(&texts[1], job) : NULL));
}

static size_t read_redis(struct bytes in, enum operation operation, struct job *job)
{
    struct bytes lines[5] = {0};
    size_t size = read_lines(in, lines, starts_with(in, "*") ? 5 : 1);

    if (size > 0 && operation == AWAIT && starts_with(in, "$-1"))
        job->token[0] = '\0';
    else if (size > 0 &&
             !(operation == ENQUEUE ? starts_with(in, ":")
               : operation == ACK   ? starts_with(in, ":1\r")
                                    : starts_with(in, "*2") && read_job(lines[2], lines[4], job)))
        return reject(in);
    return size;
}

const struct peer redis_peer = {"Redis", spawn_redis, greet_redis, write_redis, read_redis};

static void spawn_beanstalkd(struct server *server, bool synced)
{
    struct text port;

    server->pid =
        spawn(FLAGS("beanstalkd", "-l", "127.0.0.1", "-p", number_text(&port, server->port, ""),
                    "-b", server->home, synced ? "-f0" : "-F"),
              server->log);
}

static int64_t greet_beanstalkd(const struct server *server)
{
    const char *label = "current-jobs-delayed: ";
    int socket = wire_connect(server->port);

    if (socket < 0)
        return -1;
    wire_send(socket, bytes_of("stats\r\nquit\r\n"));

    g_autofree char *stats = wire_receive_all(socket);

    return strstr(stats, label) ? g_ascii_strtoll(strstr(stats, label) + strlen(label), NULL, 10)
                                : -1;
}

static void write_beanstalkd(struct buffer *out, enum operation operation, const struct job *job)
{
    struct text payload;

    if (operation == ENQUEUE) {
        put(out, "put 0 ");
        put_number(out, job->delay_s);
        put(out, " 30 100\r\n");
        put(out, payload_of(&payload, job));
    } else {
        put(out, operation == ACK ? "delete " : "reserve");
        put(out, operation == ACK ? job->token : "");
    }
    put(out, "\r\n");
}

static size_t read_beanstalkd(struct bytes in, enum operation operation, struct job *job)
{
    const char *start = operation == ENQUEUE ? "INSERTED "
                        : operation == ACK   ? "DELETED"
                                             : "RESERVED ";
    bool is_job = start[0] == 'R';
    struct bytes lines[2];
    size_t size = read_lines(in, lines, is_job ? 2 : 1);

    if (size == 0 || (starts_with(in, start) &&
                      (!is_job || read_job((struct bytes){in.data + strlen(start),
                                                          lines[0].size - strlen("RESERVED  100")},
                                           lines[1], job))))
        return size;
    return reject(in);
}

const struct peer beanstalkd_peer = {"beanstalkd", spawn_beanstalkd, greet_beanstalkd,
                                     write_beanstalkd, read_beanstalkd};

int64_t peer_await(const struct peer *peer, const struct server *server)
{
    for (int64_t deadline_us = g_get_monotonic_time() + 120 * G_USEC_PER_SEC;
         g_get_monotonic_time() < deadline_us; g_usleep(2000)) {
        int64_t count = peer->greet(server);

        if (count >= 0)
            return count;
    }
    g_error("%s did not start: %s", peer->name, server_output(server));
}

/* What an earlier run left to be written back would slow this one's syncs. */
struct server *peer_start(const struct peer *peer, bool synced)
{
    struct server *server = server_new();

    sync();
    peer->spawn(server, synced);
    peer_await(peer, server);
    g_usleep(100000);
    return server;
}

void peer_stop(struct server *server)
{
    server_stop(server, SIGKILL);
    server_free(server);
}

double peer_cpu_us(const struct server *server)
{
    clockid_t clock;
    struct timespec time;

    g_assert(clock_getcpuclockid(server->pid, &clock) == 0 && clock_gettime(clock, &time) == 0);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

double peer_resident_bytes(const struct server *server)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", server->pid);
    g_autofree char *text = NULL;

    g_assert(g_file_get_contents(path, &text, NULL, NULL));
    return g_ascii_strtod(text + strcspn(text, " "), NULL) * getpagesize();
}
