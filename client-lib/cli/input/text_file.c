#include "input/text_file.h"

#include "input/utf16.h"

#include <errno.h>

enum exit_code text_file_open(struct text_file *file, const char *path)
{
    *file = (struct text_file){.path = path ? path : "-"};

    FILE *stream = strcmp(file->path, "-") == 0 ? stdin : fopen(file->path, "re");

    if (!stream)
        return complain(EXIT_REFUSED, "cannot open %s: %s", file->path, strerror(errno));
    file->stream = utf16_as_utf8(stream);
    return EXIT_OK;
}

bool text_file_next(struct text_file *file)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    ssize_t length = getline(&file->buffer, &file->capacity, file->stream);

    if (length < 0)
        return false;
    while (length > 0 && (file->buffer[length - 1] == '\n' || file->buffer[length - 1] == '\r'))
        file->buffer[--length] = '\0';
    file->line = file->buffer +
                 (g_str_has_prefix(file->buffer, byte_order_mark) ? strlen(byte_order_mark) : 0);
    file->size = (size_t)(file->buffer + length - file->line);
    file->number++;
    return true;
}

enum exit_code text_file_close(struct text_file *file)
{
    bool unreadable = ferror(file->stream);

    fclose(file->stream);
    free(file->buffer);
    return unreadable ? complain(EXIT_REFUSED, "cannot read %s to its end", file->path) : EXIT_OK;
}
