#include "config/values.h"

#include "base/duration.h"
#include "base/timestamp.h"
#include "config/path.h"

#include <glib.h>
#include <inttypes.h>

static bool read_in_base(const struct setting *setting, const char *text, unsigned base,
                         int64_t *field)
{
    gint64 number;

    if (!g_ascii_string_to_signed(text, base, setting->least, setting->most, &number, NULL))
        return false;
    *field = number;
    return true;
}

static bool read_integer(const struct setting *setting, const char *text, void *field,
                         struct failure *failure)
{
    return read_in_base(setting, text, 10, field) ||
           fail(failure, "must be a whole number from %" PRId64 " to %" PRId64, setting->least,
                setting->most);
}

static void show_integer(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    buffer_printf(text, "%" PRId64, *(const int64_t *)field);
}

static bool read_octal(const struct setting *setting, const char *text, void *field,
                       struct failure *failure)
{
    return read_in_base(setting, text, 8, field) ||
           fail(failure, "must be permissions in octal, such as 770");
}

static void show_octal(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    buffer_printf(text, "%" PRIo64, (uint64_t) * (const int64_t *)field);
}

/* As in redis.conf, k is 1000 and kb is 1024. 0 for no unit of size. */
static double size_unit(struct bytes name)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},         {"b", 1},       {"k", 1e3},     {"kb", 0x1p10},
                 {"kib", 0x1p10}, {"m", 1e6},     {"mb", 0x1p20}, {"mib", 0x1p20},
                 {"g", 1e9},      {"gb", 0x1p30}, {"gib", 0x1p30}};

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (bytes_is_word(name, units[i].name))
            return units[i].bytes;
    }
    return 0;
}

static bool read_size(const struct setting *setting, const char *text, void *field,
                      struct failure *failure)
{
    char *end;
    double bytes = g_ascii_strtod(text, &end);
    double unit = size_unit(bytes_trim(bytes_of(end)));

    if (!g_ascii_isdigit(text[0]) || end != text + strspn(text, "0123456789.") || unit == 0)
        return fail(failure, "must be a size, such as 512kb, 64mb or 2gb");
    bytes *= unit;
    if (bytes < (double)setting->least || bytes > (double)setting->most)
        return fail(failure, "must be from %" PRId64 " to %" PRId64 " bytes", setting->least,
                    setting->most);
    *(int64_t *)field = (int64_t)bytes;
    return true;
}

static bool read_duration(const struct setting *setting, const char *text, void *field,
                          struct failure *failure)
{
    int64_t us;

    if (!duration_parse(bytes_of(text), &us, failure))
        return false;
    if (us < setting->least)
        return fail(failure, "must be at least %s", duration_format(setting->least).text);
    *(int64_t *)field = us;
    return true;
}

static void show_duration(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    buffer_printf(text, "%s", duration_format(*(const int64_t *)field).text);
}

static bool read_time(const struct setting *setting, const char *text, void *field,
                      struct failure *failure)
{
    struct timestamp time = {.us = NEVER_US};

    (void)setting;
    if (text[0] && !timestamp_parse(bytes_of(text), &time, failure))
        return false;
    if (time.local)
        return fail(failure, "needs an offset, such as Z or +02:00");
    *(int64_t *)field = time.us;
    return true;
}

static void show_time(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    if (*(const int64_t *)field != NEVER_US)
        buffer_printf(text, "%" PRId64, floor_ms(*(const int64_t *)field));
}

static bool read_switch(const struct setting *setting, const char *text, void *field,
                        struct failure *failure)
{
    bool yes = bytes_is_word(bytes_of(text), "yes");

    (void)setting;
    if (!yes && !bytes_is_word(bytes_of(text), "no"))
        return fail(failure, "must be yes or no");
    *(bool *)field = yes;
    return true;
}

static void show_switch(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    buffer_printf(text, "%s", *(const bool *)field ? "yes" : "no");
}

static bool read_choice(const struct setting *setting, const char *text, void *field,
                        struct failure *failure)
{
    for (int i = 0; setting->choices[i]; i++) {
        if (bytes_is_word(bytes_of(text), setting->choices[i])) {
            *(int *)field = i;
            return true;
        }
    }

    g_autofree char *choices = g_strjoinv(", ", (char **)setting->choices);

    return fail(failure, "must be one of %s", choices);
}

static void show_choice(const struct setting *setting, const void *field, struct buffer *text)
{
    buffer_printf(text, "%s", setting->choices[*(const int *)field]);
}

static void release_text(void *field)
{
    g_free(*(char **)field);
}

static bool read_text(const struct setting *setting, const char *text, void *field,
                      struct failure *failure)
{
    if (setting->least > 0 && !text[0])
        return fail(failure, "must not be empty");
    release_text(field);
    *(char **)field = g_strdup(text);
    return true;
}

static bool read_path(const struct setting *setting, const char *text, void *field,
                      struct failure *failure)
{
    g_autofree char *path = path_expand(text, failure);

    return path && read_text(setting, path, field, failure);
}

static void show_text(const struct setting *setting, const void *field, struct buffer *text)
{
    (void)setting;
    buffer_printf(text, "%s", *(char *const *)field);
}

static void release_list(void *field)
{
    g_strfreev(*(char ***)field);
}

static bool read_list(const struct setting *setting, const char *text, void *field,
                      struct failure *failure)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));

    (void)setting;
    if (!trimmed[0])
        return fail(failure, "must not be empty");
    release_list(field);
    *(char ***)field = g_regex_split_simple("[\\s,]+", trimmed, G_REGEX_RAW, 0);
    return true;
}

static void show_list(const struct setting *setting, const void *field, struct buffer *text)
{
    g_autofree char *joined = g_strjoinv(" ", *(char **const *)field);

    show_text(setting, &joined, text);
}

const struct setting_kind setting_integer = {"N", sizeof(int64_t), read_integer, show_integer,
                                             NULL};
const struct setting_kind setting_octal = {"MODE", sizeof(int64_t), read_octal, show_octal, NULL};
const struct setting_kind setting_size = {"SIZE", sizeof(int64_t), read_size, show_integer, NULL};
const struct setting_kind setting_duration = {"DURATION", sizeof(int64_t), read_duration,
                                              show_duration, NULL};
const struct setting_kind setting_time = {"TIME", sizeof(int64_t), read_time, show_time, NULL};
const struct setting_kind setting_switch = {"yes|no", sizeof(bool), read_switch, show_switch, NULL};
const struct setting_kind setting_choice = {"WORD", sizeof(int), read_choice, show_choice, NULL};
const struct setting_kind setting_text = {"TEXT", sizeof(char *), read_text, show_text,
                                          release_text};
const struct setting_kind setting_path = {"PATH", sizeof(char *), read_path, show_text,
                                          release_text};
const struct setting_kind setting_list = {"WORD...", sizeof(char **), read_list, show_list,
                                          release_list};
