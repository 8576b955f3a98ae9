/* The manual names all that the tables hold. */
#include "command/job_map_read.h"
#include "command/table.h"
#include "core/job_fields.h"
#include "support/check.h"

static char *read_page(const char *path)
{
    char *text;

    require(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void assert_matches(const char *page, const char *format, const char *name,
                           const char *option)
{
    g_autofree char *pattern = g_strjoin("", format, name, option ? "\\b.*(\\n .*)*\\b" : "",
                                         option ? option : "", "\\b(?!-)", NULL);

    if (!g_regex_match_simple(pattern, page, G_REGEX_MULTILINE, 0))
        fail_test("the manual lacks %s %s", name, option ? option : "");
}

/* A command's synopsis starts a line or a code span, and goes on over indented lines. */
static void check_commands(const char *page, const struct command *commands)
{
    for (const struct command *command = commands; command->name; command++) {
        assert_matches(page, "(^|`)", command->name, NULL);
        for (const struct arg *arg = command->args; arg->type; arg++) {
            if (arg->token)
                assert_matches(page, "(^|`)", command->name, arg->token);
        }
        if (command->subcommands)
            check_commands(page, command->subcommands);
    }
}

static void every_command_and_option_is_in_the_manual(void **state)
{
    g_autofree char *page = read_page("docs/commands.md");
    const struct field *tables[] = {spec_fields,  option_fields, setting_fields, status_fields,
                                    notes_fields, tally_fields,  schedule_fields};

    (void)state;
    for (const struct command_family *family = all_commands.families; family->group; family++)
        check_commands(page, family->commands);
    for (const struct arg *field = job_load_args; field->type; field++)
        assert_matches(page, "`", field->token, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct field *field = tables[i]; field->kind; field++) {
            if (field->name)
                assert_matches(page, "`", field->name, NULL);
        }
    }
}

static void every_setting_is_in_the_manual(void **state)
{
    g_autofree char *page = read_page("docs/configuration.md");

    (void)state;
    for (size_t i = 0; i < settings_count(); i++)
        assert_matches(page, "^\\| `", settings_name(i), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_and_option_is_in_the_manual),
        cmocka_unit_test(every_setting_is_in_the_manual),
    };

    return RUN_TESTS(tests);
}
