#include "http/metrics_text.h"

#include <glib.h>

#define REPLACEMENT_CHARACTER 0xfffd

/* A label must be UTF-8. A byte that is not text becomes U+FFFD and its hex, so no two collide. */
char *metrics_label(const char *name, struct bytes value)
{
    GString *label = g_string_append(g_string_new(name), "=\"");

    while (value.size > 0) {
        gunichar letter = g_utf8_get_char_validated(value.data, (gssize)value.size);
        bool is_text = g_unichar_validate(letter) && !g_unichar_iscntrl(letter) &&
                       letter != REPLACEMENT_CHARACTER;

        if (letter == '"' || letter == '\\')
            g_string_append_c(label, '\\');
        g_string_append_unichar(label, is_text ? letter : REPLACEMENT_CHARACTER);
        if (!is_text)
            g_string_append_printf(label, "%02x", (unsigned char)value.data[0]);
        value = bytes_after(value, is_text ? (size_t)g_unichar_to_utf8(letter, NULL) : 1);
    }
    return g_string_free(g_string_append_c(label, '"'), false);
}

void metrics_put_family(struct buffer *text, const char *name, const char *help, const char *type)
{
    buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_put_value(struct buffer *text, const char *name, const char *help, double value)
{
    metrics_put_family(text, name, help, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
    buffer_printf(text, "%s %.15g\n", name, value);
}
