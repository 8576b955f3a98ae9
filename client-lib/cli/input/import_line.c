#include "input/import_line.h"

#include "base/json.h"
#include "input/times.h"
#include "input/zones.h"
#include "output/format.h"
#include "output/schedule_hints.h"

/* A time below this is more likely Unix seconds than milliseconds. */
#define SECONDS_BELOW 100000000000

static bool refuse(struct import_line *line, const char *name, const char *problem)
{
    g_autofree char *shown = format_text(delayq_str(name), 80);

    line->problem = g_strdup_printf("\"%s\" %s", shown, problem);
    return false;
}

/* Takes over the text. */
static void warn(struct import_line *line, char *text)
{
    g_autofree char *earlier = line->warning;
    g_autofree char *added = text;

    line->warning = earlier ? g_strjoin(". Also, ", earlier, added, NULL) : g_strdup(added);
}

static void add_word(GPtrArray *command, const char *word)
{
    g_ptr_array_add(command, g_bytes_new(word, strlen(word)));
}

static bool is_base64(const char *text, size_t size)
{
    size_t letters = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/");

    return size % 4 == 0 && size - letters <= 2 && strspn(text + letters, "=") == size - letters;
}

static bool add_value(struct import_line *line, GPtrArray *command, const char *name,
                      const json_t *value)
{
    const char *text = json_string_value(value);
    size_t size = json_string_length(value);

    if (g_str_has_suffix(name, BASE64_SUFFIX)) {
        if (!text || !is_base64(text, size))
            return refuse(line, name, "is not base64");

        guchar *bytes = g_base64_decode(text, &size);

        g_ptr_array_add(command, g_bytes_new_take(bytes, size));
    } else if (text) {
        g_ptr_array_add(command, g_bytes_new(text, size));
    } else if (json_is_integer(value)) {
        g_autofree char *digits =
            g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));

        add_word(command, digits);
    } else {
        return refuse(line, name,
                      json_is_real(value) ? "must be a string, or a whole number without a point"
                                          : "must be a string or a whole number");
    }
    return true;
}

/* Adds a field that is known by its position, and takes it out of the object. */
static bool add_required(struct import_line *line, GPtrArray *command, json_t *object,
                         const char *name)
{
    g_autofree char *suffixed = g_strconcat(name, BASE64_SUFFIX, NULL);
    const char *key = json_object_get(object, name) ? name : suffixed;

    if (!json_object_get(object, key))
        return refuse(line, name, "is missing");
    return add_value(line, command, key, json_object_get(object, key)) &&
           json_object_del(object, key) == 0;
}

static GPtrArray *begin_command(struct import_line *line, const char *name)
{
    GPtrArray *command = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    add_word(command, name);
    g_ptr_array_add(line->commands, command);
    return command;
}

static bool read_flag(struct import_line *line, const char *name, const json_t *value, bool *set)
{
    g_autofree char *word =
        g_strstrip(g_ascii_strdown(json_is_string(value) ? json_string_value(value) : "", -1));

    *set = json_is_true(value) || json_integer_value(value) == 1 ||
           g_strv_contains(WORDS("true", "1"), word);
    return *set || json_is_false(value) || g_strv_contains(WORDS("false", "0"), word) ||
           (json_is_integer(value) && json_integer_value(value) == 0) ||
           refuse(line, name, "must be true or false");
}

/* The server knows the options, and names any that is wrong. */
static bool add_options(struct import_line *line, GPtrArray *command, json_t *object,
                        const struct fields *fields, bool bare_flags)
{
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value)
    {
        /* In a job's map, "calendar" is the period. */
        bool is_flag = bare_flags ? fields_kind(fields, name) == FIELD_FLAG
                                  : fields_kind_in_map(fields, name) == FIELD_FLAG &&
                                        !g_str_has_suffix(name, "calendar");
        bool set = true;

        if (is_flag && !read_flag(line, name, value, &set))
            return false;
        if (set)
            g_ptr_array_add(command,
                            g_bytes_new(name, strlen(name) - (g_str_has_suffix(name, BASE64_SUFFIX)
                                                                  ? strlen(BASE64_SUFFIX)
                                                                  : 0)));
        if (is_flag && set && !bare_flags)
            add_word(command, "1");
        if (!is_flag && !add_value(line, command, name, value))
            return false;
    }
    return true;
}

/*
 * Data frames write 3 as 3.0. In a field that is text, the point may be meant, and past 2^53 digits
 * may have been lost.
 */
