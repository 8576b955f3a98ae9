#include "config/text_file.h"

#include <errno.h>
#include <stdio.h>

enum {
    FILE_MAX_BYTES = 1024 * 1024
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

char *text_file_read(const char *path, const char *what, struct failure *failure)
{
    g_autofree char *text = g_malloc0(FILE_MAX_BYTES + 2);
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
        return g_strdup(text + (g_str_has_prefix(text, byte_order_mark) ? 3 : 0));
    return NULL;
}

bool text_file_each_line(const char *path, const char *text, text_line_fn *read, void *context,
                         struct failure *failure)
{
    for (int number = 1; *text; number++) {
        size_t size = strcspn(text, "\r\n");
        struct bytes line = bytes_trim((struct bytes){text, size});

        if (line.size > 0 && line.data[0] != '#' && !read(context, line, failure))
            return fail_within(failure, "%s:%d: ", path, number);
        text += size;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0';
    }
    return true;
}
