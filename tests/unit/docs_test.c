/* The manual names all that the tables hold. */
#include "command/job_map_read.h"
#include "command/table.h"
#include "core/job_fields.h"
#include "support/check.h"

#include <glob.h>

static char *read_page(const char *path)
{
    char *text;

    require(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static char *read_reference(void)
{
    GString *text = g_string_new("");
    glob_t pages;

    require(glob("docs/commands.md", 0, NULL, &pages) == 0);
    require(glob("docs/commands/*.md", GLOB_APPEND, NULL, &pages) == 0);
    for (size_t i = 0; i < pages.gl_pathc; i++) {
        g_autofree char *page = read_page(pages.gl_pathv[i]);

        g_string_append(text, page);
    }
    globfree(&pages);
    return g_string_free(text, false);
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
    g_autofree char *page = read_reference();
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

static void assert_has_section(const char *page, const char *name)
{
    g_autofree char *heading = g_strdup_printf("\n## %s\n\n```\n%s", name, name);
    g_autofree char *transcript = g_strdup_printf("^```delayq\n[^`]*^(\\w: )?%s\\b", name);
    const char *start = strstr(page, heading);

    if (!start)
        fail_test("%s has no section that opens with its syntax", name);

    g_auto(GStrv) sections = g_strsplit(start + 1, "\n## ", 2);

    if (!g_regex_match_simple(transcript, sections[0], G_REGEX_MULTILINE, 0))
        fail_test("the section on %s has no transcript that uses it", name);
    assert_contains(sections[0], "**Reply:**");
}

static void every_command_for_jobs_has_a_section(void **state)
{
    const char *from_redis[] = {"connection", "server", "cluster", "sentinel", NULL};
    g_autofree char *page = read_reference();

    (void)state;
    for (const struct command_family *family = all_commands.families; family->group; family++) {
        if (g_strv_contains(from_redis, family->group))
            continue;
        for (const struct command *command = family->commands; command->name; command++)
            assert_has_section(page, command->name);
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
        cmocka_unit_test(every_command_for_jobs_has_a_section),
        cmocka_unit_test(every_setting_is_in_the_manual),
    };

    return RUN_TESTS(tests);
}
