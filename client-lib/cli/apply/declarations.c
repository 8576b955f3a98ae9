#include "apply/declarations.h"

#include "output/format.h"

#include <inttypes.h>

enum {
    MOST_COMPLAINTS = 100
};

struct problem {
    int64_t number;
    char *text;
};

static GHashTable *table_of_bytes(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, free_value);
}

static void free_object(void *object)
{
    json_decref(object);
}

static void free_declaration(void *pointer)
{
    struct declaration *declaration = pointer;

    g_bytes_unref(declaration->name);
    json_decref(declaration->options);
    g_free(declaration);
}

static void free_queue(void *pointer)
{
    struct declared_queue *queue = pointer;

    g_hash_table_unref(queue->by_id);
    g_hash_table_unref(queue->by_group);
    json_decref(queue->own_settings);
    g_ptr_array_unref(queue->settings);
    g_ptr_array_unref(queue->schedules);
    g_bytes_unref(queue->name);
    g_free(queue);
}

delayq_status declarations_init(struct declarations *declarations, delayq_client *client)
{
    *declarations =
        (struct declarations){.queues = g_ptr_array_new_with_free_func(free_queue),
                              .by_name = table_of_bytes(NULL),
                              .problems = g_array_new(false, false, sizeof(struct problem))};
    return import_context_init(&declarations->context, client);
}

void declarations_fini(struct declarations *declarations)
{
    for (size_t i = 0; i < declarations->problems->len; i++)
        g_free(g_array_index(declarations->problems, struct problem, i).text);
    g_array_unref(declarations->problems);
    g_hash_table_unref(declarations->by_name);
    g_ptr_array_unref(declarations->queues);
    import_context_fini(&declarations->context);
}

void declarations_refuse(struct declarations *declarations, int64_t number, const char *problem)
{
    struct problem kept = {number, g_strdup(problem + (g_str_has_prefix(problem, "ERR ") ? 4 : 0))};

    g_array_append_val(declarations->problems, kept);
}

static int compare_problems(const void *a, const void *b)
{
    const struct problem *left = a;
    const struct problem *right = b;

    return (left->number > right->number) - (left->number < right->number);
}

enum exit_code declarations_complain(struct declarations *declarations)
{
    GArray *problems = declarations->problems;

    if (problems->len == 0)
        return EXIT_OK;
    g_array_sort(problems, compare_problems);
    for (size_t i = 0; i < MIN(problems->len, MOST_COMPLAINTS); i++) {
        const struct problem *problem = &g_array_index(problems, struct problem, i);

        if (problem->number)
            complain(EXIT_REFUSED, "line %" PRId64 ": %s", problem->number, problem->text);
        else
            complain(EXIT_REFUSED, "%s", problem->text);
    }
    return complain(EXIT_REFUSED, "%u problem%s; nothing was changed", problems->len,
                    problems->len == 1 ? "" : "s");
}

static struct declared_queue *queue_named(struct declarations *declarations, GBytes *name)
{
    struct declared_queue *queue = g_hash_table_lookup(declarations->by_name, name);

    if (queue)
        return queue;
    queue = g_new(struct declared_queue, 1);
    *queue = (struct declared_queue){.name = g_bytes_ref(name),
                                     .settings = g_ptr_array_new_with_free_func(free_declaration),
                                     .schedules = g_ptr_array_new_with_free_func(free_declaration),
                                     .by_id = table_of_bytes(NULL),
                                     .by_group = table_of_bytes(free_object),
                                     .own_settings = json_object()};
    g_ptr_array_add(declarations->queues, queue);
    g_hash_table_insert(declarations->by_name, queue->name, queue);
    return queue;
}

/* Moves the option that names it out of the options. */
static struct declaration *declare(GPtrArray *list, int64_t number, json_t *options,
                                   const char *naming)
{
    struct declaration *declaration = g_new(struct declaration, 1);
    delayq_bytes name = options_get(options, naming);

    *declaration = (struct declaration){
        number, name.data ? g_bytes_new(name.data, name.size) : NULL, json_incref(options)};
    json_object_del(options, naming);
    g_ptr_array_add(list, declaration);
    return declaration;
}

