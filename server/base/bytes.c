#include "base/bytes.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdio.h>

int bytes_compare(struct bytes a, struct bytes b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

struct bytes bytes_trim(struct bytes bytes)
{
    while (bytes.size > 0 && g_ascii_isspace(bytes.data[0]))
        bytes = bytes_after(bytes, 1);
    while (bytes.size > 0 && g_ascii_isspace(bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

/* To match_in_full, \0 and \xff are alike. */
struct bytes bytes_literal_start(struct bytes pattern)
{
    struct bytes start = {pattern.data ? pattern.data : "", 0};

    for (; pattern.data && start.size < pattern.size; start.size++) {
        char next = start.data[start.size];

        if (next == '*' || next == '?' || next == '[' || next == '\\' || !next || next == '\xff')
            break;
    }
    return start;
}

static bool match_in_full(struct bytes bytes, struct bytes pattern)
{
    char *text = g_malloc(bytes.size + pattern.size + 2);
    char *glob = text + bytes.size + 1;

    /* fnmatch stops at a zero byte, so one that valid UTF-8 never holds stands in for it. */
    for (size_t i = 0; i < bytes.size; i++)
        text[i] = (char)(bytes.data[i] ? bytes.data[i] : '\xff');
    for (size_t i = 0; i < pattern.size; i++)
        glob[i] = (char)(pattern.data[i] ? pattern.data[i] : '\xff');
    text[bytes.size] = glob[pattern.size] = '\0';

    bool fits = fnmatch(glob, text, 0) == 0;

    g_free(text);
    return fits;
}

/* Most patterns are a name, or the start of one and a star. */
bool bytes_match(struct bytes bytes, struct bytes pattern)
{
    struct bytes start = bytes_literal_start(pattern);

    if (bytes.size < start.size ||
        (start.size > 0 && memcmp(bytes.data, start.data, start.size) != 0))
        return false;
    if (pattern.size == start.size)
        return bytes.size == start.size;
    return (pattern.size == start.size + 1 && pattern.data[start.size] == '*') ||
           match_in_full(bytes, pattern);
}

bool bytes_is_word(struct bytes bytes, const char *word)
{
    size_t i = 0;

    for (; i < bytes.size; i++) {
        char a = bytes.data[i];
        char b = word[i];

        if (b == '\0' || (a != b && !((a ^ b) == 'a' - 'A' && g_ascii_isalpha(a))))
            return false;
    }
    return word[i] == '\0';
}

bool bytes_to_integer(struct bytes bytes, int64_t *number)
{
    bool negative = bytes.size > 0 && bytes.data[0] == '-';
    size_t i = negative || (bytes.size > 0 && bytes.data[0] == '+');
    int64_t value = 0;

    if (i == bytes.size)
        return false;
    for (; i < bytes.size; i++) {
        if (!g_ascii_isdigit(bytes.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, bytes.data[i] - '0', &value))
            return false;
    }
    *number = negative ? -value : value;
    return true;
}

struct bytes bytes_copy(struct bytes bytes)
{
    if (!bytes.data)
        return NO_BYTES;

    char *copy = g_malloc(bytes.size + 1);

    memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return (struct bytes){copy, bytes.size};
}

void bytes_free(struct bytes *bytes)
{
    g_free((void *)bytes->data);
    *bytes = NO_BYTES;
}

static bool is_visible(gunichar letter)
{
    return letter == ' ' ||
           (g_unichar_validate(letter) && g_unichar_isgraph(letter) && !g_unichar_isspace(letter));
}

struct printable printable(struct bytes bytes)
{
    struct printable result;
    const size_t room = sizeof result.text - sizeof "\\xNN...";
    size_t used = 0;
    size_t i = 0;

    while (i < bytes.size && used < room) {
        gunichar letter = g_utf8_get_char_validated(bytes.data + i, (gssize)(bytes.size - i));

        if (is_visible(letter)) {
            size_t size = (size_t)g_unichar_to_utf8(letter, result.text + used);

            used += size;
            i += size;
        } else {
            used += (size_t)sprintf(result.text + used, "\\x%02x", (unsigned char)bytes.data[i++]);
        }
    }
    g_strlcpy(result.text + used, i < bytes.size ? "..." : "", sizeof result.text - used);
    return result;
}
