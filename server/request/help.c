#include "request/help.h"

#include "request/lookup.h"

bool help_run(struct call *call)
{
    const struct command *commands =
        command_parent(call->service->commands, call->command)->subcommands;
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    for (; commands[count].name; count++) {
        g_autofree char *line =
            g_strdup_printf("%s: %s", commands[count].name, commands[count].summary);

        reply_status(call->reply, line);
    }
    reply_close_list(call->reply, mark, count);
    return true;
}