/* With `fields`, a flag has no value after it. Returns a problem, or NULL. */
static char *read_words(json_t *options, const GPtrArray *command, size_t at,
                        const struct fields *fields)
{
    while (at < command->len) {
        delayq_bytes word = bytes_in(command->pdata[at++]);
        g_autofree char *name = g_strndup(word.data, word.size);
        bool is_bare = at == command->len || (fields && fields_kind(fields, name) == FIELD_FLAG);

        if (json_object_get(options, name))
            return g_strdup("a field is given both plainly and in base64");
        options_put(options, name, is_bare ? delayq_str("1") : bytes_in(command->pdata[at++]));
    }
    return NULL;
}

/* Of an exported job, only the definition counts. */
static json_t *definition_in(const json_t *map, const struct fields *fields)
{
    json_t *options = options_of_job(map, fields);
    int64_t local_ms;

    json_object_set(options, "id", json_object_get(map, "id"));

    /* A calendar keeps the time of day that was given, even one that the clocks skipped. */
    if (!json_object_get(map, REPLACEMENT_PREFIX "due") &&
        options_read_time(options_get(map, "local-at").data, &local_ms)) {
        options_put_time(options, "at", local_ms);

        delayq_bytes in_utc = options_get(options, "at");

        options_put(options, "at", delayq_buf(in_utc.data, strcspn(in_utc.data, "Z")));
    }
    return options;
}

static bool is_named(const GPtrArray *command, const char *name)
{
    delayq_bytes word = bytes_in(command->pdata[0]);

    return word.size == strlen(name) && memcmp(word.data, name, word.size) == 0;
}

static char *add_schedule(struct declared_queue *queue, int64_t number, json_t *options)
{
    delayq_bytes id = options_get(options, "id");
    g_autoptr(GBytes) key = g_bytes_new_static(id.data, id.size);
    const struct declaration *earlier = g_hash_table_lookup(queue->by_id, key);

    if (!options_are_periodic(options))
        return g_strdup("it has no \"cron\" or \"every\"; apply takes settings and schedules, "
                        "and 'delayq import' other jobs");
    if (json_object_get(options, "maxwait"))
        return g_strdup("\"maxwait\" is for debouncing a one-shot job, and a schedule has none");
    if (!id.data)
        return g_strdup("a schedule needs an \"id\"");
    if (earlier)
        return g_strdup_printf("line %" PRId64 " has the same queue and id", earlier->number);
    json_object_del(options, "replace");

    struct declaration *declaration = declare(queue->schedules, number, options, "id");

    g_hash_table_insert(queue->by_id, declaration->name, declaration);
    return NULL;
}

/* Before all else, since a misspelt field also reads as one that is missing. */
static char *find_unknown_field(json_t *options, const struct fields *fields)
{
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        const char *name = json_object_iter_key(at);

        if (fields_kind(fields, name) == FIELD_UNKNOWN && strcmp(name, "payload") != 0) {
            g_autofree char *shown = format_text(delayq_str(name), 80);

            return g_strdup_printf("\"%s\" is no field of a schedule", shown);
        }
    }
    return NULL;
}

static char *read_schedule(struct declared_queue *queue, int64_t number, const GPtrArray *command,
                           const struct fields *fields)
{
    g_autoptr(json_t) given = json_object();
    bool exported = is_named(command, "JOBLOAD");

    if (!exported)
        options_put(given, "payload", bytes_in(command->pdata[2]));

    char *problem = read_words(given, command, exported ? 2 : 3, exported ? NULL : fields);
    g_autoptr(json_t) options = exported ? definition_in(given, fields) : json_incref(given);

    problem = problem ? problem : find_unknown_field(options, fields);
    return problem ? problem : add_schedule(queue, number, options);
}

