#include "request/call_log.h"

#include "base/report.h"

enum {
    SLOW_MAX_WORDS = 32, /* as in Redis */
    SLOW_WORD_MAX_BYTES = 128,
    LINE_MAX_BYTES = 800
};

#define HIDDEN "(redacted)"

static bool is_secret(const struct call *call, size_t index)
{
    return call->command->is_secret && call->command->is_secret(call->request, index);
}

/* In quotes unless it is plain, so that no name can pass for another word or line. */
static void put_word(struct buffer *line, struct bytes word)
{
    g_autoptr(GString) text = g_string_new(printable(word).text);

    if (text->len > 0 && !strpbrk(text->str, " \"(")) {
        buffer_printf(line, " %s", text->str);
        return;
    }
    g_string_replace(text, "\"", "\\x22", 0);
    buffer_printf(line, " \"%s\"", text->str);
}

void call_log_change(const struct call *call)
{
    struct service *service = call->service;
    const char *address = call->session->address;
    struct printable user = printable(bytes_of(call->session->user->name));
    g_autofree char *kind = g_strconcat("user '", user.text, "' ran ", call->command->name, NULL);
    struct buffer words = {0};

    if (!audit_count(&service->audit, kind, address, service->uptime_us))
        return;
    for (size_t i = 0; i < call->request.count && words.size < LINE_MAX_BYTES; i++) {
        if (!is_secret(call, i))
            put_word(&words, call->request.words[i]);
        else if (i == 0 || !is_secret(call, i - 1))
            buffer_printf(&words, " " HIDDEN);
    }
    report(REPORT_NOTICE, "user '%s' at %s ran %s%.*s", user.text, address, call->command->name,
           (int)words.size, buffer_bytes(&words).data);
    buffer_fini(&words);
}

static void add_slow_word(GPtrArray *words, struct bytes word)
{
    struct buffer text = {0};

    buffer_append(&text, word.data, MIN(word.size, SLOW_WORD_MAX_BYTES));
    if (word.size > SLOW_WORD_MAX_BYTES)
        buffer_printf(&text, "... (%zu more bytes)", word.size - SLOW_WORD_MAX_BYTES);
    g_ptr_array_add(words, g_bytes_new_take(text.data, text.size));
}

static GPtrArray *slow_words(const struct call *call)
{
    GPtrArray *words = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_auto(GStrv) names = g_strsplit(call->command->name, " ", 2);

    for (char **name = names; *name; name++)
        add_slow_word(words, bytes_of(*name));
    for (size_t i = 0; i < call->request.count && words->len < SLOW_MAX_WORDS; i++) {
        size_t left = call->request.count - i;
        g_autofree char *rest = g_strdup_printf("... (%zu more arguments)", left);

        if (words->len == SLOW_MAX_WORDS - 1 && left > 1)
            add_slow_word(words, bytes_of(rest));
        else
            add_slow_word(words, is_secret(call, i) ? bytes_of(HIDDEN) : call->request.words[i]);
    }
    return words;
}

static GPtrArray *slow_queues(const struct call *call)
{
    GPtrArray *queues = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    for (size_t i = 0; i < call_queue_count(call); i++) {
        struct bytes name = call_queue_name(call, i);

        g_ptr_array_add(queues, g_bytes_new(name.data, name.size));
    }
    return queues;
}

void call_log_slow(const struct call *call, int64_t took_us)
{
    struct service *service = call->service;

    slowlog_add(&service->slowlog,
                (struct slow_command){.at_s = floor_div(call->core->now.wall.us, SECONDS(1)),
                                      .took_us = took_us,
                                      .words = slow_words(call),
                                      .queues = slow_queues(call),
                                      .address = g_strdup(call->session->address),
                                      .client_name = g_strdup(call->session->name)});
    slowlog_trim(&service->slowlog, (size_t)service->settings->slowlog_max_len);
}
