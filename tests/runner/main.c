/* Plays protocol cases against a real server, and reports in TAP. See tests/cases/README.md. */
#include "runner/stage.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

static gboolean resp3;
static gboolean crash;
static char *only;
static char *postgres;
static char *payload_memory = "0";
static int played;
static int failed;

static bool starts_case(const char *line)
{
    return g_str_has_prefix(line, "== ");
}

/* Whether it depends on something that a restart is allowed to forget. */
static bool is_live(char **lines)
{
    bool live = strstr(*lines, "[live]");

    while (*++lines && !starts_case(*lines))
        live |= g_regex_match_simple("^(\\w: |MULTI)", *lines, 0, 0);
    return live;
}

static void play_case(const char *path, char **file, size_t first)
{
    struct stage *stage = stage_new(resp3, postgres, payload_memory);
    struct failure failure;
    size_t at = first;
    bool good = stage_restart(stage, 0, &failure);

    while (good && file[++at] && !starts_case(file[at])) {
        if (file[at][0] && file[at][0] != '#')
            good = (!crash || stage_restart(stage, 0, &failure)) &&
                   stage_play(stage, file[at], &failure);
    }
    stage_free(stage);
    printf("%sok %d - %s\n", good ? "" : "not ", ++played, file[first] + strlen("== "));
    if (!good)
        printf("# %s:%zu: %s\n#   %s\n", path, at + 1, file[at], failure.text);
    failed += !good;
}

/* In a page of the manual, the `delayq` code blocks under one `##` heading are a case. */
static void keep_examples(char **lines)
{
    char *heading = NULL;

    for (bool inside = false; *lines; lines++) {
        bool is_fence = g_str_has_prefix(*lines, "```");

        if (is_fence)
            inside = strcmp(*lines, "```delayq") == 0;
        if (!inside && g_str_has_prefix(*lines, "## "))
            heading = *lines;
        if (!inside || is_fence)
            **lines = '\0';
        else if (heading)
            memset(heading, '=', 2);
    }
}

static int play_file(const char *path)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    int left_out = 0;

    if (!g_file_get_contents(path, &text, NULL, &error))
        g_error("%s", error->message);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (size_t i = 0; lines[i]; i++)
        g_strstrip(lines[i]);
    if (g_str_has_suffix(path, ".md"))
        keep_examples(lines);
    for (size_t i = 0; lines[i]; i++) {
        if (!starts_case(lines[i]) || (only && !strstr(lines[i], only)))
            continue;
        if (crash && is_live(lines + i))
            left_out++;
        else
            play_case(path, lines, i);
    }
    return left_out;
}

int main(int count, char **arguments)
{
    const GOptionEntry options[] = {
        {"resp3", 0, 0, G_OPTION_ARG_NONE, &resp3, "Speak RESP3", NULL},
        {"crash", 0, 0, G_OPTION_ARG_NONE, &crash, "Kill and restart the server before every line",
         NULL},
        {"only", 0, 0, G_OPTION_ARG_STRING, &only, "Play only the cases whose name holds this",
         "TEXT"},
        {"postgres", 0, 0, G_OPTION_ARG_STRING, &postgres,
         "Keep the log in this database, whose delayq tables are dropped", "CONNINFO"},
        {"payload-memory", 0, 0, G_OPTION_ARG_STRING, &payload_memory,
         "Start the server with this; with 1, nearly every payload is cold", "SIZE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FILE...");
    g_autoptr(GError) error = NULL;
    int left_out = 0;

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &count, &arguments, &error))
        g_error("%s", error->message);
    for (int i = 1; i < count; i++)
        left_out += play_file(arguments[i]);
    if (left_out > 0)
        printf("# note: %d cases rest on open connections, and are played only without --crash\n",
               left_out);
    printf("1..%d\n", played);
    return played > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
