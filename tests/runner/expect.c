#include "runner/expect.h"

#include "base/duration.h"

struct matcher {
    char **token;
    GHashTable *names;
    bool resp3;
};

bool expect_read_time(const char *word, int64_t *ms)
{
    int64_t us = 0;
    struct failure failure;

    if (strcmp(word, "T") != 0 && !(word[0] == 'T' && strchr("+-", word[1]) &&
                                    duration_parse(bytes_of(word + 1), &us, &failure)))
        return false;
    *ms = CASE_START_MS + us / 1000;
    return true;
}

static bool read_number(const char *word, int64_t *number)
{
    g_autoptr(GDateTime) time =
        g_str_has_suffix(word, "Z") ? g_date_time_new_from_iso8601(word, NULL) : NULL;

    if (time)
        *number = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
    return time || expect_read_time(word, number) || bytes_to_integer(bytes_of(word), number);
}

static bool holds_error(const struct answer *answer)
{
    for (size_t i = 0; i < answer->items->len; i++) {
        if (holds_error(answer->items->pdata[i]))
            return true;
    }
    return answer->type == ANSWER_ERROR;
}

static bool has_prefix(const struct answer *answer, const char *dashed)
{
    return answer->type == ANSWER_ERROR && g_str_has_prefix(answer->text, dashed + 1) &&
           answer->text[strlen(dashed + 1)] == ' ';
}

static bool match_name(struct matcher *matcher, const char *name, const struct answer *answer)
{
    if (!g_hash_table_contains(matcher->names, name))
        g_hash_table_insert(matcher->names, g_strdup(name), answer_ref(answer));

    g_autofree char *known = answer_show(g_hash_table_lookup(matcher->names, name));
    g_autofree char *given = answer_show(answer);

    return answer->type != ANSWER_NULL && strcmp(known, given) == 0;
}

static bool match_word(struct matcher *matcher, const char *word, const struct answer *answer)
{
    int64_t number;

    if (holds_error(answer))
        return word[0] == '-' && has_prefix(answer, word);
    if (strcmp(word, "_") == 0)
        return true;
    if (strcmp(word, "nil") == 0)
        return answer->type == ANSWER_NULL;
    if (word[0] == '$')
        return match_name(matcher, word, answer);
    if (read_number(word, &number))
        return answer->type == ANSWER_INTEGER && g_ascii_strtoll(answer->text, NULL, 10) == number;

    struct bytes text =
        word[0] == '"' ? (struct bytes){word + 1, strlen(word) - 2} : bytes_of(word);

    return answer->type == ANSWER_TEXT && bytes_equal(text, bytes_of(answer->text));
}

static bool skip(struct matcher *matcher, const char *token)
{
    bool there = *matcher->token && strcmp(*matcher->token, token) == 0;

    matcher->token += there;
    return there;
}

static const struct answer *field_of(const struct answer *map, const char *name)
{
    for (size_t i = 0; i + 1 < map->items->len; i += 2) {
        if (g_strcmp0(((struct answer *)map->items->pdata[i])->text, name) == 0)
            return map->items->pdata[i + 1];
    }
    return NULL;
}

static bool match(struct matcher *matcher, const struct answer *answer)
{
    if (!answer || !*matcher->token)
        return false;
    if (skip(matcher, "[")) {
        for (size_t i = 0; i < answer->items->len; i++) {
            if (skip(matcher, "]") || !match(matcher, answer->items->pdata[i]))
                return false;
        }
        return answer->type == ANSWER_LIST && skip(matcher, "]");
    }
    if (skip(matcher, "{")) {
        while (!skip(matcher, "}")) {
            if (!*matcher->token || !match(matcher, field_of(answer, *matcher->token++)))
                return false;
        }
        return answer->type == (matcher->resp3 ? ANSWER_MAP : ANSWER_LIST);
    }
    return match_word(matcher, *matcher->token++, answer);
}

static bool match_error(char **words, const struct answer *answer)
{
    if (!has_prefix(answer, *words))
        return false;
    while (*++words) {
        g_autofree char *escaped = g_regex_escape_string(*words, -1);
        g_autofree char *whole_word = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);

        if (!g_regex_match_simple(whole_word, answer->text, G_REGEX_CASELESS, 0))
            return false;
    }
    return true;
}

static char **split(const char *pattern)
{
    g_autoptr(GStrvBuilder) tokens = g_strv_builder_new();

    while (*(pattern += strspn(pattern, " "))) {
        size_t size =
            *pattern == '"' ? strcspn(pattern + 1, "\"") + 2 : MAX(strcspn(pattern, " []{}"), 1);
        g_autofree char *token = g_strndup(pattern, size);

        g_strv_builder_add(tokens, token);
        pattern += strlen(token);
    }
    return g_strv_builder_end(tokens);
}

bool expect_matches(const char *pattern, const struct answer *answer, GHashTable *names, bool resp3)
{
    g_auto(GStrv) tokens = split(pattern);
    struct matcher matcher = {tokens, names, resp3};

    if (!tokens[0])
        return !holds_error(answer);
    if (tokens[0][0] == '-' && g_ascii_isupper(tokens[0][1]))
        return match_error(tokens, answer);
    return match(&matcher, answer) && !*matcher.token;
}
