#include "config/text_file.h"

#include <errno.h>
#include <stdio.h>

enum {
    FILE_MAX_BYTES = 1024 * 1024
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

char *text_file_read(const char *path, const char *what, struct failure *failure)
{
    char *text = g_malloc0(FILE_MAX_BYTES + 2);
    char *kept = NULL;
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, FILE_MAX_BYTES + 1, file) : 0;
    int error = !file || ferror(file) ? errno : 0;

    if (file)
        fclose(file);
    if (error)
        fail(failure, "cannot read the %s %s: %s", what, path, strerror(error));
    else if (size > FILE_MAX_BYTES)
        fail(failure, "the %s %s is too large: over 1 MiB", what, path);
    else if (strlen(text) != size)
        fail(failure, "%s holds zero bytes, as UTF-16 does; save it as UTF-8", path);
    else
        kept = g_strdup(text + (g_str_has_prefix(text, byte_order_mark) ? 3 : 0));
    g_free(text);
    return kept;
}

/* Text that is copied from a web page may hold these, and nobody can see them. */
static const char *hint_for(struct bytes line)
{
    return memmem(line.data, line.size, "\xc2\xa0", 2)
               ? "the line holds a no-break space (U+00A0), which parts no words; "
               : "";
}

bool text_file_each_line(const char *path, const char *text, text_line_fn *read, void *context,
                         struct failure *failure)
{
    for (int number = 1; *text; number++) {
        size_t size = strcspn(text, "\r\n");
        struct bytes line = bytes_trim((struct bytes){text, size});

        if (line.size > 0 && line.data[0] != '#' && !read(context, line, failure))
            return fail_within(failure, "%s:%d: %s", path, number, hint_for(line));
        text += size;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0';
    }
    return true;
}
