#include "input/crontab_line.h"

#include "output/format.h"

#define BLANKS " \t"

enum {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    COLUMNS
};

static const struct column {
    const char *name;
    unsigned least;
    unsigned most;
    const char *const *words;
} columns[COLUMNS] = {
    {"minute", 0, 59, WORDS(NULL)},
    {"hour", 0, 23, WORDS(NULL)},
    {"day of the month", 1, 31, WORDS(NULL)},
    {"month", 1, 12,
     WORDS("january", "february", "march", "april", "may", "june", "july", "august", "september",
           "october", "november", "december")},
    {"day of the week", 0, 7,
     WORDS("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")},
};

/* Takes over the problem. */
static bool reject(struct crontab_line *line, enum crontab_kind kind, char *problem)
{
    line->kind = kind;
    line->problem = problem;
    return false;
}

static bool reject_word(struct crontab_line *line, const char *word, const char *expected)
{
    g_autofree char *shown = format_text(delayq_str(word), 40);

    return reject(line, CRONTAB_BAD,
                  word[0] ? g_strdup_printf("'%s' is no %s", shown, expected)
                          : g_strdup_printf("the %s is missing", expected));
}

/* Empty at the end of the line. */
static char *take_word(const char **text)
{
    const char *start = *text;
    size_t size = strcspn(start, BLANKS);

    *text += size + strspn(start + size, BLANKS);
    return g_strndup(start, size);
}

static char *unquote(char *text)
{
    size_t size = strlen(text);

    if (size >= 2 && strchr("'\"", text[0]) && text[size - 1] == text[0]) {
        memmove(text, text + 1, size - 2);
        text[size - 2] = '\0';
    }
    return text;
}

/* Nothing in a value is expanded, and a # there starts no comment. */
static bool read_variable(struct crontab_line *line, const char *text)
{
    size_t size = strcspn(text, BLANKS "=");
    const char *equals = text + size + strspn(text + size, BLANKS);

    if (*equals != '=' || size == 0 || text[0] == '-')
        return false;
    line->kind = CRONTAB_VARIABLE;
    line->name = unquote(g_strndup(text, size));
    line->value = unquote(g_strstrip(g_strdup(equals + 1)));
    return true;
}

static bool read_value(const struct column *column, const char *text, guint64 *value)
{
    for (const char *const *word = column->words; *word; word++) {
        *value = column->least + (guint64)(word - column->words);
        if (strcmp(*word, text) == 0 || (strlen(text) == 3 && g_str_has_prefix(*word, text)))
            return true;
    }
    return g_ascii_string_to_unsigned(text, 10, column->least, column->most, value, NULL);
}

/* Cuts the text at the mark, and returns what followed it, or NULL. */
static char *cut_at(char *text, char mark)
{
    char *rest = strchr(text, mark);

    if (rest)
        *rest++ = '\0';
    return rest;
}

/*
 * A bit for each value, or 0 if the range is bad. It may wrap, as the server allows. Adds it to the
 * schedule, with a step no longer than the field: cron takes a longer one to mean the same.
 */
static uint64_t read_range(const struct column *column, char *text, GString *schedule)
{
    const char *step_text = cut_at(text, '/');

    g_string_append(schedule, text);

    const char *end = cut_at(text, '-');
    guint64 first = column->least;
    guint64 last = column->most;
    guint64 step = 1;

    if ((step_text && !g_ascii_string_to_unsigned(step_text, 10, 1, G_MAXINT, &step, NULL)) ||
        ((end || strcmp(text, "*") != 0) && !read_value(column, text, &first)) ||
        (end && !read_value(column, end, &last)))
        return 0;
    if (!end && !step_text && text[0] != '*')
        last = first;

    guint64 size = column->most - column->least + 1;
    uint64_t values = 0;

    if (step_text)
        g_string_append_printf(schedule, "/%u", (unsigned)MIN(step, size));
    for (guint64 value = first; value <= last + (last < first ? size : 0); value += step)
        values |= UINT64_C(1) << (value > column->most ? value - size : value);
    return values;
}

