#include "runner/stage.h"

#include "base/duration.h"
#include "base/words.h"
#include "runner/expect.h"
#include "support/server.h"
#include "support/wire.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum {
    LINES = 27,    /* a to z, and the one without a name */
    SETTLE_MS = 50 /* for the server to see what gets no reply */
};

struct stage {
    struct server *server;
    bool resp3;
    const char *postgres;
    const char *payload_memory;
    int64_t now_ms;
    GHashTable *names;
    struct line lines[LINES]; /* a socket of 0 is not connected */
};

struct stage *stage_new(bool resp3, const char *postgres, const char *payload_memory)
{
    struct stage *stage = g_new(struct stage, 1);

    *stage = (struct stage){
        .server = server_new(),
        .resp3 = resp3,
        .postgres = postgres,
        .payload_memory = payload_memory,
        .now_ms = CASE_START_MS,
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, answer_unref)};
    return stage;
}

static void hang_up(struct line *line)
{
    if (line->socket > 0)
        close(line->socket);
    buffer_fini(&line->received);
    line->socket = 0;
}

static void hang_up_all(struct stage *stage)
{
    for (size_t i = 0; i < LINES; i++)
        hang_up(&stage->lines[i]);
}

void stage_free(struct stage *stage)
{
    hang_up_all(stage);
    server_free(stage->server);
    g_hash_table_destroy(stage->names);
    g_free(stage);
}

bool stage_restart(struct stage *stage, long long downtime_ms, struct failure *failure)
{
    g_autofree char *now = g_strdup_printf("%" PRId64, stage->now_ms += downtime_ms);

    /* In place of waiting for the lease of the server that is killed. */
    const char *sql =
        stage->server->pid
            ? "UPDATE delayq_shards SET expires = now(), leader = 0"
            : "DROP TABLE IF EXISTS delayq_store, delayq_shards, delayq_batches, delayq_nodes";

    if (stage->server->pid)
        server_stop(stage->server, SIGKILL);
    hang_up_all(stage);
    if (stage->postgres &&
        wait_for_exit(spawn(FLAGS("psql", "-Xc", sql, stage->postgres), stage->server->log)))
        return fail(failure, "psql failed");
    if (server_start(stage->server, FLAGS("--test-clock", now, "--segment-size", "64kb",
                                          "--payload-memory", stage->payload_memory,
                                          stage->postgres ? "--postgres" : NULL, stage->postgres)))
        return true;

    g_autofree char *output = server_output(stage->server);

    return fail(failure, "the server did not start: %s", output);
}

static bool open_copy(struct stage *stage, const char *directory, struct failure *failure)
{
    server_stop(stage->server, SIGKILL);
    remove_tree(stage->server->data);
    if (wait_for_exit(
            spawn(FLAGS("cp", "-r", directory, stage->server->data), stage->server->log)) != 0)
        return fail(failure, "cannot copy %s", directory);
    return stage_restart(stage, 0, failure);
}

static void dial(struct stage *stage, struct line *line)
{
    if (line->socket)
        return;
    *line = (struct line){.socket = wire_connect(stage->server->port), .resp3 = stage->resp3};
    if (stage->resp3 && wire_send(line->socket, bytes_of("HELLO 3\r\n")))
        answer_unref(answer_read(line));
}

/* A map stands for its fields and values, nulls left out. */
static void add_answer(GPtrArray *words, const struct answer *answer)
{
    if (answer->text)
        g_ptr_array_add(words, g_strdup(answer->text));
    for (size_t i = 0; i + 1 < answer->items->len; i += 2) {
        if (((struct answer *)answer->items->pdata[i + 1])->type == ANSWER_NULL)
            continue;
        add_answer(words, answer->items->pdata[i]);
        add_answer(words, answer->items->pdata[i + 1]);
    }
}

static bool expand(struct stage *stage, struct bytes command, GPtrArray *words,
                   struct failure *failure)
{
    struct buffer word = {0};
    bool good = true;

    for (; good && word_read(&command, &word) == WORD_FOUND; word.size = 0) {
        g_autofree char *text = g_strndup(buffer_bytes(&word).data, word.size);
        const struct answer *named = g_hash_table_lookup(stage->names, text);
        int64_t ms;

        if (named)
            add_answer(words, named);
        else if (text[0] == '$')
            good = fail(failure, "%s has no value yet", text);
        else
            g_ptr_array_add(words, expect_read_time(text, &ms) ? g_strdup_printf("%" PRId64, ms)
                                                               : g_strdup(text));
    }
    buffer_fini(&word);
    return good;
}

static void send_words(struct line *line, char **words, size_t count)
{
    struct buffer request = {0};

    buffer_printf(&request, "*%zu\r\n", count);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&request, "$%zu\r\n%s\r\n", strlen(words[i]), words[i]);
    wire_send(line->socket, buffer_bytes(&request));
    buffer_fini(&request);
}

static bool check_reply(struct stage *stage, struct line *line, const char *pattern, bool is_time,
                        struct failure *failure)
{
    struct answer *answer = answer_read(line);

    if (!answer)
        return fail(failure, "no well-formed reply");

    g_autofree char *shown = answer_show(answer);
    bool good = (pattern && expect_matches(pattern, answer, stage->names, stage->resp3)) ||
                fail(failure, "got %s", shown);

    if (is_time && answer->type == ANSWER_INTEGER)
        stage->now_ms = g_ascii_strtoll(answer->text, NULL, 10);
    answer_unref(answer);
    return good;
}

static bool converse(struct stage *stage, struct line *line, const char *text,
                     struct failure *failure)
{
    const char *arrow = strstr(text, "=>");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

    if (!expand(stage, (struct bytes){text, arrow ? (size_t)(arrow - text) : strlen(text)}, words,
                failure))
        return false;

    bool waits = words->len == 0 || strcmp(words->pdata[words->len - 1], "&") != 0;

    if (words->len > 0)
        send_words(line, (char **)words->pdata, words->len - !waits);
    if (waits)
        return check_reply(stage, line, arrow ? arrow + 2 : "", g_str_has_prefix(text, "CLOCK"),
                           failure);
    g_usleep(SETTLE_MS * 1000);
    return true;
}

bool stage_play(struct stage *stage, const char *text, struct failure *failure)
{
    bool named = g_ascii_islower(text[0]) && g_str_has_prefix(text + 1, ": ");
    struct line *line = &stage->lines[named ? text[0] - 'a' : LINES - 1];
    int64_t downtime_us = 0;

    if (g_str_has_prefix(text, "open "))
        return open_copy(stage, text + strlen("open "), failure);
    if (strcmp(text, "restart") == 0 || g_str_has_prefix(text, "restart ")) {
        text += strlen("restart");
        return (!*text || duration_parse(bytes_of(text), &downtime_us, failure)) &&
               stage_restart(stage, downtime_us / 1000, failure);
    }
    text += named ? strlen("a: ") : 0;
    dial(stage, line);
    if (strcmp(text, "waiting") == 0)
        return (line->received.size == 0 && !wire_is_readable(line->socket, SETTLE_MS)) ||
               check_reply(stage, line, NULL, false, failure);
    if (strcmp(text, "close") != 0)
        return converse(stage, line, text, failure);
    hang_up(line);
    g_usleep(SETTLE_MS * 1000);
    return true;
}
