/* crontab: turns a crontab into a file for apply. */
#include "base/json.h"
#include "input/program_name.h"
#include "input/text_file.h"
#include "input/times.h"
#include "input/zones.h"
#include "output/cron_script.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>
#include <pwd.h>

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
    const char *zone;      /* NULL if the machine's has no name */
    const char *cron_zone; /* NULL while no CRON_TZ is in force */
    const char *maxlate;
    char **variables;
    GHashTable *ids; /* how often each has been made so far */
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

/* NULL, after a complaint, if there is no such zone. */
static const char *find_zone(const char *place, const char *name)
{
    g_autofree char *shown = format_text(delayq_str(name), 80);

    if (!zone_find(name))
        complain(EXIT_REFUSED, "%s: this machine's tzdata has no zone '%s'; %s", place, shown,
                 strchr(name, '#') ? "a comment needs a line of its own"
                                   : "use a name such as Europe/Berlin");
    return zone_find(name);
}

static void set_zone(struct conversion *conversion, const char *name)
{
    g_autofree char *place = g_strdup_printf("line %" PRId64, conversion->line_number);

    conversion->cron_zone = name[0] ? find_zone(place, name) : NULL;
    conversion->failed |= name[0] && !conversion->cron_zone;
}

static void set_variable(struct conversion *conversion, const struct crontab_line *line)
{
    if (strcmp(line->name, "MAILTO") == 0 && line->value[0])
        warn(conversion, line->name,
             " is not carried over: no mail is sent. See 'delayq history' and 'work --on-failure'");
    if (strcmp(line->name, "RANDOM_DELAY") == 0)
        warn(conversion, line->name, " is not carried over: \"spread\" does the like");
    if (strcmp(line->name, "CRON_TZ") == 0)
        set_zone(conversion, line->value);
    if (strcmp(line->name, "TZ") == 0 && !conversion->cron_zone)
        warn(conversion, line->name, " is only for the commands; CRON_TZ sets the schedules' zone");
    conversion->variables = g_environ_setenv(conversion->variables, line->name, line->value, true);
}

/*
 * The program's name, for people, and a digest of the line. No other line has a part in it, so a
 * line that is left alone keeps its id. Only lines that are alike have to be numbered.
 */
static char *make_id(struct conversion *conversion, const struct crontab_line *job)
{
    g_autofree char *name = program_name(job->command);
    g_autofree char *whole =
        g_strjoin("\n", job->schedule, job->user ? job->user : "", job->command, job->input, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    char *id = g_strdup_printf("%.32s-%.10s", name, digest);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(conversion->ids, id)) + 1;
    char *numbered = count > 1 ? g_strdup_printf("%s-%u", id, count) : g_strdup(id);

    g_hash_table_insert(conversion->ids, id, GUINT_TO_POINTER(count));
    if (count > 1)
        warn(conversion, "it repeats an earlier line",
             ", so their ids go by their order; end one with a # comment to tell them apart");
    return numbered;
}

static bool is_command(const char *word)
{
    g_autofree char *program = g_find_program_in_path(word);

    return program || g_strv_contains(WORDS("cd", ".", "source", "exec", "command", "time"), word);
}

/* The crontab may be another machine's, so a name that a path follows is suspect too. */
static void check_user_column(const struct conversion *conversion, const struct crontab_line *job)
{
    size_t size = strspn(job->command, USER_LETTERS);
    const char *rest = job->command + size + strspn(job->command + size, " \t");
    g_autofree char *word = g_strndup(job->command, size);

    if (job->user && !getpwnam(job->user) && is_command(job->user))
        warn(conversion, job->user, " is read as the user; for a command, drop --user-column");
    if (!job->user && rest > job->command + size && (rest[0] == '/' || getpwnam(word)) &&
        !is_command(word))
        warn(conversion, word, " is read as the command; for a user, give --user-column");
}

static void add_line(struct conversion *conversion, const json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);

    g_string_append_printf(conversion->output, "%s\n", text);
    free(text);
}

static void add_job(struct conversion *conversion, const struct crontab_line *job)
{
    const char *zone = conversion->cron_zone ? conversion->cron_zone : conversion->zone;
    g_autofree char *id = make_id(conversion, job);
    g_autofree char *script = cron_script(job, conversion->variables);
    g_autoptr(json_t) object = json_object();

    if (!zone) {
        refuse(conversion, "this machine's zone has no name such as Europe/Berlin; give --tz");
        return;
    }
    check_user_column(conversion, job);
    if (job->input)
        warn(conversion, "%",
             " ends the command, as in cron, and the rest is its input; write \\% for a plain one");
    json_put_bytes(object, "queue", delayq_str(conversion->queue));
    json_put_bytes(object, "id", delayq_str(id));
    json_put_bytes(object, "cron", delayq_str(job->schedule));
    json_put_bytes(object, "tz", delayq_str(zone));
    json_put_bytes(object, "payload", delayq_str(script));
    json_object_set_new(object, "attempts", json_integer(1));
    json_put_bytes(object, "maxlate", delayq_str(conversion->maxlate));
    add_line(conversion, object);
}

static struct crontab_line read_line(const struct text_file *file)
{
    if (strcspn(file->line, "\r") != file->size)
        return (struct crontab_line){
            CRONTAB_BAD,
            .problem = g_strdup("it has a zero byte or a CR; save it in UTF-8, with LF or CRLF")};
    return crontab_line_read(file->line, user_column);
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
    while (text_file_next(file)) {
        struct crontab_line line = read_line(file);

        convert_line(conversion, &line);
    }
    if (text_file_close(file) || conversion->failed)
        return EXIT_REFUSED;
    if (conversion->output->len == 0)
        return complain(EXIT_REFUSED, "the crontab has no jobs to convert");
    fputs(conversion->output->str, stdout);
    return EXIT_OK;
}

static enum exit_code run_crontab(const struct invocation *invocation)
{
    int64_t maxlate_ms = 3600000;
    struct text_file file;

    if (!times_read_option("--maxlate", maxlate_text, &maxlate_ms))
        return EXIT_USAGE;
    if (!invocation->operands[0][0])
        return complain(EXIT_USAGE, "the queue's name is empty");

    const char *zone = given_zone ? find_zone("--tz", given_zone) : zone_of_machine();

    if (given_zone && !zone)
        return EXIT_USAGE;
    if (text_file_open(&file, invocation->operands[1]))
        return EXIT_REFUSED;

    g_autofree char *maxlate = format_duration(maxlate_ms, false);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) output = g_string_new("");
    struct conversion conversion = {.queue = invocation->operands[0],
                                    .zone = zone,
                                    .maxlate = maxlate,
                                    .variables = g_strdupv((char *[]){NULL}),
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
