/* Reads settings from a file and from flags. */
#include "config/settings.h"

#include "base/words.h"
#include "config/path.h"
#include "config/text_file.h"

static bool set_by_name(struct settings *settings, struct bytes name, struct bytes value,
                        size_t words, struct failure *failure)
{
    const struct setting *setting = settings_find(name);

    if (!setting)
        return fail(failure, "unknown setting '%s'; --help lists them", printable(name).text);
    if (words == 0)
        return fail(failure, "%s needs a value", setting->name);
    if (words > 1 && (setting->kind == &setting_text || setting->kind == &setting_path))
        return fail(failure,
                    "%s takes one value; quote one that holds spaces, and give a configuration "
                    "file before any flag",
                    setting->name);
    return settings_set(settings, setting, value, failure);
}

/* Joins the words after a setting's name with single spaces, up to a comment. */
static bool read_value(struct bytes line, struct buffer *value, size_t *words,
                       struct failure *failure)
{
    for (*words = 0; (line = bytes_trim(line)).size > 0; ++*words) {
        /* A first word may start with #, as a password might. */
        if (line.data[0] == '#' && (*words > 0 || line.size == 1 || g_ascii_isspace(line.data[1])))
            break;
        if (*words > 0)
            buffer_append(value, " ", 1);
        if (word_read(&line, value) == WORD_UNBALANCED)
            return fail(failure, "unbalanced quotes");
    }
    return true;
}

static bool read_line(void *settings, struct bytes line, struct failure *failure)
{
    struct bytes name = {line.data, 0};
    struct buffer value = {0};
    size_t words;

    while (name.size < line.size && !g_ascii_isspace(line.data[name.size]) &&
           line.data[name.size] != '=')
        name.size++;
    line = bytes_trim(bytes_after(line, name.size));
    if (line.size > 0 && line.data[0] == '=' &&
        (line.data == name.data + name.size || (line.size > 1 && g_ascii_isspace(line.data[1]))))
        return fail(failure, "write '%s VALUE', without '='", printable(name).text);

    bool good = read_value(line, &value, &words, failure) &&
                set_by_name(settings, name, buffer_bytes(&value), words, failure);

    buffer_fini(&value);
    return good;
}

static bool read_file(struct settings *settings, const char *typed, struct failure *failure)
{
    g_autofree char *path = path_expand(typed, failure);
    g_autofree char *text = path ? text_file_read(path, "configuration file", failure) : NULL;

    if (!text)
        return false;
    settings->file = g_canonicalize_filename(path, NULL);
    return text_file_each_line(path, text, read_line, settings, failure);
}

static bool is_flag(const char *argument)
{
    return g_str_has_prefix(argument, "--");
}

/* Reads `--name value ...` or `--name=value`, and says how many arguments that was. */
static bool read_flag(struct settings *settings, int count, char **arguments, int *used,
                      struct failure *failure)
{
    struct bytes name = {arguments[0] + 2, strcspn(arguments[0] + 2, "=")};
    struct buffer value = {0};
    size_t words = name.data[name.size] == '=';

    if (words > 0)
        buffer_printf(&value, "%s", name.data + name.size + 1);
    for (*used = 1; *used < count && !is_flag(arguments[*used]); ++*used)
        buffer_printf(&value, "%s%s", words++ > 0 ? " " : "", arguments[*used]);

    bool good = set_by_name(settings, name, buffer_bytes(&value), words, failure);

    buffer_fini(&value);
    return good;
}

/* Sets the secret called `name` from the file that NAME-file gives, if any. */
static bool read_secret(const char *name, const char *path, char **secret, struct failure *failure)
{
    if (!path[0])
        return true;
    if ((*secret)[0])
        return fail(failure, "%s and %s-file are both set; keep one", name, name);

    g_autofree char *what = g_strconcat(name, "-file", NULL);
    g_autofree char *text = text_file_read(path, what, failure);

    if (!text)
        return false;
    if (!g_utf8_validate(text, -1, NULL))
        return fail(failure, "the %s %s is not in UTF-8", what, path);
    if (!g_strstrip(text)[0])
        return fail(failure, "the %s %s is empty", what, path);
    if (strpbrk(text, "\r\n"))
        return fail(failure, "the %s %s has several lines; it must hold only the value", what,
                    path);
    g_free(*secret);
    *secret = g_steal_pointer(&text);
    return true;
}

bool settings_load(struct settings *settings, int count, char **arguments, struct failure *failure)
{
    for (int i = 0, used = 1; i < count; i += used) {
        if (is_flag(arguments[i])) {
            if (!read_flag(settings, count - i, arguments + i, &used, failure))
                return false;
        } else if (i > 0 || arguments[i][0] == '-') {
            return fail(failure, "unexpected argument '%s'; settings are given as --name value",
                        printable(bytes_of(arguments[i])).text);
        } else if (!read_file(settings, arguments[i], failure)) {
            return false;
        }
    }
    return read_secret("requirepass", settings->requirepass_file, &settings->requirepass,
                       failure) &&
           read_secret("postgres", settings->postgres_file, &settings->postgres, failure) &&
           settings_check_sharing(settings, failure);
}
