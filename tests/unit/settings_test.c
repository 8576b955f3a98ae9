/* The configuration file and the flags. */
#include "config/settings.h"
#include "support/check.h"

#include <unistd.h>

/* Every setting's value, or else the failure with the file called FILE. */
static char *load(const char *content, const char *const *flags)
{
    g_autofree char *path = NULL;
    char *arguments[16];
    int count = 1;
    struct settings settings;
    struct failure failure;
    struct buffer values = {0};

    close(g_file_open_tmp(NULL, &path, NULL));
    g_file_set_contents(path, content, -1, NULL);
    arguments[0] = path;
    for (; flags && *flags; flags++)
        arguments[count++] = (char *)*flags;
    settings_init(&settings);

    bool good = settings_load(&settings, count, arguments, &failure);

    for (size_t i = 0; good && i < settings_count(); i++) {
        buffer_printf(&values, "%s=", settings_name(i));
        settings_show(&settings, i, &values);
        buffer_printf(&values, ";");
    }

    GString *text =
        good ? g_string_new_len(values.data, (gssize)values.size) : g_string_new(failure.text);

    g_string_replace(text, path, "FILE", 1);
    buffer_fini(&values);
    settings_fini(&settings);
    unlink(path);
    return g_string_free(text, false);
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    g_autofree char *clean =
        load("port 7000\nbind 127.0.0.1 ::1\ndir \"/a b\"\nmaxmemory 2gb\nappendfsync no\n", NULL);

    (void)state;
    assert_contains(clean, "port=7000;bind=127.0.0.1 ::1;");
    assert_contains(clean, "dir=/a b;appendfsync=no;");
    assert_contains(clean, "maxmemory=2147483648;");
    for (const char *const *variant =
             CHOICES("\xef\xbb\xbfport 7000\r\nbind 127.0.0.1 ::1\r\ndir \"/a b\"\r\nmaxmemory "
                     "2gb\r\nappendfsync no",
                     "  PORT\t\"7000\"  \n\n# why\nBind \"127.0.0.1 ::1\"\t\ndir '/a b' # "
                     "here\nMAXMEMORY 2 GB\nappendfsync NO \n",
                     "port 1\rport 7000\rbind 127.0.0.1, ::1\rdir \"/a\\x20b\"\rmaxmemory "
                     "2GiB\rappendfsync 'no'\r");
         *variant; variant++) {
        g_autofree char *text = load(*variant, NULL);

        assert_string_equal(text, clean);
    }
}

static void flags_override_the_file(void **state)
{
    g_autofree char *text =
        load("port 7000\nmaxclients 5\n",
             CHOICES("--port=7001", "--bind", "::1", "-10.0.0.1", "--max_queues", "3"));

    (void)state;
    assert_contains(text, "port=7001;bind=::1 -10.0.0.1;");
    assert_contains(text, "maxclients=5;");
    assert_contains(text, "max-queues=3;");
}

static void a_mistake_is_named_with_its_line(void **state)
{
    static const char *const examples[][2] = {
        {"\r\n\r\nprot 1", "FILE:3: unknown setting 'prot'"},
        {"port 70000", "FILE:1: port must be a whole number from 0 to 65535"},
        {"port", "FILE:1: port needs a value"},
        {"port = 1", "FILE:1: write 'port VALUE', without '='"},
        {"dir /a b", "FILE:1: dir takes one value"},
        {"dir \"/a", "FILE:1: unbalanced quotes"},
        {"maxmemory lots", "FILE:1: maxmemory must be a size"},
        {"client-timeout 5", "FILE:1: client-timeout needs a unit"},
        {"appendfsync yes", "FILE:1: appendfsync must be one of always, everysec, no"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *text = load(examples[i][0], NULL);

        assert_contains(text, examples[i][1]);
    }
}

static void the_shipped_file_explains_every_default(void **state)
{
    g_autofree char *shipped = NULL;
    g_autofree char *defaults = load("", NULL);

    (void)state;
    require(g_file_get_contents("conf/delayq.conf", &shipped, NULL, NULL));
    for (size_t i = 0; i < settings_count(); i++) {
        g_autofree char *line = g_strdup_printf("\n#%s ", settings_name(i));

        assert_contains(shipped, line);
    }

    g_autoptr(GRegex) commented = g_regex_new("^#(?=[a-z])", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *uncommented = g_regex_replace(commented, shipped, -1, 0, "", 0, NULL);
    g_autofree char *loaded = load(uncommented, NULL);

    assert_string_equal(loaded, defaults);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(flags_override_the_file),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(the_shipped_file_explains_every_default),
    };

    return RUN_TESTS(tests);
}
