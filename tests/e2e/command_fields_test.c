/* The delayq command against a mock server whose options it has never heard of. */
#include "support/check.h"

#include <glib/gstdio.h>
#include <hiredis.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define OPTION(token, type, name) "*6\n+name\n+" name "\n+type\n+" type "\n+token\n+" token "\n"
#define DOCS(count) "*2\n+command\n*2\n+arguments\n*" #count "\n"
#define QUEUE_MAP(linger, width, mode)                                                             \
    "*8\n+ready\n:" width "\n+linger\n:" linger "\n+width\n:" width "\n+mode\n+" mode "\n"

/* The first whose request begins so counts. */
static const struct {
    const char *request;
    const char *reply;
} script[] = {
    {"COMMAND DOCS ENQUEUE",
     DOCS(4) OPTION("WARMUP", "string", "duration") OPTION("EMBARGO", "string", "time")
         OPTION("URGENT", "pure-token", "URGENT") OPTION("TEAM", "string", "name")},
    {"COMMAND DOCS QSET",
     DOCS(4) OPTION("LINGER", "string", "duration") OPTION("WIDTH", "integer", "n")
         OPTION("MODE", "string", "name") OPTION("BURST", "string", "n/duration")},
    {"QSTAT q", QUEUE_MAP("90000", "7", "usual")},
    {"QSTAT", QUEUE_MAP("5000", "1", "usual")},
    {"JOBS",
     "*2\n+0\n*1\n*12\n+queue\n+q\n+id\n+k\n+payload\n$1\nx\n+state\n+ready\n+warmup\n:250\n"
     "+urgent\n:1\n"},
    {"", "+OK\n"},
};

struct mock {
    int listener;
    GString *requests; /* one on each line, without the greeting */
};

static void answer(struct mock *mock, int connection, redisReply *request)
{
    g_autoptr(GString) words = g_string_new("");
    size_t line = 0;

    for (size_t i = 0; i < request->elements; i++)
        g_string_append_printf(words, "%s%s", i ? " " : "", request->element[i]->str);
    freeReplyObject(request);
    if (!g_str_has_prefix(words->str, "CLIENT") && !g_str_has_prefix(words->str, "PING"))
        g_string_append_printf(mock->requests, "%s\n", words->str);
    while (!g_str_has_prefix(words->str, script[line].request))
        line++;

    g_autoptr(GString) reply = g_string_new(script[line].reply);

    g_string_replace(reply, "\n", "\r\n", 0);
    send(connection, reply->str, reply->len, MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    struct mock *mock = argument;
    redisReader *reader = redisReaderCreate();
    char piece[4096];

    for (int connection; (connection = accept(mock->listener, NULL, NULL)) >= 0;
         close(connection)) {
        for (ssize_t size; (size = read(connection, piece, sizeof piece)) > 0;) {
            redisReaderFeed(reader, piece, (size_t)size);
            for (void *request; redisReaderGetReply(reader, &request) == REDIS_OK && request;)
                answer(mock, connection, request);
        }
    }
    redisReaderFree(reader);
    return NULL;
}

/* Runs a line of shell, in which `delayq` is the command. `said` is a part of its output,
 * and `requests`, unless NULL, all that the server gets. */
static void expect(const char *line, const char *said, const char *requests)
{
    g_autofree char *home = g_dir_make_tmp(NULL, NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_autoptr(GString) heard = g_string_new("");
    struct mock mock = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), heard};

    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", home);
    require(mock.listener >= 0);
    require(bind(mock.listener, (struct sockaddr *)&address, sizeof address) == 0);
    require(listen(mock.listener, 1) == 0);

    GThread *thread = g_thread_new("mock", serve, &mock);
    g_autofree char *whole = g_strconcat(
        "delayq() { TZ=UTC \"${BUILD:-build}/delayq\" --url \"$0\" \"$@\"; }; exec 2>&1; ", line,
        "; echo exit $?", NULL);
    g_autofree char *output = NULL;

    g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", whole, address.sun_path, NULL}, NULL, 0, NULL,
                 NULL, &output, NULL, NULL, NULL);
    shutdown(mock.listener, SHUT_RDWR);
    g_thread_join(thread);
    close(mock.listener);
    g_unlink(address.sun_path);
    g_rmdir(home);
    assert_contains(output, said);
    if (requests)
        assert_string_equal(heard->str, requests);
}

