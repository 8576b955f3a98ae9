/* delayq-server: reads the settings and wires the parts together. */
#include "base/report.h"
#include "command/table.h"
#include "config/path.h"
#include "log/file_log.h"
#include "log/postgres_log.h"
#include "loop.h"
#include "net/system_clock.h"
#include "request/login.h"
#include "scratch/scratch_file.h"
#include "tools/tools.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>

static const char usage[] =
    "Usage: delayq-server [FILE] [--name value ...]\n"
    "       delayq-server --check-config [FILE] [--name value ...]\n"
    "                                       read the settings, users and certificates, and exit\n"
    "       delayq-server check DIR         verify a data directory, and say what it holds\n"
    "       delayq-server backup DIR NEW    copy one, even while a server runs on it\n"
    "       delayq-server salvage DIR NEW   copy what can be saved of a damaged one\n"
    "       delayq-server upgrade [FILE] [--name value ...]\n"
    "                                       raise a cluster's tables, once all nodes are upgraded\n"
    "\n"
    "A delayed-job server that speaks the Redis protocol. FILE holds one \"name value\"\n"
    "on each line, and flags override it. CONFIG SET changes the settings marked [live].\n"
    "SIGHUP reads FILE again, for those and the ones marked [reload].\n"
    "\n"
    "  --help, --version\n";

static uint64_t fresh_seed(void)
{
    uint64_t seed;

    if (getentropy(&seed, sizeof seed) < 0)
        g_error("the kernel gives no random numbers");
    return seed;
}

static bool serve_log(struct configuration *configuration, struct log *log, struct scratch *scratch,
                      const char *place, struct failure *failure)
{
    struct zones *zones = zones_new();
    struct store *store = store_new(core_new(zones, fresh_seed(), fresh_seed()), log);
    struct service service;
    struct failure later;

    store_use_scratch(store, scratch, configuration->settings.segment_bytes);
    service_init(&service, &configuration->settings, store, &all_commands, fresh_seed());
    login_set_users(&service, g_steal_pointer(&configuration->users));

    bool served =
        (service.settings->payload_memory_bytes == 0 || scratch_file_open(scratch, failure)) &&
        loop_run(&service, configuration, place, failure);
    bool closed = log->methods->close(log, served ? failure : &later);

    service_fini(&service);
    store_free(store);
    zones_free(zones);
    return served && closed;
}

static struct postgres_options postgres_options_of(const struct settings *settings)
{
    return (struct postgres_options){.conninfo = settings->postgres,
                                     .require_sync = settings->postgres_require_sync,
                                     .shard = settings->shard.index,
                                     .shards = settings->shard.count,
                                     .host = settings_announced_host(settings),
                                     .port = settings_announced_port(settings),
                                     .timeout_us = settings->failover_timeout_us,
                                     .segment_bytes = (uint64_t)settings->segment_bytes,
                                     .seed = fresh_seed(),
                                     .uptime_us = system_clock_uptime_us};
}

static bool has_files(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

    return directory && g_dir_read_name(directory);
}

static bool serve_from_postgres(struct configuration *configuration, struct scratch *scratch,
                                struct failure *failure)
{
    const struct settings *settings = &configuration->settings;
    struct postgres_options options = postgres_options_of(settings);
    g_autofree char *place = NULL;
    struct log *log = postgres_log_new(&options, &place, failure);

    if (log && has_files(settings->dir))
        report(REPORT_NOTICE,
               "with postgres set, any jobs in %s are not used; 'delayq export' and 'delayq "
               "import' move them",
               settings->dir);
    return log && serve_log(configuration, log, scratch, place, failure);
}

static bool serve_from_files(struct configuration *configuration, struct scratch *scratch,
                             struct failure *failure)
{
    const struct settings *settings = &configuration->settings;
    struct file_log_options options = {.sync = (enum log_sync)settings->appendfsync,
                                       .segment_bytes = (uint64_t)settings->segment_bytes,
                                       .seed = fresh_seed()};
    struct disk *disk = disk_open(settings->dir, DISK_WRITE, failure);

    if (!disk)
        return false;

    struct log *log = file_log_new(disk, &options, failure);
    bool good = log && serve_log(configuration, log, scratch, disk->path, failure);

    disk->methods->free(disk);
    return good;
}

static bool serve(struct configuration *configuration, struct failure *failure)
{
    const struct settings *settings = &configuration->settings;
    struct scratch *scratch =
        scratch_file_new(settings->payload_dir[0] ? settings->payload_dir : settings->dir, failure);
    bool good = scratch && (settings->postgres[0] ? serve_from_postgres : serve_from_files)(
                               configuration, scratch, failure);

    g_clear_pointer(&scratch, scratch_file_free);
    return good;
}

