/* crontab: turns a crontab into a file for apply. */
#include "base/json.h"
#include "input/text_file.h"
#include "input/times.h"
#include "output/cron_script.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

static gboolean user_column;
static char *given_zone;
static char *maxlate_text;

static const GOptionEntry crontab_options[] = {
    FLAG_OPTION("user-column", &user_column, "A user follows the time, as in /etc/crontab"),
    TEXT_OPTION("tz", &given_zone, "The zone where there is no CRON_TZ (default: this machine's)",
                "ZONE"),
    TEXT_OPTION("maxlate", &maxlate_text, "Skip a run that cannot start this soon (default: 1h)",
                "DURATION"),
    {0},
};

struct conversion {
    const char *queue;
    const char *zone; /* NULL if the machine's has no name */
    const char *maxlate;
    char **variables;
    GHashTable *commands; /* how many lines each has */
    GHashTable *ids;      /* how often each has been made so far */
    GString *output;
    int64_t line_number;
    bool failed;
};

static void warn(const struct conversion *conversion, const char *subject, const char *text)
{
    complain(EXIT_OK, "line %" PRId64 ": warning: %s%s", conversion->line_number, subject, text);
}

static void refuse(struct conversion *conversion, const char *problem)
{
    conversion->failed = true;
    complain(EXIT_REFUSED, "line %" PRId64 ": %s", conversion->line_number, problem);
}

/* NULL for a rule such as CET-1CEST, or a file outside the system's zones. */
static char *machine_zone(void)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    const char *name = g_getenv("TZ") ? g_getenv("TZ") : g_time_zone_get_identifier(local);
    g_autofree char *target = g_file_read_link(name + (name[0] == ':'), NULL);
    const char *directory;

    name = target && !strstr(name, "zoneinfo/") ? target : name + (name[0] == ':');
    if ((directory = strstr(name, "zoneinfo/")))
        name = directory + strlen("zoneinfo/");
    if (name[0] == '/' || strchr(name, ','))
        return NULL;
    return g_strdup(name[0] && strcmp(name, "UTC0") != 0 ? name : "UTC");
}

/* Empty if none is in force. */
static const char *cron_zone(const struct conversion *conversion)
{
    const char *zone = g_environ_getenv(conversion->variables, "CRON_TZ");

    return zone ? zone : "";
}

static void set_variable(struct conversion *conversion, const struct crontab_line *line)
{
    if (strcmp(line->name, "MAILTO") == 0 && line->value[0])
        warn(conversion, line->name,
             " is not carried over: no mail is sent. See 'delayq history' and 'work --on-failure'");
    if (strcmp(line->name, "RANDOM_DELAY") == 0)
        warn(conversion, line->name, " is not carried over: \"spread\" does the like");
    if (strcmp(line->name, "TZ") == 0 && !cron_zone(conversion)[0])
        warn(conversion, line->name, " is only for the commands; CRON_TZ sets the schedules' zone");
    conversion->variables = g_environ_setenv(conversion->variables, line->name, line->value, true);
}

/* Counts one more, and returns how many there are now. */
static unsigned count_in(GHashTable *counts, const char *key)
{
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;

    g_hash_table_insert(counts, g_strdup(key), GUINT_TO_POINTER(count));
    return count;
}