static json_t *without_point(const struct fields *fields, const char *name, json_t *value)
{
    double number = json_real_value(value);
    bool is_whole =
        json_is_real(value) && ABS(number) < 0x1p53 && number == (double)(int64_t)number;

    if (is_whole && fields_kind(fields, name) != FIELD_TEXT &&
        !g_strv_contains(WORDS("queue", "payload", "next-payload", "next-group", "moves-to",
                               "result", "error", "progress", "parent", "parent-id",
                               "parent-queue"),
                         name))
        return json_integer((json_int_t)number);
    return json_incref(value);
}

/* A copy with the names in lower case and the nulls left out. NULL if two names then clash. */
static json_t *tidy(struct import_line *line, json_t *object, const struct fields *fields)
{
    g_autoptr(json_t) copy = json_object();
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value)
    {
        g_autofree char *lower = g_strstrip(g_ascii_strdown(name, -1));

        if (json_object_get(copy, lower)) {
            refuse(line, lower, "is given twice");
            return NULL;
        }
        if (!json_is_null(value))
            json_object_set_new(copy, lower, without_point(fields, lower, value));
    }
    return g_steal_pointer(&copy);
}

/* Only an export has "created", and its numbers are Unix milliseconds whatever they resemble. */
static bool respell_times(struct import_line *line, json_t *object, const struct fields *fields)
{
    bool trusts_numbers = json_object_get(object, "created");
    bool has_zone = json_object_get(object, "tz");
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value)
    {
        bool is_number = json_is_integer(value);
        enum field_kind kind = fields_kind_in_map(fields, name);

        if ((is_number ? trusts_numbers : !json_is_string(value)) || !times_apply_to(kind))
            continue;

        g_autofree char *given =
            is_number ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                      : g_strdup(json_string_value(value));
        g_autofree char *problem = NULL;
        g_autofree char *spelled = times_respell(kind, given, &problem);

        if (problem)
            return refuse(line, name, problem);
        if (is_number || strlen(given) != json_string_length(value))
            continue;

        g_autofree char *local = has_zone ? NULL : times_make_local(kind, spelled);

        if (local)
            warn(line, g_strdup_printf("\"%s\" has no zone, so it is read as %s; \"tz\" names one",
                                       name, local));
        json_string_set(value, local ? local : spelled);
    }
    return true;
}

static bool has_field(const json_t *object, const char *name)
{
    g_autofree char *suffixed = g_strconcat(name, BASE64_SUFFIX, NULL);

    return json_object_get(object, name) || json_object_get(object, suffixed);
}

/* A command on the line's queue, or on its group if it names one. NULL if it is refused. */
static GPtrArray *begin_on_target(struct import_line *line, const char *name, json_t *object)
{
    g_autoptr(json_t) target = json_copy(object);
    GPtrArray *command = begin_command(line, name);

    if (!add_required(line, command, target, "queue"))
        return NULL;
    if (!has_field(target, "group"))
        return command;
    add_word(command, "GROUP");
    return add_required(line, command, target, "group") ? command : NULL;
}

/* The time has been respelled, so it is Unix milliseconds or has an offset. */
static bool read_pause_end(struct import_line *line, const json_t *value)
{
    const char *text = json_string_value(value);
    g_autoptr(GDateTime) date = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    gint64 end_ms = json_integer_value(value);

    if (date)
        end_ms = g_date_time_to_unix(date) * 1000 + g_date_time_get_microsecond(date) / 1000;
    else if (!json_is_integer(value) &&
             !(text && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &end_ms, NULL)))
        return refuse(line, "paused-until",
                      "must be a time, such as 2027-03-01T09:00:00Z or Unix milliseconds");
    if (!date && end_ms < SECONDS_BELOW)
        return refuse(line, "paused-until", "looks like seconds; give Unix milliseconds");
    line->pause_ends_ms = MAX(end_ms, 1);
    return true;
}

/* Takes the pause out of the settings. Its command is the line's first. */
static bool read_pause(struct import_line *line, json_t *object, json_t *settings)
{
    const json_t *paused = json_object_get(settings, "paused");
    const json_t *end = json_object_get(settings, "paused-until");
    bool set = true;

    if (!paused && !end)
        return true;
    if (paused && !read_flag(line, "paused", paused, &set))
        return false;
    if (end && !set)
        return refuse(line, "paused-until", "cannot stand with a \"paused\" that is false");
    if (end && !read_pause_end(line, end))
        return false;
    json_object_del(settings, "paused");
    json_object_del(settings, "paused-until");
    return begin_on_target(line, set ? "PAUSE" : "RESUME", object);
}

