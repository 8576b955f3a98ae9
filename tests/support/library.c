#include "support/library.h"

char *library_url(const struct server *server)
{
    return g_strdup_printf("redis://127.0.0.1:%d", server->port);
}

delayq_client *library_start(struct server *server, const char *const *flags)
{
    g_autofree char *url = library_url(server);
    delayq_client *client;

    require(server_start(server, flags));
    assert_ok(delayq_connect(url, NULL, &client));
    return client;
}

void await_job(const struct server *server, const char *id, const char *text)
{
    g_autoptr(redisContext) client = client_of(server);

    for (int tries = 0; tries < 30000 && !strstr(say(client, "JOB q %s", id), text); tries++)
        g_usleep(1000);
    assert_contains(say(client, "JOB q %s", id), text);
}
