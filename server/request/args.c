#include "request/args.h"

#include "base/duration.h"
#include "base/timestamp.h"
#include "core/rate.h"
#include "core/status.h"
#include "core/token.h"

#include <inttypes.h>

/* Each reader's failure reads on from the argument's name. */
typedef bool reader_fn(const struct arg *arg, struct value *value, struct failure *failure);

static bool read_name(const struct arg *arg, struct value *value, struct failure *failure)
{
    (void)arg;
    return (value->text.size > 0 && value->text.size <= NAME_MAX_BYTES) ||
           fail(failure, "must have 1 to %d bytes, not %zu", NAME_MAX_BYTES, value->text.size);
}

static bool read_group(const struct arg *arg, struct value *value, struct failure *failure)
{
    (void)arg;
    return value->text.size <= NAME_MAX_BYTES ||
           fail(failure, "must have at most %d bytes, not %zu", NAME_MAX_BYTES, value->text.size);
}

static bool read_receipt(const struct arg *arg, struct value *value, struct failure *failure)
{
    (void)arg;
    value->number = (int64_t)token_read_receipt(bytes_trim(value->text));
    return value->number ||
           fail(failure,
                "'%s' is not a receipt; give the fourth item of the reply to BTAKE or TAKE",
                printable(value->text).text);
}

static bool read_integer(const struct arg *arg, struct value *value, struct failure *failure)
{
    return (bytes_to_integer(bytes_trim(value->text), &value->number) &&
            value->number >= arg->least && value->number <= arg->most) ||
           fail(failure, "must be a whole number from %" PRId64 " to %" PRId64 "%s, not '%s'",
                arg->least, arg->most, arg->type == ARG_ATTEMPTS ? " or UNLIMITED" : "",
                printable(value->text).text);
}

static bool read_attempts(const struct arg *arg, struct value *value, struct failure *failure)
{
    value->number = UNLIMITED;
    return bytes_is_word(value->text, "UNLIMITED") ||
           (arg->flags & ARG_AS_SHOWN && bytes_is_word(value->text, "-1")) ||
           read_integer(arg, value, failure);
}

static bool read_as_shown(const struct arg *arg, struct value *value, int64_t least_us,
                          int64_t most_us)
{
    int64_t ms;

    if (!(arg->flags & ARG_AS_SHOWN) || !bytes_to_integer(value->text, &ms) ||
        ms < least_us / 1000 || ms > most_us / 1000)
        return false;
    value->number = MILLISECONDS(ms);
    return true;
}

static bool read_duration(const struct arg *arg, struct value *value, struct failure *failure)
{
    if (!read_as_shown(arg, value, -LONGEST_DURATION_US, LONGEST_DURATION_US) &&
        !duration_parse(value->text, &value->number, failure))
        return false;
    if (arg->flags & ARG_POSITIVE && value->number <= 0)
        return fail(failure, "must be above zero");
    if (!(arg->flags & ARG_SIGNED) && value->number < 0)
        return fail(failure, "must not be negative");
    value->number = MAX(value->number, 0);
    return true;
}

static bool read_steps(const struct arg *arg, struct value *value, struct failure *failure)
{
    int64_t steps_us[STEPS_MAX];

    if (arg->flags & ARG_AS_SHOWN || !memchr(value->text.data, ',', value->text.size))
        return read_duration(arg, value, failure);
    if (duration_parse_steps(value->text, steps_us, failure) == 0)
        return false;
    value->number = steps_us[0];
    return true;
}

static bool read_time(const struct arg *arg, struct value *value, struct failure *failure)
{
    struct timestamp time;

    if (read_as_shown(arg, value, FIRST_WALL_US - DAYS(1), LAST_WALL_US + 2 * LONGEST_DURATION_US))
        return true;
    if (!timestamp_parse(value->text, &time, failure))
        return false;
    value->number = time.us;
    value->local = time.local;
    return true;
}

static bool read_rate(const struct arg *arg, struct value *value, struct failure *failure)
{
    struct bytes text = value->text;
    const char *slash = memchr(text.data, '/', text.size);
    struct bytes digits = {text.data, slash ? (size_t)(slash - text.data) : 0};
    int64_t count;
    int64_t span_us;

    (void)arg;
    if (!bytes_to_integer(bytes_trim(digits), &count) || count < 1 || count > RATE_MAX)
        return fail(failure,
                    "must be a count from 1 to %d and a duration, such as 100/1m, not '%s'",
                    RATE_MAX, printable(text).text);

    /* 100/s is 100/1s. */
    struct bytes span = bytes_trim(bytes_after(text, digits.size + 1));
    g_autofree char *one = g_strconcat("1", printable(span).text, NULL);

    if (!duration_parse(span.size > 0 && g_ascii_isalpha(span.data[0]) ? bytes_of(one) : span,
                        &span_us, failure))
        return false;
    value->number = rate_of(count, MAX(span_us, 0));
    return span_us > 0 || fail(failure, "needs a duration above zero");
}

