/* import: reads JSON Lines, and sends them in pipelines. */
#include "base/json.h"
#include "base/server_time.h"
#include "base/temporary_file.h"
#include "input/import_line.h"
#include "input/text_file.h"
#include "output/format.h"
#include "output/progress.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

enum {
    BATCH_LINES = 1000,
    BATCH_BYTES = 4 * 1024 * 1024,
    MOST_COMPLAINTS = 100
};

/* A line that waits for its replies. One that is bad has none, and waits to be reported in order.
 */
struct entry {
    int64_t number;
    size_t indent;
    struct import_line line;
};

struct import {
    delayq_client *client;
    struct import_context context;
    struct entry entries[BATCH_LINES];
    size_t count;
    size_t bytes;
    int64_t imported;
    int64_t existing;
    int64_t settings;
    int64_t bad;
    int64_t warnings;

    /* Children whose parent was not there, and may stand later in the file. */
    FILE *postponed; /* NULL while there is none */
    int64_t postponed_count;
    bool is_last_pass;
};

static void add_commands(delayq_batch *batch, const struct import_line *line)
{
    for (size_t i = 0; !line->problem && i < line->commands->len; i++) {
        const GPtrArray *command = line->commands->pdata[i];
        g_autofree delayq_bytes *words = g_new(delayq_bytes, command->len);

        for (size_t word = 0; word < command->len; word++)
            words[word].data = g_bytes_get_data(command->pdata[word], &words[word].size);
        delayq_batch_command(batch, command->len, words);
    }
}

/* False if it cannot be kept for another pass. */
static bool postpone(struct import *import, const struct entry *entry)
{
    if (import->is_last_pass)
        return false;
    if (!import->postponed && !(import->postponed = temporary_file_open())) {
        temporary_file_complain("keep children until their parents come");
        import->is_last_pass = true;
        return false;
    }
    import_line_store(&entry->line, entry->number, import->postponed);
    import->postponed_count++;
    return true;
}

/* Counts a line by its replies, which start at `*index`, and moves past them. */
static void count_line(struct import *import, const struct entry *entry, const delayq_batch *batch,
                       size_t *index)
{
    const char *problem = entry->line.problem;
    delayq_status status = DELAYQ_OK;

    for (size_t i = 0; !entry->line.problem && i < entry->line.commands->len; i++, ++*index) {
        status = delayq_batch_status(batch, *index);
        if (status < DELAYQ_OK && status != DELAYQ_E_DEAD && status != DELAYQ_E_CONNECTION)
            problem = delayq_reply_text(delayq_batch_reply(batch, *index)).data;
    }
    if (status == DELAYQ_E_NOJOB && entry->line.is_child)
        problem = postpone(import, entry) ? NULL : problem + strlen("NOJOB ");
    if (problem && ++import->bad <= MOST_COMPLAINTS) {
        progress_end();
        complain(EXIT_REFUSED, "line %" PRId64 ": %s%s", entry->number,
                 problem + (g_str_has_prefix(problem, "ERR ") ? 4 : 0),
                 import->bad == MOST_COMPLAINTS ? " (further bad lines are only counted)" : "");
    }
    if (problem)
        return;
    if (entry->line.warning && ++import->warnings <= MOST_COMPLAINTS) {
        progress_end();
        complain(EXIT_OK, "line %" PRId64 ": warning: %s", entry->number, entry->line.warning);
    }
    import->settings += status == DELAYQ_OK && !entry->line.is_job;
    import->imported += status == DELAYQ_OK && entry->line.is_job;
    import->existing += status == DELAYQ_NONE || status == DELAYQ_E_DEAD;
}

/* What is left of a pause goes by the server's clock, just before the lines are sent. */
static delayq_status time_pauses(struct import *import)
{
    delayq_status status = DELAYQ_OK;
    int64_t now_ms = 0;

    for (size_t i = 0; i < import->count; i++) {
        struct import_line *line = &import->entries[i].line;

        if (line->problem || !line->pause_ends_ms)
            continue;
        if (!now_ms && (status = server_time(import->client, &now_ms)))
            break;
        import_line_time_pause(line, now_ms);
    }
    return status;
}

static delayq_status send_lines(struct import *import)
{
    delayq_batch *batch = delayq_batch_new(import->client);
    size_t index = 0;

    for (size_t i = 0; i < import->count; i++)
        add_commands(batch, &import->entries[i].line);

    delayq_status status = delayq_batch_run(batch);

    for (size_t i = 0; i < import->count; i++)
        count_line(import, &import->entries[i], batch, &index);
    delayq_batch_free(batch);
    return status;
}

static delayq_status flush(struct import *import)
{
    delayq_status status = time_pauses(import);

    status = status ? status : send_lines(import);
    for (size_t i = 0; i < import->count; i++)
        import_line_fini(&import->entries[i].line);
    import->count = import->bytes = 0;
    progress_show("importing", import->imported + import->existing);
    return status;
}

