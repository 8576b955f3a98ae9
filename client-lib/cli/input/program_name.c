#include "input/program_name.h"

#define OPERATORS ";&|()"

/* Quotes and substitutions stay within their word, as does the & of 2>&1. */
#define TOKEN                                                                                      \
    "(?:\\$(\\((?:[^()]++|(?1))*+\\))|\\$\\{[^}]*+\\}|'[^']*+'|`[^`]*+`|\\\\.|[<>]&|"              \
    "\"(?:\\\\.|\\$(?1)|[^\"])*+\"|[^\\s" OPERATORS "])++|[" OPERATORS "]"

/* Programs that run the command which follows their own arguments. */
static const struct wrapper {
    const char *name;
    const char *valued; /* the letters of the options that take a value */
    int operands;
} wrappers[] = {
    {"chronic", "", 0}, {"env", "uCS", 0},    {"exec", "a", 0},  {"flock", "wE", 1},
    {"nice", "n", 0},   {"ionice", "cn", 0},  {"nohup", "", 0},  {"sudo", "ugpDCT", 0},
    {"time", "fo", 0},  {"timeout", "ks", 1}, {"setsid", "", 0},
};

/* Both the words and the operators. */
static GPtrArray *split(const char *line)
{
    static GRegex *regex;
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) found = NULL;

    if (!regex)
        regex = g_regex_new(TOKEN, G_REGEX_RAW, 0, NULL);
    for (g_regex_match(regex, line, 0, &found); g_match_info_matches(found);
         g_match_info_next(found, NULL))
        g_ptr_array_add(tokens, g_match_info_fetch(found, 0));
    g_ptr_array_add(tokens, NULL);
    return tokens;
}

static bool is_word(const char *token)
{
    return token && !strchr(OPERATORS, token[0]);
}

/* The last part of the word's path, if that is a plain name. Else NULL. */
static char *name_in(const char *word)
{
    g_autofree char *path = g_strndup(word, strcspn(word, "<>"));
    g_autofree char *bare = g_shell_unquote(path, NULL);
    g_autofree char *name = g_path_get_basename(bare && !strpbrk(bare, " \t=") ? bare : "");

    return g_ascii_isalnum(name[0]) &&
                   !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")]
               ? g_steal_pointer(&name)
               : NULL;
}

static const struct wrapper *wrapper_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (g_strcmp0(wrappers[i].name, name) == 0)
            return &wrappers[i];
    }
    return NULL;
}

static char **skip_arguments(const struct wrapper *wrapper, char **token)
{
    for (int operands = wrapper->operands; is_word(*token); token++) {
        const char *word = *token;

        if (word[0] != '-' && operands-- == 0)
            break;
        if (word[0] == '-' && word[1] != '-' && strchr(wrapper->valued, word[strlen(word) - 1]))
            token += is_word(token[1]);
    }
    return token;
}

static bool only_prepares(const char *word)
{
    return g_strv_contains(WORDS("cd", ".", "source", "export", "set", "umask", "ulimit", "sleep",
                                 "test", "[", "[[", "command", "for"),
                           word);
}

char *program_name(const char *line)
{
    g_autoptr(GPtrArray) tokens = split(line);
    const char *second_best = "job";

    for (char **token = (char **)tokens->pdata; *token;) {
        const char *word = *token++;

        if (!is_word(word) || strchr(word, '=') ||
            g_strv_contains(WORDS("{", "!", "if", "then", "while", "do"), word))
            continue;

        g_autofree char *name = name_in(word);
        const struct wrapper *wrapper = wrapper_named(name);

        if (only_prepares(word)) {
            second_best = name ? word : second_best;
            while (is_word(*token))
                token++;
        } else if (wrapper) {
            second_best = wrapper->name;
            token = skip_arguments(wrapper, token);
        } else {
            return g_strdup(name ? name : second_best);
        }
    }
    return g_strdup(second_best);
}