static bool read_choice(const struct arg *arg, struct value *value, struct failure *failure)
{
    for (value->number = 0; arg->choices[value->number]; value->number++) {
        if (bytes_is_word(value->text, arg->choices[value->number]))
            return true;
    }

    g_autofree char *choices = g_strjoinv(", ", (char **)arg->choices);

    return fail(failure, "must be one of %s, not '%s'", choices, printable(value->text).text);
}

static const char *label(const struct arg *arg)
{
    return arg->token ? arg->token : arg->name;
}

static bool read_as(const struct arg *arg, struct value *value, struct failure *failure)
{
    static reader_fn *const readers[] = {
        [ARG_QUEUE] = read_name,        [ARG_ID] = read_name,
        [ARG_GROUP] = read_group,       [ARG_RECEIPT] = read_receipt,
        [ARG_INTEGER] = read_integer,   [ARG_ATTEMPTS] = read_attempts,
        [ARG_DURATION] = read_duration, [ARG_TIME] = read_time,
        [ARG_RATE] = read_rate,         [ARG_CHOICE] = read_choice,
        [ARG_STEPS] = read_steps};

    if (!readers[arg->type] ||
        (arg->flags & ARG_RESETTABLE && bytes_is_word(value->text, "DEFAULT")))
        return true;
    return readers[arg->type](arg, value, failure) || fail_within(failure, "%s ", label(arg));
}

struct arg arg_resolve(const struct arg *arg)
{
    static const struct {
        enum arg_type type;
        const char *name;
    } kinds[] = {[FIELD_FLAG] = {ARG_FLAG, NULL},
                 [FIELD_INTEGER] = {ARG_INTEGER, "n"},
                 [FIELD_COUNTER] = {ARG_INTEGER, "n"},
                 [FIELD_ATTEMPTS] = {ARG_ATTEMPTS, "n|UNLIMITED"},
                 [FIELD_CHOICE] = {ARG_CHOICE, NULL},
                 [FIELD_RATE] = {ARG_RATE, "n/duration"},
                 [FIELD_DURATION] = {ARG_DURATION, "duration"},
                 [FIELD_TIME] = {ARG_TIME, "time"},
                 [FIELD_INSTANT] = {ARG_TIME, "time"},
                 [FIELD_TEXT] = {ARG_TEXT, "text"}};
    const struct field *field = arg->field;
    struct arg resolved = *arg;

    if (!field)
        return resolved;
    resolved.type = kinds[field->kind].type;
    if (!arg->name)
        resolved.name = field->choices ? field->name : kinds[field->kind].name;
    resolved.flags |= field->kind == FIELD_DURATION && field->least > 0 ? ARG_POSITIVE : 0;
    if (field->flags & FIELD_HAS_STEPS) {
        resolved.type = ARG_STEPS;
        resolved.name = "duration[,...]";
    }
    resolved.least = field->least;
    resolved.most = field->most;
    resolved.choices = field->choices;
    return resolved;
}

bool args_read_shown(const struct field *field, struct bytes text, struct value *value,
                     struct failure *failure)
{
    struct arg arg = arg_resolve(&(struct arg){field->name, .flags = ARG_AS_SHOWN, .field = field});

    if (field->kind == FIELD_FLAG) {
        arg.type = ARG_INTEGER;
        arg.most = 1;
    }
    *value = (struct value){text, UNSET, false};
    return read_as(&arg, value, failure);
}

static bool read_value(struct args *args, const struct arg *table, size_t index, struct bytes text,
                       struct failure *failure)
{
    const struct arg *arg = &table[index];
    struct value *value = &args->values[index];

    args->given |= BIT(index);
    *value = (struct value){text, UNSET, false};
    if (arg->flags & (ARG_REPEATED | ARG_LISTED))
        g_array_append_val(args->listed, value->text);
    if (!arg->field)
        return read_as(arg, value, failure);

    struct arg resolved = arg_resolve(arg);

    return read_as(&resolved, value, failure);
}

static bool is_flag(const struct arg *arg)
{
    return arg->field ? arg->field->kind == FIELD_FLAG : arg->type == ARG_FLAG;
}

/* The index of the option with this token, or else of the end of the table. */
static size_t find_option(const struct arg *table, size_t index, struct bytes word)
{
    while (table[index].type && !(table[index].token && bytes_is_word(word, table[index].token)))
        index++;
    return index;
}

bool args_is_option(const struct arg *table, struct bytes word)
{
    return table[find_option(table, 0, word)].type != ARG_END;
}

static bool has_option(const struct arg *table, const char *token)
{
    return args_is_option(table, bytes_of(token));
}