static void read_settings(struct import_line *line, json_t *object, const struct fields *fields)
{
    g_autoptr(json_t) settings = tidy(line, json_object_get(object, "settings"), fields);
    const json_t *ordered = json_object_get(settings, "ordered");

    if (!settings)
        return;
    if (json_object_size(settings) == 0 ||
        json_object_size(object) > (has_field(object, "group") ? 3 : 2)) {
        refuse(line, "settings",
               "must be an object with some in it, and stand with \"queue\" and \"group\" alone");
        return;
    }
    if (has_field(settings, "group")) {
        refuse(line, "group", "is no setting; put it beside \"queue\"");
        return;
    }
    if (json_is_boolean(ordered))
        json_object_set_new(settings, "ordered", json_string(json_is_true(ordered) ? "yes" : "no"));
    if (!respell_times(line, settings, fields) || !read_pause(line, object, settings) ||
        json_object_size(settings) == 0)
        return;

    GPtrArray *command = begin_on_target(line, "QSET", object);

    if (command)
        add_options(line, command, settings, fields, true);
}

/* The same line of the same file always gets the same id, so a second import finds it taken. */
static void give_id(json_t *object, GHashTable *occurrences)
{
    char *canonical = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, canonical, -1);

    digest[20] = '\0';

    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(occurrences, digest)) + 1;

    json_object_set_new(object, "id", json_sprintf("import-%s-%u", digest, count));
    g_hash_table_insert(occurrences, g_strdup(digest), GUINT_TO_POINTER(count));
    free(canonical);
}

static bool due_looks_like_seconds(const json_t *object)
{
    const json_t *due = json_object_get(object, "due");
    const char *text = json_string_value(due);
    bool is_digits = text && !text[strspn(text, G_CSET_DIGITS)];
    int64_t due_ms = is_digits ? g_ascii_strtoll(text, NULL, 10) : json_integer_value(due);

    return due_ms > 0 && due_ms < SECONDS_BELOW;
}

/* Takes the parent out of a line that a person wrote. Its id may be named as in a job's map. */
static bool add_parent(struct import_line *line, GPtrArray *command, json_t *object)
{
    if (!line->is_child)
        return true;
    if (has_field(object, "parent") && has_field(object, "parent-id"))
        return refuse(line, "parent", "cannot stand with \"parent-id\"");
    add_word(command, "PARENT");
    if (!has_field(object, "parent-queue"))
        g_ptr_array_add(command, g_bytes_ref(command->pdata[1]));
    else if (!add_required(line, command, object, "parent-queue"))
        return false;
    return add_required(line, command, object,
                        has_field(object, "parent-id") ? "parent-id" : "parent");
}

/* An exported job has a state and a due time. One that a person wrote has ENQUEUE's options. */
static void read_job(struct import_line *line, json_t *object, const struct import_context *context)
{
    bool exported = json_object_get(object, "state") || json_object_get(object, "due");
    GPtrArray *command = begin_command(line, exported ? "JOBLOAD" : "ENQUEUE");

    line->is_job = true;
    line->is_child = has_field(object, "parent") || has_field(object, "parent-id") ||
                     has_field(object, "parent-queue");
    if (line->is_child && (json_object_get(object, "every") || json_object_get(object, "cron"))) {
        line->problem = g_strdup("a periodic job can have no parent");
        return;
    }
    if (exported && json_object_get(object, "delay")) {
        refuse(line, "delay", "cannot stand with \"state\" or \"due\"");
        return;
    }
    /* A schedule must bring its own id, or editing its line would leave two. */
    if (!has_field(object, "id") && !json_object_get(object, "every") &&
        !json_object_get(object, "cron"))
        give_id(object, context->occurrences);
    if (!respell_times(line, object, &context->job_options))
        return;
    if (due_looks_like_seconds(object) && !json_object_get(object, "created")) {
        refuse(line, "due", "looks like seconds; give Unix milliseconds");
        return;
    }
    if (add_required(line, command, object, "queue") &&
        (exported ||
         (add_required(line, command, object, "payload") && add_parent(line, command, object))))
        add_options(line, command, object, &context->job_options, !exported);
}

/* The zone in front of an expression is also that of the line's times. */
static void imply_zone(json_t *object)
{
    g_autofree char *zone = zone_in_front(json_string_value(json_object_get(object, "cron")), NULL);

    if (zone && !has_field(object, "tz"))
        json_object_set_new(object, "tz", json_string(zone));
}

/* A line without a payload is read on, so that its other faults are found too. */
static void read_whole_job(struct import_line *line, json_t *object,
                           const struct import_context *context)
{
    bool lacks_payload = !has_field(object, "payload") && !json_object_get(object, "state") &&
                         !json_object_get(object, "due");

    if (lacks_payload)
        json_object_set_new(object, "payload", json_string(""));
    imply_zone(object);
    read_job(line, object, context);

    g_autofree char *other = lacks_payload ? line->problem : NULL;

    line->only_lacks_payload = lacks_payload && !other;
    if (lacks_payload)
        line->problem = g_strjoin(", and ", "\"payload\" is missing", other, NULL);
}