/*
 * After a line that leaves its JSON open, all up to the next object that is indented no deeper is
 * more of the same. It makes one complaint, and no object inside it is taken for a job.
 */
static bool continue_entry(struct import *import, int64_t number, const char *text, size_t indent)
{
    struct entry *last = import->count ? &import->entries[import->count - 1] : NULL;

    if (!last || !last->line.is_unfinished || (text[indent] == '{' && indent <= last->indent))
        return false;
    g_free(last->line.problem);
    last->line.problem =
        g_strdup_printf("the JSON goes on to line %" PRId64
                        ", as if pretty-printed; give one object on each line, as \"jq -c .\" does",
                        number);
    return true;
}

static delayq_status read_lines(struct import *import, struct text_file *file)
{
    delayq_status status = DELAYQ_OK;

    while (text_file_next(file)) {
        const char *text = file->line;
        size_t size = file->size;
        int64_t number = file->number;
        size_t indent = strspn(text, JSON_SPACE);

        if (indent == size || continue_entry(import, number, text, indent))
            continue;
        if (text[indent] == '[' &&
            import->count + (size_t)(import->imported + import->existing + import->postponed_count +
                                     import->settings + import->bad) ==
                0) {
            complain(
                EXIT_REFUSED,
                "line %" PRId64
                ": this is a JSON array; give one object on each line, as \"jq -c '.[]'\" does",
                number);
            import->bad++;
            break;
        }
        if ((import->count == BATCH_LINES || import->bytes > BATCH_BYTES) &&
            (status = flush(import)))
            break;
        import->entries[import->count++] =
            (struct entry){number, indent, import_line_read(text, size, &import->context)};
        import->bytes += size;
    }
    return status ? status : flush(import);
}

static delayq_status send_postponed(struct import *import, FILE *file)
{
    delayq_status status = DELAYQ_OK;
    struct entry entry = {0};

    for (off_t start = 0; !status && import_line_load(&entry.line, &entry.number, file);) {
        import->entries[import->count++] = entry;
        if (import->count == BATCH_LINES || ftello(file) - start > BATCH_BYTES) {
            status = flush(import);
            start = ftello(file);
        }
    }
    return status ? status : flush(import);
}

/* Each pass loads at least one more level of a tree. After one that loads none, the rest are bad.
 */
static delayq_status import_postponed(struct import *import, delayq_status status)
{
    while (import->postponed) {
        FILE *file = g_steal_pointer(&import->postponed);
        int64_t count = import->postponed_count;

        import->postponed_count = 0;
        if (!status && !ferror(file) && fseeko(file, 0, SEEK_SET) == 0)
            status = send_postponed(import, file);
        if (ferror(file)) {
            temporary_file_complain("keep children until their parents come");
            import->bad += count;
        }
        import->is_last_pass = import->postponed_count == count;
        fclose(file);
    }
    return status;
}

static void summarise(const struct import *import, bool json)
{
    if (json)
        json_write_line(json_pack("{sI sI sI sI}", "imported", (json_int_t)import->imported,
                                  "existing", (json_int_t)import->existing, "settings",
                                  (json_int_t)import->settings, "bad", (json_int_t)import->bad),
                        stdout);
    else
        printf("imported %" PRId64 " job%s and %" PRId64 " line%s of settings; %" PRId64
               " already there; %" PRId64 " bad line%s\n",
               import->imported, import->imported == 1 ? "" : "s", import->settings,
               import->settings == 1 ? "" : "s", import->existing, import->bad,
               import->bad == 1 ? "" : "s");
}

static enum exit_code run_import(const struct invocation *invocation)
{
    struct text_file file;

    if (text_file_open(&file, invocation->operands[0]))
        return EXIT_REFUSED;

    struct import import = {.client = invocation->client};
    delayq_status status = import_context_init(&import.context, import.client);

    status = status ? status : read_lines(&import, &file);
    status = import_postponed(&import, status);
    import_context_fini(&import.context);
    progress_end();

    enum exit_code code = text_file_close(&file);

    summarise(&import, invocation->json);
    if (status)
        return complain(complain_of(invocation->client, status),
                        "the import is unfinished; it is safe to run again");
    return import.bad ? EXIT_REFUSED : code;
}

const struct subcommand import_command = {
    .name = "import",
    .operands = "[FILE]",
    .summary = "Add jobs, settings and pauses from JSON Lines",
    .details =
        "A line is what export wrote, or a queue, a payload and options of 'delayq add':\n"
        "  {\"queue\":\"mail\",\"payload\":\"hi\",\"delay\":\"5m\"}\n"
        "A payload may also be a JSON object or array, which is kept as it is written.\n"
        "A child may come before its parent. An exported parent waits until all are there.\n"
        "A job whose id is taken is left alone. Bad lines are reported, and the rest imported.",
    .most = 1,
    .has_json = true,
    .run = run_import};
