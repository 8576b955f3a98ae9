/* What each rule of an ACL file means, and what is said of a bad one. */
#include "access/acl_file.h"
#include "support/check.h"

#define HASH_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static const char *name_command(const void *unused, struct bytes name)
{
    (void)unused;
    if (bytes_is_word(name, "client|list"))
        return "CLIENT LIST";
    return bytes_is_word(name, "client") ? "CLIENT" : bytes_is_word(name, "job") ? "JOB" : NULL;
}

static struct user *user_of(const char *text)
{
    g_autoptr(GTree) users = users_new();
    struct failure failure;

    if (!acl_file_parse(users, "f", text, name_command, NULL, &failure))
        fail_test("%s", failure.text);
    return user_ref(g_tree_lookup(users, "u"));
}

static void rules_apply_from_left_to_right(void **state)
{
    static const char *const cases[][2] = {
        {"user u", "user u off &* -@all"},
        {"USER u ON >abc allkeys AllCommands -JOB", "user u on #" HASH_OF_ABC " ~* &* +@all -job"},
        {"user u >abc nopass", "user u off nopass &* -@all"},
        {"user u nopass #" HASH_OF_ABC, "user u off #" HASH_OF_ABC " &* -@all"},
        {"user u on >x ~a +@all reset ~b", "user u off ~b &* -@all"},
        {"user u ~a resetkeys >x resetpass +job nocommands", "user u off &* -@all"},
        {"user u on sanitize-payload resetchannels &a* +@connection +client|list",
         "user u on &* -@all +@connection +client|list"},
        {"# who\r\n\r\n\tuser  u\ton +@read # for now\r\n", "user u on &* -@all +@read"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t from = 0; from < 2; from++) {
            struct user *user = user_of(cases[i][from]);
            struct buffer line = {0};

            user_describe(user, &line);
            buffer_append(&line, "", 1);
            assert_string_equal(line.data, cases[i][1]);
            buffer_fini(&line);
            user_unref(user);
        }
    }
}

static void a_rule_is_for_its_command_and_the_subcommands(void **state)
{
    struct user *user = user_of("user u on +client -client|list +job");

    (void)state;
    assert_true(user_allows(user, "CLIENT KILL", CATEGORY_ADMIN));
    assert_false(user_allows(user, "CLIENT LIST", CATEGORY_ADMIN));
    assert_true(user_allows(user, "JOB", CATEGORY_READ));
    assert_false(user_allows(user, "JOBS", CATEGORY_READ));
    user_unref(user);
}

static void a_bad_line_is_named_and_no_password_is_shown(void **state)
{
    static const char *const cases[][2] = {{"requirepass hush", "start with 'user'"},
                                           {"user >hush", "and a name"},
                                           {"user u on hush", "word 4 is no rule"},
                                           {"user u on mail:*", "needs ~ in front"},
                                           {"user u >my hush", "cannot hold a space"},
                                           {"user u > hush", "must follow >"},
                                           {"user u >\"hush\"", "in quotes"},
                                           {"user u #hush", "64 hex digits"},
                                           {"user u <hush", "leave it out"},
                                           {"user u %R~a", "not supported"},
                                           {"user u (~a +job)", "selectors"},
                                           {"user u ~ a", "must follow ~"},
                                           {"user u +@string", "'+@string' names no category"},
                                           {"user u -read", "put @ before"},
                                           {"user a", "'a' is defined twice"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("user a\n", cases[i][0], NULL);
        g_autoptr(GTree) users = users_new();
        struct failure failure;

        assert_false(acl_file_parse(users, "f", text, name_command, NULL, &failure));
        assert_true(g_str_has_prefix(failure.text, "f:2: "));
        assert_contains(failure.text, cases[i][1]);
        assert_null(strstr(failure.text, "hush"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_apply_from_left_to_right),
        cmocka_unit_test(a_rule_is_for_its_command_and_the_subcommands),
        cmocka_unit_test(a_bad_line_is_named_and_no_password_is_shown),
    };

    return RUN_TESTS(tests);
}
