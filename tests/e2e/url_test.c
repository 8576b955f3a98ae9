/* Lists of addresses. In each, UP stands for the server's port and DOWN for a closed one. */
#include "support/check.h"
#include "support/library.h"

struct example {
    const char *urls;
    delayq_status status;
    const char *error; /* a part of it */
};

static void try_example(const struct server *server, struct example example)
{
    g_autoptr(GString) urls = g_string_new(example.urls);
    g_autofree char *up = g_strdup_printf("%d", server->port);
    g_autofree char *down = g_strdup_printf("%d", free_port());
    g_autoptr(delayq_client) client = NULL;

    g_string_replace(urls, "UP", up, 0);
    g_string_replace(urls, "DOWN", down, 0);
    g_string_replace(urls, "HOME", server->home, 0);

    delayq_status status = delayq_connect(urls->str, NULL, &client);

    if (status != example.status)
        fail_test("%s gave %d: %s", example.urls, status, delayq_error(client));
    if (example.error)
        assert_contains(delayq_error(client), example.error);
    assert_null(strstr(delayq_error(client), "cret"));
}

static void try_all(const struct server *server, const struct example *examples)
{
    for (; examples->urls; examples++)
        try_example(server, *examples);
}

#define EXAMPLES(...) ((const struct example[]){__VA_ARGS__, {0}})

static void each_address_is_tried_in_turn(void **state)
{
    require(server_start(*state, NULL));
    try_all(*state,
            EXAMPLES({"127.0.0.1:UP,127.0.0.1:DOWN", DELAYQ_OK, NULL},
                     {"127.0.0.1:DOWN,127.0.0.1:DOWN,localhost:UP", DELAYQ_OK, NULL},
                     {"redis://127.0.0.1:DOWN/0,redis://127.0.0.1:UP/0", DELAYQ_OK, NULL},
                     {", 127.0.0.1:DOWN ,,\r\n\t127.0.0.1:UP,\n", DELAYQ_OK, NULL},
                     {"127.0.0.1:UP,[::1]:DOWN", DELAYQ_OK, NULL},
                     {"127.0.0.1:DOWN,127.0.0.1:DOWN", DELAYQ_E_CONNECTION, "cannot reach"}));
}

static void one_login_holds_for_all_and_may_have_a_comma(void **state)
{
    require(server_start(*state, FLAGS("--requirepass", "se,cret")));
    try_all(
        *state,
        EXAMPLES({"redis://:se,cret@127.0.0.1:DOWN,127.0.0.1:UP", DELAYQ_OK, NULL},
                 {"se%2Ccret@127.0.0.1:DOWN,127.0.0.1:UP", DELAYQ_OK, NULL},
                 {"127.0.0.1:UP,redis://:se,cret@127.0.0.1:DOWN", DELAYQ_OK, NULL},
                 {"se,cret@127.0.0.1:DOWN,default:se,cret@127.0.0.1:UP", DELAYQ_OK, NULL},
                 {"127.0.0.1:DOWN,127.0.0.1:UP", DELAYQ_E_AUTH, NULL},
                 {"se,cret@127.0.0.1:UP,secret@127.0.0.1:UP", DELAYQ_E_INVALID, "logins"},
                 {"bob:se,cret@127.0.0.1:UP,se,cret@127.0.0.1:UP", DELAYQ_E_INVALID, "logins"}));
}

static void a_comma_in_a_sockets_path_parts_nothing(void **state)
{
    struct server *server = *state;
    g_autofree char *path = g_build_filename(server->home, "a,b", NULL);

    require(server_start(server, FLAGS("--unixsocket", path)));
    try_all(server, EXAMPLES({"HOME/a,b", DELAYQ_OK, NULL}, {"unix://HOME/a,b", DELAYQ_OK, NULL},
                             {"127.0.0.1:DOWN,HOME/a,b", DELAYQ_OK, NULL}));
}

static void one_bad_address_spoils_the_list(void **state)
{
    require(server_start(*state, NULL));
    try_all(*state, EXAMPLES({"127.0.0.1:UP,127.0.0.1:0", DELAYQ_E_INVALID, "port is 0"},
                             {"127.0.0.1:UP,127.0.0.1:port", DELAYQ_E_INVALID, "must be"},
                             {"127.0.0.1:UP,http://127.0.0.1:UP", DELAYQ_E_INVALID, "must be"},
                             {"127.0.0.1:UP 127.0.0.1:UP", DELAYQ_E_INVALID, "must be"},
                             {"127.0.0.1:UP,127.0.0.1:UP/1", DELAYQ_E_INVALID, "database 0"},
                             {"127.0.0.1:UP,rediss://127.0.0.1:UP", DELAYQ_E_INVALID, "or none"}));
}

static void a_list_has_at_most_64(void **state)
{
    g_autoptr(GString) urls = g_string_new("127.0.0.1:UP");

    require(server_start(*state, NULL));
    for (int i = 1; i < 64; i++)
        g_string_prepend(urls, "127.0.0.1:DOWN,");
    try_example(*state, (struct example){urls->str, DELAYQ_OK, NULL});
    g_string_append(urls, ",127.0.0.1:UP");
    try_example(*state, (struct example){urls->str, DELAYQ_E_INVALID, "at most 64"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(each_address_is_tried_in_turn),
        server_test(one_login_holds_for_all_and_may_have_a_comma),
        server_test(a_comma_in_a_sockets_path_parts_nothing),
        server_test(one_bad_address_spoils_the_list),
        server_test(a_list_has_at_most_64),
    };

    return RUN_TESTS(tests);
}
