#include "output/cron_script.h"

static void add_quoted(GString *script, const char *before, const char *text, const char *after)
{
    g_autofree char *quoted = g_shell_quote(text);

    g_string_append_printf(script, "%s%s%s", before, quoted, after);
}

/* System users often have no home. The worker's own user then stays in the worker's directory. */
static void add_directory(GString *script, const char *user, const char *home)
{
    if (home)
        add_quoted(script, "cd ", home, " || exit; ");
    else if (user)
        g_string_append_printf(script, "cd ~%s 2>/dev/null || cd /; ", user);
    else
        g_string_append(script, "cd 2>/dev/null; ");
}

char *cron_script(const struct crontab_line *job, char **variables)
{
    GString *script = g_string_new("");
    const char *shell = g_environ_getenv(variables, "SHELL");
    bool is_plain = !job->user && !job->input && !variables[0];

    /* The command comes first, as lists show only the start of a payload. */
    if (!is_plain)
        add_quoted(script, "set -- ", job->command, "; ");
    add_directory(script, job->user, g_environ_getenv(variables, "HOME"));
    if (is_plain)
        return g_string_free(g_string_append(script, job->command), false);
    if (job->input)
        add_quoted(script, "printf %s ", job->input, " | ");
    g_string_append(script, "exec ");
    if (job->user)
        g_string_append_printf(script, "$([ \"$(id -un)\" = %s ] || echo runuser -u %s --) ",
                               job->user, job->user);

    /* A crontab allows names that the shell's export would refuse. */
    for (size_t i = 0; variables[i]; i++)
        add_quoted(script, i ? "" : "env ", variables[i], " ");
    if (shell && shell[0])
        add_quoted(script, "", shell, "");
    else
        g_string_append(script, "/bin/sh");
    return g_string_free(g_string_append(script, " -c \"$1\""), false);
}