/* The program's name, for people, and a digest of what is run and by whom. */
static char *id_of_command(const struct crontab_line *job)
{
    const char *command = job->command;
    g_autofree char *word = g_strndup(command, strcspn(command, " \t;|&<>"));
    g_autofree char *program = g_path_get_basename(word);
    g_autofree char *whole = g_strjoin("\n", job->user ? job->user : "", command, job->input, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    const char *name = g_strcanon(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');

    name += strspn(name, "._-");
    return g_strdup_printf("%.32s-%.10s", name[0] ? name : "job", digest);
}

/*
 * A job keeps its id, and so its history and pause, when its line moves or gets another time. Only
 * a command that stands on several lines is told apart by its times.
 */
static char *make_id(struct conversion *conversion, const struct crontab_line *job)
{
    g_autofree char *plain = id_of_command(job);

    if (GPOINTER_TO_UINT(g_hash_table_lookup(conversion->commands, plain)) == 1)
        return g_steal_pointer(&plain);

    g_autofree char *when = g_strjoin("\n", job->schedule, cron_zone(conversion), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, when, -1);
    g_autofree char *id = g_strdup_printf("%s-%.6s", plain, digest);
    unsigned count = count_in(conversion->ids, id);

    return count > 1 ? g_strdup_printf("%s-%u", id, count) : g_steal_pointer(&id);
}

static json_t *begin_line(const struct conversion *conversion)
{
    json_t *object = json_object();

    json_put_bytes(object, "queue", delayq_str(conversion->queue));
    return object;
}

static void add_line(struct conversion *conversion, const json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);

    g_string_append_printf(conversion->output, "%s\n", text);
    free(text);
}

static void add_job(struct conversion *conversion, const struct crontab_line *job)
{
    const char *zone = cron_zone(conversion)[0] ? cron_zone(conversion) : conversion->zone;
    g_autofree char *id = make_id(conversion, job);
    g_autofree char *script = cron_script(job, conversion->variables);
    g_autoptr(json_t) object = begin_line(conversion);

    if (!zone) {
        refuse(conversion, "this machine's zone has no name such as Europe/Berlin; give --tz");
        return;
    }
    if (!job->user && g_str_has_prefix(job->command, "root") && g_ascii_isspace(job->command[4]))
        warn(conversion, "root", " is read as the command; for a user, give --user-column");
    json_put_bytes(object, "id", delayq_str(id));
    json_put_bytes(object, "cron", delayq_str(job->schedule));
    json_put_bytes(object, "tz", delayq_str(zone));
    json_put_bytes(object, "payload", delayq_str(script));
    json_object_set_new(object, "attempts", json_integer(1));
    json_put_bytes(object, "maxlate", delayq_str(conversion->maxlate));
    add_line(conversion, object);
}

static struct crontab_line read_line(struct conversion *conversion, const struct text_file *file)
{
    if (strcspn(file->line, "\r") != file->size)
        return (struct crontab_line){
            CRONTAB_BAD,
            .problem = g_strdup("it has a zero byte or a CR; save it in UTF-8, with LF or CRLF")};

    struct crontab_line line = crontab_line_read(file->line, user_column);
    g_autofree char *id = line.kind == CRONTAB_JOB ? id_of_command(&line) : NULL;

    if (id)
        count_in(conversion->commands, id);
    return line;
}

static void convert_line(struct conversion *conversion, struct crontab_line *line)
{
    conversion->line_number++;
    if (line->kind == CRONTAB_BAD)
        refuse(conversion, line->problem);
    else if (line->kind == CRONTAB_UNSUPPORTED)
        warn(conversion, "not carried over: ", line->problem);
    else if (line->kind == CRONTAB_VARIABLE)
        set_variable(conversion, line);
    else if (line->kind == CRONTAB_JOB)
        add_job(conversion, line);
    crontab_line_fini(line);
}

/* Nothing is printed after a bad line, since apply --prune would remove that line's job. */
static enum exit_code convert(struct conversion *conversion, struct text_file *file)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct crontab_line));

    while (text_file_next(file)) {
        struct crontab_line line = read_line(conversion, file);

        g_array_append_val(lines, line);
    }
    for (size_t i = 0; i < lines->len; i++)
        convert_line(conversion, &g_array_index(lines, struct crontab_line, i));
    if (text_file_close(file) || conversion->failed)
        return EXIT_REFUSED;
    if (conversion->output->len == 0) {
        g_autoptr(json_t) names_queue = begin_line(conversion);

        complain(EXIT_OK, "warning: the crontab has no jobs");
        json_object_set_new(names_queue, "settings", json_object());
        add_line(conversion, names_queue);
    }
    fputs(conversion->output->str, stdout);
    return EXIT_OK;
}

static enum exit_code run_crontab(const struct invocation *invocation)
{
    int64_t maxlate_ms = 3600000;
    struct text_file file;

    if (!times_read_option("--maxlate", maxlate_text, &maxlate_ms))
        return EXIT_USAGE;
    if (text_file_open(&file, invocation->operands[1]))
        return EXIT_REFUSED;

    g_autofree char *zone = machine_zone();
    g_autofree char *maxlate = format_duration(maxlate_ms, false);
    g_autoptr(GHashTable) commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) output = g_string_new("");
    struct conversion conversion = {.queue = invocation->operands[0],
                                    .zone = given_zone ? given_zone : zone,
                                    .maxlate = maxlate,
                                    .variables = g_strdupv((char *[]){NULL}),
                                    .commands = commands,
                                    .ids = ids,
                                    .output = output};
    enum exit_code code = convert(&conversion, &file);

    g_strfreev(conversion.variables);
    return code;
}

const struct subcommand crontab_command = {
    .name = "crontab",
    .operands = "QUEUE [FILE]",
    .summary = "Print a crontab's jobs as a file for apply",
    .details = "Without a FILE it reads standard input. It needs no server.\n"
               "  crontab -l | delayq crontab cron > cron.jsonl\n"
               "  delayq apply cron.jsonl --prune\n"
               "  delayq work cron --shell -j 8",
    .least = 1,
    .most = 2,
    .needs_no_server = true,
    .options = crontab_options,
    .run = run_crontab};
