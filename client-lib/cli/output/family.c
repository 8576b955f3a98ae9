#include "output/family.h"

#include "output/format.h"

#include <inttypes.h>

static int64_t count_of(const delayq_reply *job, const char *name)
{
    return delayq_reply_number(delayq_reply_field(job, name));
}

int64_t family_size(const delayq_reply *job)
{
    return count_of(job, "children") + count_of(job, "children-removed") +
           count_of(job, "children-missing");
}

char *family_counts(const delayq_reply *job)
{
    static const char *const kinds[][2] = {{"children-failed", "failed"},
                                           {"children-removed", "removed"},
                                           {"children-missing", "not imported"}};
    GString *text = g_string_new("");

    g_string_printf(text, "%" PRId64 " of %" PRId64 " done", count_of(job, "children-done"),
                    family_size(job));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (count_of(job, kinds[i][0]) > 0)
            g_string_append_printf(text, ", %" PRId64 " %s", count_of(job, kinds[i][0]),
                                   kinds[i][1]);
    }
    return g_string_free(text, false);
}

bool family_is_held(const delayq_reply *job)
{
    return g_strcmp0(delayq_reply_text(delayq_reply_field(job, "why")).data, "child-failed") == 0;
}

static char *word_of(const delayq_reply *job, const char *prefix, const char *field)
{
    g_autofree char *name = g_strconcat(prefix, field, NULL);
    g_autofree char *text = format_text(delayq_reply_text(delayq_reply_field(job, name)), SIZE_MAX);
    bool is_plain = !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:/@")];

    return is_plain ? g_strdup(text) : g_shell_quote(text);
}

char *family_name(const delayq_reply *job, const char *prefix)
{
    g_autofree char *queue = word_of(job, prefix, "queue");
    g_autofree char *id = word_of(job, prefix, "id");

    return g_strjoin(" ", queue, id, NULL);
}

char *family_advice(const delayq_reply *job)
{
    g_autofree char *name = family_name(job, "");
    g_autofree char *counts = family_counts(job);
    GString *text = g_string_new("");

    g_string_printf(text, "%s is held by its children (%s)\n", name, counts);
    if (count_of(job, "children") > 0)
        g_string_append_printf(text, "  see them:         delayq children %s\n", name);
    if (count_of(job, "children-missing") > 0)
        g_string_append_printf(text, "  load the rest:    import the whole tree of %s\n", name);
    if (count_of(job, "children-failed") > 0)
        g_string_append_printf(text, "  retry the dead:   delayq retry --children %s\n", name);
    g_string_append_printf(text, "  go on without:    delayq skip-failed %s", name);
    return g_string_free(text, false);
}