static char *add_settings(struct declared_queue *queue, int64_t number, json_t *options)
{
    const struct declaration *declaration = declare(queue->settings, number, options, "group");
    GBytes *group = declaration->name;
    json_t *lines = group ? g_hash_table_lookup(queue->by_group, group) : queue->own_settings;
    const char *name;
    const json_t *value;

    if (!lines)
        g_hash_table_insert(queue->by_group, group, lines = json_object());
    json_object_foreach(options, name, value)
    {
        if (json_object_get(lines, name))
            return g_strdup_printf("it repeats a setting of line %" JSON_INTEGER_FORMAT,
                                   json_integer_value(json_object_get(lines, name)));
        json_object_set_new_nocheck(lines, name, json_integer(number));
    }
    return NULL;
}

static char *read_settings(struct declared_queue *queue, int64_t number,
                           const struct import_line *line, const struct fields *fields)
{
    const GPtrArray *first = line->commands->pdata[0];
    g_autoptr(json_t) options = json_object();
    char *problem = read_words(options, line->commands->pdata[line->commands->len - 1], 2, fields);

    json_object_set(options, "group", json_object_get(options, "GROUP"));
    json_object_del(options, "GROUP");
    if (!is_named(first, "QSET"))
        options_put(options, "paused", delayq_str(is_named(first, "PAUSE") ? "1" : "0"));
    if (line->pause_ends_ms)
        options_put_time(options, "paused-until", line->pause_ends_ms);
    return problem ? problem : add_settings(queue, number, options);
}

/* {"queue":"q","settings":{}} says nothing to import, but names a queue for --prune. */
static bool read_bare_queue(struct declarations *declarations, const struct text_file *file)
{
    g_autoptr(json_t) object = json_loadb(file->line, file->size, JSON_ALLOW_NUL, NULL);
    const char *text;
    size_t size;

    if (json_unpack(object, "{s:s%, s:{!}!}", "queue", &text, &size, "settings") != 0)
        return false;

    g_autoptr(GBytes) name = g_bytes_new(text, size);

    queue_named(declarations, name);
    return true;
}

static char *read_good_line(struct declarations *declarations, int64_t number,
                            const struct import_line *line)
{
    const GPtrArray *first = line->commands->pdata[0];
    struct declared_queue *queue = queue_named(declarations, first->pdata[1]);

    if (line->warning && ++declarations->warnings <= MOST_COMPLAINTS)
        complain(EXIT_OK, "line %" PRId64 ": warning: %s", number, line->warning);
    return line->is_job ? read_schedule(queue, number, first, &declarations->context.job_options)
                        : read_settings(queue, number, line, &declarations->context.queue_settings);
}

/* False if what follows is likely more of the same JSON, and so not worth a complaint a line. */
static bool read_line(struct declarations *declarations, const struct text_file *file, char first)
{
    struct import_line line = import_line_read(file->line, file->size, &declarations->context);
    bool goes_on = !line.is_unfinished && first != '[';
    g_autofree char *problem = NULL;

    if (line.only_lacks_payload)
        declarations_refuse(declarations, file->number, line.problem);
    if (first == '[')
        problem = g_strdup("this is a JSON array; give one object on each line, as "
                           "\"jq -c '.[]'\" does");
    else if (line.is_unfinished)
        problem = g_strdup("the JSON is cut short or goes on past the line's end; give one "
                           "object on each line, as \"jq -c .\" does");
    else if (!line.problem || line.only_lacks_payload)
        problem = read_good_line(declarations, file->number, &line);
    else if (!read_bare_queue(declarations, file))
        problem = g_strdup(line.problem);
    if (problem)
        declarations_refuse(declarations, file->number, problem);
    import_line_fini(&line);
    return goes_on;
}

void declarations_read(struct declarations *declarations, struct text_file *file)
{
    while (text_file_next(file)) {
        size_t indent = strspn(file->line, JSON_SPACE);

        if (indent < file->size && !read_line(declarations, file, file->line[indent]))
            break;
    }
}
