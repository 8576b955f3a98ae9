#include "base/words.h"

#include <glib.h>

static char next_byte(struct bytes *line)
{
    char byte = line->data[0];

    *line = bytes_after(*line, 1);
    return byte;
}

static char read_escape(struct bytes *line)
{
    static const char letters[] = "nrtab";
    static const char meanings[] = "\n\r\t\a\b";
    char byte = next_byte(line);
    const char *letter = byte ? strchr(letters, byte) : NULL;

    if (byte == 'x' && line->size >= 2 && g_ascii_isxdigit(line->data[0]) &&
        g_ascii_isxdigit(line->data[1])) {
        int high = g_ascii_xdigit_value(next_byte(line));

        return (char)(high * 16 + g_ascii_xdigit_value(next_byte(line)));
    }
    return (char)(letter ? meanings[letter - letters] : byte);
}

static enum word_result read_quoted(struct bytes *line, char quote, struct buffer *word)
{
    while (line->size > 0) {
        char byte = next_byte(line);

        if (byte == quote)
            return line->size == 0 || g_ascii_isspace(line->data[0]) ? WORD_FOUND : WORD_UNBALANCED;
        if (byte == '\\' && line->size > 0 && (quote == '"' || line->data[0] == '\''))
            byte = read_escape(line);
        buffer_append(word, &byte, 1);
    }
    return WORD_UNBALANCED;
}

enum word_result word_read(struct bytes *line, struct buffer *word)
{
    *line = bytes_trim(*line);
    if (line->size == 0)
        return WORD_NONE;
    while (line->size > 0 && !g_ascii_isspace(line->data[0])) {
        char byte = next_byte(line);

        if (byte == '"' || byte == '\'')
            return read_quoted(line, byte, word);
        buffer_append(word, &byte, 1);
    }
    return WORD_FOUND;
}