static bool fail_as_unknown(const struct arg *table, struct bytes word, struct failure *failure)
{
    bool is_number = word.size > 0 && g_ascii_isdigit(word.data[0]);
    const char *hint = "";
    struct failure no_duration;
    int64_t us;

    if (is_number && has_option(table, "TIMEOUT"))
        return fail(failure, "unknown option '%s'; to limit the wait, write TIMEOUT %s%s",
                    printable(word).text, printable(word).text,
                    duration_parse(word, &us, &no_duration) ? "" : "s");
    if (has_option(table, "OR") && bytes_is_word(word, "GROUP"))
        hint = "; groups take turns, and a take cannot choose one";
    else if (has_option(table, "OR"))
        hint = bytes_is_word(word, "TIMEOUT") ? "; only BTAKE waits" : "; put OR between queues";
    else if (has_option(table, "TZ") && (is_number || (word.size > 0 && word.data[0] == '*')))
        hint = "; put a value that holds spaces in quotes";
    return fail(failure, "unknown option '%s'%s", printable(word).text, hint);
}

static bool fail_as_pointless(const struct arg *table, const struct arg *arg,
                              struct failure *failure)
{
    const char *joint = "";

    fail(failure, "%s needs ", label(arg));
    for (uint64_t rest = arg->needs; rest; rest &= rest - 1, joint = " or ") {
        g_strlcat(failure->text, joint, sizeof failure->text);
        g_strlcat(failure->text, label(&table[__builtin_ctzll(rest)]), sizeof failure->text);
    }
    return false;
}

static bool check_together(const struct args *args, const struct arg *table,
                           struct failure *failure)
{
    for (uint64_t rest = args->given; rest; rest &= rest - 1) {
        const struct arg *arg = &table[__builtin_ctzll(rest)];

        if (arg->excludes & args->given)
            return fail(failure, "%s and %s cannot be given together",
                        label(&table[__builtin_ctzll(arg->excludes & args->given)]), label(arg));
    }
    for (uint64_t rest = args->given; rest; rest &= rest - 1) {
        const struct arg *arg = &table[__builtin_ctzll(rest)];

        if (arg->needs && !(arg->needs & args->given))
            return fail_as_pointless(table, arg, failure);
    }
    return true;
}

static bool read_options(struct args *args, const struct arg *table, size_t first, size_t count,
                         const struct bytes *words, struct failure *failure)
{
    for (size_t at = 0; at < count; at++) {
        size_t index = find_option(table, first, words[at]);
        const struct arg *arg = &table[index];

        if (!arg->type)
            return fail_as_unknown(table, words[at], failure);
        if (args_has(args, index) && !(arg->flags & ARG_REPEATED))
            return fail(failure, "%s is given twice", arg->token);
        if (arg->flags & ARG_PAIRED && at + 2 >= count)
            return fail(failure, "%s needs two values, %s and %s", arg->token, arg->name,
                        arg[1].name);
        if (!is_flag(arg) && ++at == count)
            return fail(failure, "%s needs a value", arg->token);
        if (!read_value(args, table, index, words[at], failure))
            return false;
        if (arg->flags & ARG_PAIRED && !read_value(args, table, index + 1, words[++at], failure))
            return fail_within(failure, "%s's ", arg->token);
    }
    return check_together(args, table, failure);
}

bool args_parse(struct args *args, const struct arg *table, size_t count, const struct bytes *words,
                struct failure *failure)
{
    size_t index = 0;
    size_t at = 0;

    args->given = 0;
    if (args->listed->len > 0)
        g_array_set_size(args->listed, 0);
    for (; table[index].type && !table[index].token && at < count; index++) {
        if (table[index].flags & ARG_OPTIONAL && table[index].type != ARG_TEXT &&
            args_is_option(table, words[at]))
            continue;
        do {
            if (!read_value(args, table, index, words[at++], failure))
                return false;
        } while (table[index].flags & ARG_REPEATED && at < count &&
                 !table[find_option(table, index, words[at])].type);
    }
    return read_options(args, table, index, count - at, words + at, failure);
}

void args_store(const struct args *args, const struct arg *table, uint64_t which, void *base)
{
    for (uint64_t rest = args->given & which; rest; rest &= rest - 1) {
        const struct field *field = table[__builtin_ctzll(rest)].field;
        const struct value *value = &args->values[__builtin_ctzll(rest)];

        if (field->kind == FIELD_TEXT)
            field_set_text(field, base, value->text);
        else
            field_set_number(field, base, field->kind == FIELD_FLAG ? 1 : value->number);
    }
}

size_t args_least(const struct arg *table, bool *more)
{
    size_t least = 0;

    while (table[least].type && !table[least].token && !(table[least].flags & ARG_OPTIONAL))
        least++;
    *more = table[least].type || (least > 0 && table[least - 1].flags & ARG_REPEATED);
    return least;
}
