#include "input/names.h"

#include "output/format.h"

static bool looks_escaped(const char *name)
{
    for (const char *at = name; at && (at = strstr(at, "\\x")); at++) {
        if (g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]))
            return true;
    }
    return g_strcmp0(name, "\"\"") == 0;
}

void names_warn_if_escaped(const char *name)
{
    if (!looks_escaped(name))
        return;

    g_autofree char *shown = format_text(delayq_str(name), SIZE_MAX);

    complain(EXIT_OK, "warning: the name %s is taken letter for letter; %s", shown,
             !strchr(name, '\\') ? "the group without a name is --group ''"
             : strstr(name, "\\x00")
                 ? "no argument can hold a zero byte, so use redis-cli"
                 : "for the bytes that \\xNN stands for, write it within $'...'");
}

bool map_has_jobs(const delayq_reply *map)
{
    for (const char *const *state = WORDS("delayed", "ready", "leased", "dead", "done", "expired");
         *state; state++) {
        if (delayq_reply_number(delayq_reply_field(map, *state)) > 0)
            return true;
    }
    return false;
}

bool map_has_own_settings(const delayq_reply *map)
{
    return delayq_reply_number(delayq_reply_field(map, "paused")) ||
           delayq_reply_field(map, "own-concurrency") || delayq_reply_field(map, "own-rate") ||
           delayq_reply_field(map, "own-maxlen");
}

static enum exit_code check_exists(delayq_client *client, const char *queue, const char *group)
{
    g_autoptr(delayq_reply) map = NULL;
    delayq_status status =
        group ? delayq_group_stat(client, delayq_str(queue), delayq_str(group), &map)
              : delayq_queue_stat(client, delayq_str(queue), &map);

    if (status)
        return complain_of(client, status);
    if (map_has_jobs(map) || map_has_own_settings(map) ||
        delayq_reply_number(delayq_reply_field(map, "listed")))
        return EXIT_OK;
    return complain(EXIT_NOTHING, "there is no such %s", group ? "group" : "queue");
}

enum exit_code names_check(delayq_client *client, const char *queue, const char *group)
{
    enum exit_code code = looks_escaped(queue) ? check_exists(client, queue, NULL) : EXIT_OK;

    return !code && looks_escaped(group) ? check_exists(client, queue, group) : code;
}
