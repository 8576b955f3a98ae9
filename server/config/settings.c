#include "config/settings.h"

#include "config/settings_table.h"

#include <glib.h>

enum {
    HELP_INDENT = 8,
    HELP_WIDTH = 88
};

static void *field_of(struct settings *settings, const struct setting *setting)
{
    return (char *)settings + setting->offset;
}

void settings_init(struct settings *settings)
{
    struct failure failure;

    *settings = (struct settings){0};
    for (size_t i = 0; i < settings_table_size; i++) {
        if (!settings_set(settings, &settings_table[i], bytes_of(settings_table[i].initial),
                          &failure))
            g_error("%s", failure.text);
    }
}

void settings_fini(struct settings *settings)
{
    for (size_t i = 0; i < settings_table_size; i++) {
        if (settings_table[i].kind->release)
            settings_table[i].kind->release(field_of(settings, &settings_table[i]));
    }
    g_free(settings->file);
}

const struct setting *settings_find(struct bytes name)
{
    struct printable spelling = printable(name);

    g_strdelimit(spelling.text, "_", '-');
    for (size_t i = 0; i < settings_table_size; i++) {
        if (g_ascii_strcasecmp(spelling.text, settings_table[i].name) == 0)
            return &settings_table[i];
    }
    return NULL;
}

bool settings_set(struct settings *settings, const struct setting *setting, struct bytes value,
                  struct failure *failure)
{
    g_autofree char *text = g_strndup(value.data, value.size);

    if (strlen(text) != value.size)
        return fail(failure, "%s must not hold a zero byte", setting->name);
    return setting->kind->read(setting, text, field_of(settings, setting), failure) ||
           fail_within(failure, "%s ", setting->name);
}

static void print_paragraph(FILE *stream, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = HELP_WIDTH;

    for (char **word = words; *word; word++) {
        if (column + 1 + (int)strlen(*word) > HELP_WIDTH)
            column = fprintf(stream, "\n%*s%s", HELP_INDENT, "", *word) - 1;
        else
            column += fprintf(stream, " %s", *word);
    }
    fputc('\n', stream);
}

static void print_setting(FILE *stream, const struct setting *setting)
{
    g_autofree char *value = setting->choices ? g_strjoinv("|", (char **)setting->choices)
                                              : g_strdup(setting->kind->placeholder);

    if (setting->section)
        fprintf(stream, "\n%s:\n", setting->section);
    fprintf(stream, "  --%s %s", setting->name, value);
    if (setting->initial[0])
        fprintf(stream, " (default: %s)", setting->initial);
    if (setting->flags & (SETTING_LIVE | SETTING_RELOAD))
        fputs(setting->flags & SETTING_LIVE ? " [live]" : " [reload]", stream);
    print_paragraph(stream, setting->help);
}

void settings_print_help(FILE *stream)
{
    for (size_t i = 0; i < settings_table_size; i++)
        print_setting(stream, &settings_table[i]);
}

size_t settings_count(void)
{
    return settings_table_size;
}

const char *settings_name(size_t index)
{
    return settings_table[index].name;
}

void settings_show(const struct settings *settings, size_t index, struct buffer *text)
{
    const struct setting *setting = &settings_table[index];

    if (!(setting->flags & SETTING_SECRET))
        setting->kind->show(setting, (const char *)settings + setting->offset, text);
}

char **settings_values(const struct settings *settings)
{
    char **values = g_new0(char *, settings_table_size + 1);

    for (size_t i = 0; i < settings_table_size; i++) {
        struct buffer text = {0};

        settings_table[i].kind->show(&settings_table[i],
                                     (const char *)settings + settings_table[i].offset, &text);
        values[i] = g_strndup(text.size > 0 ? text.data : "", text.size);
        buffer_fini(&text);
    }
    return values;
}

bool settings_can_reload(size_t index)
{
    return settings_table[index].flags & (SETTING_LIVE | SETTING_RELOAD);
}

void settings_swap(struct settings *one, struct settings *other, size_t index)
{
    const struct setting *setting = &settings_table[index];
    g_autofree void *kept = g_memdup2(field_of(one, setting), setting->kind->size);

    memcpy(field_of(one, setting), field_of(other, setting), setting->kind->size);
    memcpy(field_of(other, setting), kept, setting->kind->size);
}

static bool is_named_before(const struct setting *setting, const struct bytes *pairs, size_t at)
{
    for (size_t i = 0; i < at; i += 2) {
        if (settings_find(pairs[i]) == setting)
            return true;
    }
    return false;
}

static bool change_one(struct settings *settings, const struct bytes *pairs, size_t at,
                       struct failure *failure)
{
    const struct setting *setting = settings_find(pairs[at]);

    if (!setting)
        return fail(failure, "Unknown option or number of arguments for CONFIG SET - '%s'",
                    printable(pairs[at]).text);
    if (!(setting->flags & SETTING_LIVE))
        fail(failure, "can't set immutable config");
    else if (is_named_before(setting, pairs, at))
        fail(failure, "duplicate parameter");
    else if (settings_set(settings, setting, pairs[at + 1], failure))
        return true;
    return fail_within(failure, "CONFIG SET failed (possibly related to argument '%s') - ",
                       setting->name);
}

static bool change_all(struct settings *settings, size_t count, const struct bytes *pairs,
                       struct failure *failure)
{
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!change_one(settings, pairs, i, failure))
            return false;
    }
    return true;
}

bool settings_change(struct settings *settings, size_t count, const struct bytes *pairs,
                     struct failure *failure)
{
    struct settings trial;

    settings_init(&trial);

    bool good = change_all(&trial, count, pairs, failure);

    settings_fini(&trial);
    return good && change_all(settings, count, pairs, failure);
}