static bool read_field(struct crontab_line *line, const struct column *column, const char *field,
                       uint64_t *values, GString *schedule)
{
    g_auto(GStrv) ranges = g_strsplit(field, ",", -1);
    bool good = ranges[0] != NULL;

    if (strchr(field, '~'))
        return reject(line, CRONTAB_UNSUPPORTED,
                      g_strdup("~ picks a time at random; give a fixed one, and \"spread\""));
    for (char **range = ranges; good && *range; range++) {
        g_string_append(schedule, range > ranges ? "," : column > columns ? " " : "");

        uint64_t more = read_range(column, *range, schedule);

        *values |= more;
        good = more != 0;
    }
    return good || reject_word(line, field, column->name);
}

/* The 31st of February is a known way to turn a job off. */
static bool has_a_date(uint64_t days, uint64_t months)
{
    for (GDateMonth month = G_DATE_JANUARY; month <= G_DATE_DECEMBER; month++) {
        if (months >> month & 1 && days % (UINT64_C(2) << g_date_get_days_in_month(month, 2000)))
            return true;
    }
    return false;
}

static bool read_nickname(struct crontab_line *line, const char **text)
{
    g_autofree char *word = take_word(text);

    line->schedule = g_ascii_strdown(word, -1);
    if (strcmp(line->schedule, "@reboot") == 0)
        return reject(line, CRONTAB_UNSUPPORTED,
                      g_strdup("@reboot is no schedule; leave it to cron or a systemd unit"));
    return g_strv_contains(WORDS("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly",
                                 "@annually"),
                           line->schedule) ||
           reject_word(line, word, "schedule that cron knows");
}

static bool read_fields(struct crontab_line *line, const char **text)
{
    g_autoptr(GString) schedule = g_string_new("");
    uint64_t values[COLUMNS] = {0};
    bool needs_date = false;

    for (size_t i = 0; i < COLUMNS; i++) {
        g_autofree char *word = take_word(text);
        g_autofree char *field = g_ascii_strdown(word, -1);

        if (!read_field(line, &columns[i], field, &values[i], schedule))
            return false;
        needs_date |= i == WEEKDAY && field[0] == '*';
    }
    line->schedule = g_strdup(schedule->str);
    if (**text == '*' || **text == '?')
        return reject(line, CRONTAB_BAD,
                      g_strdup("there is a sixth time field; a crontab has five"));
    return !needs_date || has_a_date(values[DAY], values[MONTH]) ||
           reject(line, CRONTAB_UNSUPPORTED, g_strdup("no month has that day, so it never runs"));
}

static bool read_user(struct crontab_line *line, const char **text)
{
    const char *user = line->user = take_word(text);

    return (user[0] && user[0] != '-' && !user[strspn(user, USER_LETTERS)]) ||
           reject_word(line, user, "user name");
}

/* The first % ends the command, and each further one is a newline of its input. \% is a %. */
static void read_command(struct crontab_line *line, const char *text)
{
    GString *part = g_string_new("");

    for (; *text; text++) {
        if (text[0] == '\\' && text[1]) {
            g_string_append(part, *++text == '%' ? "" : "\\");
            g_string_append_c(part, *text);
        } else if (*text == '%' && !line->command) {
            line->command = g_strdup(part->str);
            g_string_truncate(part, 0);
        } else {
            g_string_append_c(part, *text == '%' ? '\n' : *text);
        }
    }
    if (line->command && part->len > 0 && part->str[part->len - 1] != '\n')
        g_string_append_c(part, '\n');
    *(line->command ? &line->input : &line->command) = g_string_free(part, false);

    /* A blank after a backslash is part of a word. */
    for (size_t size = strlen(line->command);
         size > 1 && strchr(BLANKS, line->command[size - 1]) && line->command[size - 2] != '\\';)
        line->command[--size] = '\0';
    if (!line->command[0])
        reject_word(line, "", "command");
}

struct crontab_line crontab_line_read(const char *text, bool has_user)
{
    struct crontab_line line = {.kind = CRONTAB_BLANK};

    text += strspn(text, BLANKS);
    if (!text[0] || text[0] == '#' || read_variable(&line, text))
        return line;
    line.kind = CRONTAB_JOB;
    text += text[0] == '-'; /* cronie's mark for a job that it is not to log */
    if ((text[0] == '@' ? read_nickname(&line, &text) : read_fields(&line, &text)) &&
        (!has_user || read_user(&line, &text)))
        read_command(&line, text);
    return line;
}

void crontab_line_fini(struct crontab_line *line)
{
    g_free(line->name);
    g_free(line->value);
    g_free(line->schedule);
    g_free(line->user);
    g_free(line->command);
    g_free(line->input);
    g_free(line->problem);
}
