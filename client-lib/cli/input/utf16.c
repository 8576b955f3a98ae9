#include "input/utf16.h"

#include <glib.h>
#include <stdbool.h>

enum {
    MOST_UTF8_BYTES = 4,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0xfc00
};

struct utf16 {
    FILE *file;
    bool big_endian;
    int pending; /* a unit that was read ahead, or EOF */
};

/* Half a unit at the end counts as a lone surrogate, so that it is not lost unnoticed. */
static int read_unit(struct utf16 *text)
{
    int first = getc(text->file);
    int second = getc(text->file);

    if (first == EOF || second == EOF)
        return first == EOF ? EOF : LOW_SURROGATE;
    return text->big_endian ? first << 8 | second : second << 8 | first;
}

/* A lone surrogate is passed on. It is no valid UTF-8 either, so only its line is refused. */
static int read_character(struct utf16 *text)
{
    int unit = text->pending == EOF ? read_unit(text) : text->pending;

    text->pending = EOF;
    if ((unit & SURROGATE_MASK) != HIGH_SURROGATE)
        return unit;

    int next = read_unit(text);

    if ((next & SURROGATE_MASK) == LOW_SURROGATE)
        return 0x10000 + ((unit - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
    text->pending = next;
    return unit;
}

static ssize_t read_utf16(void *cookie, char *buffer, size_t size)
{
    struct utf16 *text = cookie;
    size_t used = 0;
    int character;

    while (used + MOST_UTF8_BYTES <= size && (character = read_character(text)) != EOF)
        used += (size_t)g_unichar_to_utf8((gunichar)character, buffer + used);
    return ferror(text->file) ? -1 : (ssize_t)used;
}

static int close_utf16(void *cookie)
{
    g_autofree struct utf16 *text = cookie;

    return fclose(text->file);
}

FILE *utf16_as_utf8(FILE *file)
{
    int first = getc(file);
    int second = getc(file);

    if (MIN(first, second) != 0xfe || MAX(first, second) != 0xff) {
        ungetc(second, file);
        ungetc(first, file);
        return file;
    }

    struct utf16 *text = g_new(struct utf16, 1);

    *text = (struct utf16){.file = file, .big_endian = first == 0xfe, .pending = EOF};
    return fopencookie(text, "r",
                       (cookie_io_functions_t){.read = read_utf16, .close = close_utf16});
}