#define ADD_ASKS "COMMAND DOCS ENQUEUE\n"
#define IMPORT_ASKS ADD_ASKS "COMMAND DOCS QSET\n"

static void a_plain_add_is_one_request(void **state)
{
    (void)state;
    expect("delayq add q x --json", "exit 0", "ENQUEUE q x\n");
    expect("delayq add q -- --warmup", "exit 0", "ENQUEUE q --warmup\n");
}

static void add_takes_new_options_by_their_kind(void **state)
{
    (void)state;
    expect("delayq add q --urgent x --warmup '5 minutes' --team='5 minutes'", "exit 0",
           ADD_ASKS "ENQUEUE q x warmup 5m urgent team 5 minutes\n");
    expect("delayq add q x --warmup -1h", "exit 0", ADD_ASKS "ENQUEUE q x warmup -1h\n");
    expect("delayq add q x --embargo '2027-03-01 9am'", "--embargo has no zone",
           ADD_ASKS "ENQUEUE q x embargo 2027-03-01T09:00:00+00:00\n");
    expect("delayq add --help", "--warmup=DURATION", ADD_ASKS);
}

static void add_names_mistakes_and_sends_nothing(void **state)
{
    (void)state;
    expect("delayq add q x --wramup 5m", "--wramup; see 'delayq add --help'\nexit 2", ADD_ASKS);
    expect("delayq add q x --warmup", "--warmup; see 'delayq add --help'\nexit 2", ADD_ASKS);
    expect("delayq add q x --warmup P1M", "--warmup is in months", ADD_ASKS);
}

#define IMPORT(fields) "echo '{\"queue\":\"q\"," fields "}' | delayq import"
#define JOB "\"id\":\"k\",\"payload\":\"x\","

static void import_takes_new_options_and_settings(void **state)
{
    (void)state;
    expect(IMPORT(JOB "\"warmup\":\"PT5M\",\"urgent\":true"), "exit 0",
           IMPORT_ASKS "ENQUEUE q x id k warmup 5m urgent\n");
    expect(IMPORT(JOB "\"urgent\":0"), "exit 0", IMPORT_ASKS "ENQUEUE q x id k\n");
    expect(IMPORT(JOB "\"team\":1.0"), "\"team\" must be a string", IMPORT_ASKS);
    expect(IMPORT(JOB "\"embargo\":202703010900"), "reads as a date", IMPORT_ASKS);
    expect(IMPORT("\"settings\":{\"linger\":\"2 hours\",\"width\":3.0,\"burst\":\"9/min\"}"),
           "exit 0", IMPORT_ASKS "QSET q linger 2h width 3 burst 9/1m\n");
}

static void set_takes_new_settings(void **state)
{
    (void)state;
    expect("delayq set q --linger '2 hours' --burst default", "exit 0",
           "COMMAND DOCS QSET\nQSET q linger 2h burst default\n");
}

static void export_writes_new_fields_and_leaves_out_defaults(void **state)
{
    (void)state;
    expect("delayq export q",
           "{\"queue\":\"q\",\"settings\":{\"linger\":\"1m30s\",\"width\":7}}\n"
           "{\"queue\":\"q\",\"id\":\"k\",\"payload\":\"x\",\"state\":\"ready\",\"warmup\":250,"
           "\"urgent\":1}\n",
           NULL);
    expect("lines=$(delayq export q) && echo \"$lines\" | delayq import",
           "imported 1 job and 1 line of settings", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_add_is_one_request),
        cmocka_unit_test(add_takes_new_options_by_their_kind),
        cmocka_unit_test(add_names_mistakes_and_sends_nothing),
        cmocka_unit_test(import_takes_new_options_and_settings),
        cmocka_unit_test(set_takes_new_settings),
        cmocka_unit_test(export_writes_new_fields_and_leaves_out_defaults),
    };

    return RUN_TESTS(tests);
}
