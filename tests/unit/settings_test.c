/* The configuration file and the flags. */
#include "config/settings.h"
#include "support/check.h"

#include <pwd.h>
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

static void a_path_may_start_at_a_home_directory(void **state)
{
    const struct passwd *root = getpwuid(0);
    g_autofree char *roots = g_strdup_printf("~%s/a b", root->pw_name);
    g_autofree char *in_roots = g_build_filename(root->pw_dir, "a b", NULL);
    g_autofree char *in_own = g_build_filename(g_get_home_dir(), "dq", NULL);
    const char *const examples[][2] = {{"~/dq", in_own},
                                       {"~", g_get_home_dir()},
                                       {roots, in_roots},
                                       {"./~/dq", "./~/dq"},
                                       {"/a/~/dq~", "/a/~/dq~"}};

    (void)state;
    for (const char *const *name = CHOICES("dir", "logfile", "unixsocket", "tls-cert-file",
                                           "tls-key-file", "tls-ca-cert-file");
         *name; name++) {
        for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
            g_autofree char *line = g_strdup_printf("%s '%s'", *name, examples[i][0]);
            g_autofree char *flag = g_strdup_printf("--%s=%s", *name, examples[i][0]);
            g_autofree char *expected = g_strdup_printf(";%s=%s;", *name, examples[i][1]);
            g_autofree char *from_file = load(line, NULL);
            g_autofree char *from_flag = load("", CHOICES(flag));

            assert_contains(from_file, expected);
            assert_contains(from_flag, expected);
        }
    }

    g_autofree char *other = load("sentinel-name ~/dq", NULL);

    assert_contains(other, "sentinel-name=~/dq;");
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
        {"dir ~no-such-user/dq",
         "FILE:1: dir '~no-such-user/dq' is in the home of an unknown user"},
        {"maxmemory lots", "FILE:1: maxmemory must be a size"},
        {"client-timeout 5", "FILE:1: client-timeout needs a unit"},
        {"appendfsync yes", "FILE:1: appendfsync must be one of always, everysec, no"}};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *text = load(examples[i][0], NULL);

        assert_contains(text, examples[i][1]);
    }
}

/* Each example is a line that follows one for postgres, and a part of what load gives. */
static void check_shared(const char *const (*examples)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *file =
            g_strconcat("postgres 'host=db password=hidden'\n", examples[i][0], NULL);
        g_autofree char *text = load(file, NULL);

        assert_contains(text, examples[i][1]);
        assert_null(strstr(text, "hidden"));
    }
}

static void the_settings_for_several_machines_are_read(void **state)
{
    static const char *const examples[][2] = {
        {"", "postgres=;postgres-file=;postgres-require-sync=yes;"},
        {"", "shard=0/1;announce=;discovery=cluster;sentinel-name=delayq;"},
        {"postgres-require-sync NO", "postgres-require-sync=no;"},
        {"failover-timeout 500ms", "failover-timeout=500ms;"},
        {"failover-timeout 60m", "failover-timeout=1h;"},
        {"shard 1/2", "shard=1/2;"},
        {"shard 2 / 3", "shard=2/3;"},
        {"announce jobs-1.example", "announce=jobs-1.example;"},
        {"announce 10.0.0.1:7000", "announce=10.0.0.1:7000;"},
        {"announce :7000", "announce=:7000;"},
        {"announce fd00::1", "announce=[fd00::1];"},
        {"announce [fd00::1]:7000", "announce=[fd00::1]:7000;"},
        {"announce a:1\nannounce ''", "announce=;"},
        {"port 0\nannounce a:7000", "announce=a:7000;"},
        {"discovery Sentinel\nsentinel-name jobs", "discovery=sentinel;sentinel-name=jobs;"}};

    (void)state;
    check_shared(examples, G_N_ELEMENTS(examples));
}

static void bad_settings_for_several_machines_are_refused(void **state)
{
    static const char *const examples[][2] = {
        {"postgres host=db password=hidden", "FILE:2: postgres takes one value"},
        {"postgres 'password=hidden", "FILE:2: unbalanced quotes"},
        {"postgres-require-sync maybe", "FILE:2: postgres-require-sync must be"},
        {"failover-timeout 3", "FILE:2: failover-timeout needs a unit"},
        {"failover-timeout 499ms", "failover-timeout must be from 500ms to 1h"},
        {"failover-timeout 61m", "failover-timeout must be from 500ms to 1h"},
        {"shard 1", "FILE:2: shard must be I/N"},
        {"shard 2/2", "FILE:2: shard must be I/N"},
        {"shard -1/2", "FILE:2: shard must be I/N"},
        {"shard 0/0", "FILE:2: shard must be I/N"},
        {"shard /2", "FILE:2: shard must be I/N"},
        {"shard 0/2/3", "FILE:2: shard must be I/N"},
        {"shard 0/16385", "FILE:2: shard must be I/N"},
        {"announce a b", "FILE:2: announce must be a host"},
        {"announce a:0", "FILE:2: announce must be a host"},
        {"announce a:65536", "FILE:2: announce must be a host"},
        {"announce a:b", "FILE:2: announce must be a host"},
        {"announce [fd00::1", "FILE:2: announce must be a host"},
        {"announce redis://a", "FILE:2: announce must be a host"},
        {"announce 0.0.0.0:7000", "FILE:2: announce must be an address that clients can reach"},
        {"announce ::", "FILE:2: announce must be an address that clients can reach"},
        {"discovery dns", "FILE:2: discovery must be one of cluster, sentinel"},
        {"discovery sentinel\nshard 0/2", "discovery sentinel works only with one shard"},
        {"sentinel-name ''", "FILE:2: sentinel-name"},
        {"sentinel-name 'a b'", "sentinel-name must not hold a space"},
        {"port 0", "postgres needs a port or tls-port"},
        {"postgres ''\nshard 0/2", "shard needs postgres to be set"},
        {"postgres ''\ndiscovery sentinel", "discovery needs postgres to be set"}};

    (void)state;
    check_shared(examples, G_N_ELEMENTS(examples));
}

static void the_announced_address_follows_the_bound_one(void **state)
{
    struct settings settings;
    struct failure failure;
    char *bound[] = {"--bind", "-10.0.0.1", "::1", "--port", "0", "--tls-port", "7001"};
    char *wildcard[] = {"--bind", "*", "--port", "7000"};
    char *named[] = {"--announce", "[fd00::1]:7002"};

    (void)state;
    settings_init(&settings);
    require(settings_load(&settings, G_N_ELEMENTS(bound), bound, &failure));
    assert_string_equal(settings_announced_host(&settings), "10.0.0.1");
    assert_int_equal(settings_announced_port(&settings), 7001);
    require(settings_load(&settings, G_N_ELEMENTS(wildcard), wildcard, &failure));
    assert_string_equal(settings_announced_host(&settings), g_get_host_name());
    assert_int_equal(settings_announced_port(&settings), 7000);
    require(settings_load(&settings, G_N_ELEMENTS(named), named, &failure));
    assert_string_equal(settings_announced_host(&settings), "fd00::1");
    assert_int_equal(settings_announced_port(&settings), 7002);
    settings_fini(&settings);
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
        cmocka_unit_test(a_path_may_start_at_a_home_directory),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(the_settings_for_several_machines_are_read),
        cmocka_unit_test(bad_settings_for_several_machines_are_refused),
        cmocka_unit_test(the_announced_address_follows_the_bound_one),
        cmocka_unit_test(the_shipped_file_explains_every_default),
    };

    return RUN_TESTS(tests);
}