static bool has_argument(int count, char **arguments, const char *flag, const char *letter)
{
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], flag) == 0 || (i == 1 && strcmp(arguments[i], letter) == 0))
            return true;
    }
    return false;
}

static bool configure_and_serve(int count, char **arguments, struct failure *failure)
{
    struct configuration configuration;
    const struct settings *settings = &configuration.settings;

    /* SIGHUP never stops the server, even before the loop is there to reload on it. */
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    bool configured = configuration_read(&configuration, count, arguments, failure) &&
                      report_open(settings->logfile, failure);

    report_set_level((enum report_level)settings->loglevel);

    bool good = configured && serve(&configuration, failure);

    if (good)
        report(REPORT_NOTICE, "stopped, with all that it confirmed %s",
               settings->postgres[0] ? "in the database" : "on disk");
    else if (configured && settings->logfile[0])
        report(REPORT_WARNING, "%s", failure->text);
    configuration_fini(&configuration);
    return good;
}

/* A log connects only when it is read. */
static bool check_postgres(const struct settings *settings, struct failure *failure)
{
    struct postgres_options options = postgres_options_of(settings);
    g_autofree char *place = NULL;
    struct log *log = postgres_log_new(&options, &place, failure);

    return log && log->methods->close(log, failure);
}

static bool check_config(int count, char **arguments, struct failure *failure)
{
    struct configuration configuration;
    const struct settings *settings = &configuration.settings;
    bool good = configuration_read(&configuration, count, arguments, failure) &&
                (!settings->postgres[0] || check_postgres(settings, failure));

    if (good)
        printf("The configuration%s%s is good.\n", settings->file ? " in " : "",
               settings->file ? settings->file : "");
    configuration_fini(&configuration);
    return good;
}

static bool upgrade_tables(const struct settings *settings, struct failure *failure)
{
    struct postgres_options options = postgres_options_of(settings);
    struct postgres_upgrade versions;

    if (!settings->postgres[0])
        return fail(failure, "postgres is not set; give upgrade the nodes' own FILE or flags. A "
                             "data directory needs no command: a server upgrades it by itself");
    if (!postgres_log_upgrade(&options, &versions, failure))
        return false;
    if (versions.before == versions.after)
        printf("The tables have version %d already.\n", versions.after);
    else
        printf("Raised the tables from version %d to %d.\n", versions.before, versions.after);
    return true;
}

static bool run_upgrade(int count, char **arguments, struct failure *failure)
{
    struct settings settings;

    settings_init(&settings);

    bool good =
        settings_load(&settings, count, arguments, failure) && upgrade_tables(&settings, failure);

    settings_fini(&settings);
    return good;
}

static bool run_check(const char *typed, struct failure *failure)
{
    g_autofree char *path = path_expand(typed, failure);

    return path && tool_check(path, failure);
}

static bool run_copy(char **arguments, struct failure *failure)
{
    g_autofree char *from = path_expand(arguments[1], failure);
    g_autofree char *to = from ? path_expand(arguments[2], failure) : NULL;

    return to &&
           (strcmp(arguments[0], "backup") == 0 ? tool_backup : tool_salvage)(from, to, failure);
}

/* Removes it from the arguments, wherever it stands. */
static bool take_flag(int *count, char **arguments, const char *flag)
{
    int given = *count;

    *count = 0;
    for (int i = 0; i < given; i++) {
        if (strcmp(arguments[i], flag) != 0)
            arguments[(*count)++] = arguments[i];
    }
    return *count < given;
}

static bool run(int count, char **arguments, struct failure *failure)
{
    const char *first = count > 0 ? arguments[0] : "";

    if (take_flag(&count, arguments, "--check-config"))
        return check_config(count, arguments, failure);
    if (strcmp(first, "upgrade") == 0)
        return run_upgrade(count - 1, arguments + 1, failure);
    if (strcmp(first, "check") == 0)
        return count == 2 ? run_check(arguments[1], failure)
                          : fail(failure, "usage: delayq-server check DIR");
    if (strcmp(first, "backup") != 0 && strcmp(first, "salvage") != 0)
        return configure_and_serve(count, arguments, failure);
    if (count != 3)
        return fail(failure, "usage: delayq-server %s DIR NEW", first);
    return run_copy(arguments, failure);
}

int main(int count, char **arguments)
{
    struct failure failure;

    if (has_argument(count, arguments, "--help", "-h")) {
        fputs(usage, stdout);
        settings_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (has_argument(count, arguments, "--version", "-v")) {
        puts("delayq-server " DELAYQ_VERSION);
        return EXIT_SUCCESS;
    }

    /* A limit on the size of files then shows as an error, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    if (run(count - 1, arguments + 1, &failure))
        return EXIT_SUCCESS;
    fprintf(stderr, "delayq-server: %s\n", failure.text);
    return EXIT_FAILURE;
}