static void warn_of_spaces(struct import_line *line, const json_t *object, const char *field)
{
    const char *name = json_string_value(json_object_get(object, field));

    if (name && name[0] && (g_ascii_isspace(name[0]) || g_ascii_isspace(name[strlen(name) - 1])))
        warn(line, g_strdup_printf("\"%s\" starts or ends with a space, which is part of its name",
                                   field));
}

/* These are imported as they stand, since an export may hold them, but are seldom meant. */
static void warn_of_likely_mistakes(struct import_line *line, const json_t *object)
{
    const char *cron = json_string_value(json_object_get(object, "cron"));

    line->warning = cron ? schedule_warning(cron) : NULL;
    warn_of_spaces(line, object, "queue");
    warn_of_spaces(line, object, "group");
    if (json_object_get(object, "created") && due_looks_like_seconds(object))
        warn(line, g_strdup("\"due\" looks like seconds, but is read as Unix milliseconds"));
}

static void refuse_syntax(struct import_line *line, const json_error_t *error)
{
    g_autofree char *cause = json_error_code(error) == json_error_end_of_input_expected
                                 ? g_strdup("more follows the first value; give one on each line, "
                                            "and end lines with LF or CRLF")
                                 : format_text(delayq_str(error->text), SIZE_MAX);

    line->is_unfinished = json_error_code(error) == json_error_premature_end_of_input;
    line->problem =
        g_strdup_printf("not one JSON object in UTF-8, at column %d: %s", error->column, cause);
}

struct import_line import_line_read(const char *text, size_t size,
                                    const struct import_context *context)
{
    struct import_line line = {
        .commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref)};
    json_error_t error;
    g_autoptr(json_t) parsed = json_read_line(text, size, "payload", &error);
    g_autoptr(json_t) object =
        json_is_object(parsed) ? tidy(&line, parsed, &context->job_options) : NULL;

    warn_of_likely_mistakes(&line, object);
    if (!parsed) {
        refuse_syntax(&line, &error);
    } else if (!json_is_object(parsed)) {
        line.problem = g_strdup("not a JSON object; write one job on each line, without [ and ]");
    } else if (json_object_get(object, "settings")) {
        read_settings(&line, object, &context->queue_settings);
    } else if (object) {
        read_whole_job(&line, object, context);
    }
    return line;
}

void import_line_time_pause(struct import_line *line, int64_t now_ms)
{
    if (line->pause_ends_ms <= now_ms) {
        g_ptr_array_remove_index(line->commands, 0);
        return;
    }

    g_autofree char *left = format_duration(line->pause_ends_ms - now_ms, false);

    add_word(line->commands->pdata[0], "FOR");
    add_word(line->commands->pdata[0], left);
}

void import_line_store(const struct import_line *line, int64_t number, FILE *file)
{
    const GPtrArray *command = line->commands->pdata[0];
    int64_t head[] = {number, command->len};

    fwrite(head, sizeof head, 1, file);
    for (size_t i = 0; i < command->len; i++) {
        size_t size;
        const void *data = g_bytes_get_data(command->pdata[i], &size);

        fwrite(&size, sizeof size, 1, file);
        fwrite(size ? data : "", 1, size, file);
    }
}

bool import_line_load(struct import_line *line, int64_t *number, FILE *file)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    int64_t head[2];
    size_t size;

    if (fread(head, sizeof head, 1, file) != 1)
        return false;
    while (command->len < head[1]) {
        if (fread(&size, sizeof size, 1, file) != 1)
            return false;

        char *data = g_malloc(size + 1);

        g_ptr_array_add(command, g_bytes_new_take(data, size));
        if (fread(data, 1, size, file) != size)
            return false;
    }
    *number = head[0];
    *line = (struct import_line){
        .commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .is_job = true,
        .is_child = true};
    g_ptr_array_add(line->commands, g_steal_pointer(&command));
    return true;
}

void import_line_fini(struct import_line *line)
{
    g_ptr_array_unref(line->commands);
    g_free(line->problem);
    g_free(line->warning);
}

delayq_status import_context_init(struct import_context *context, delayq_client *client)
{
    *context = (struct import_context){
        .occurrences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};

    delayq_status status = fields_fetch(&context->job_options, client, "ENQUEUE");

    return status ? status : fields_fetch(&context->queue_settings, client, "QSET");
}

void import_context_fini(struct import_context *context)
{
    fields_fini(&context->job_options);
    fields_fini(&context->queue_settings);
    g_hash_table_unref(context->occurrences);
}
