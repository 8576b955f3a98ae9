#include "net/password_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static delayq_status fail_to_read(const char *path, int number, struct error *error)
{
    fail_for_errno(error, number);
    return fail(error, DELAYQ_E_AUTH, "cannot read the password file %s: %s", path, error->text);
}

/* `text` ends in a zero, after `size` bytes. */
static delayq_status take_first_line(const char *path, const char *text, size_t size,
                                     char **password, struct error *error)
{
    if (strlen(text) < size)
        return fail(error, DELAYQ_E_AUTH,
                    "the password file %s has a zero byte; save it as UTF-8, not UTF-16", path);
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);

    size_t length = strcspn(text, "\r\n");

    if (length == 0 || length > PASSWORD_MAX_BYTES)
        return fail(error, DELAYQ_E_AUTH, "the first line of the password file %s is %s", path,
                    length ? "over 16 KiB" : "empty");
    *password = strndup(text, length);
    return *password ? DELAYQ_OK : fail_for_memory(error);
}

delayq_status password_file_read(const char *path, char **password, struct error *error)
{
    char text[sizeof BYTE_ORDER_MARK + PASSWORD_MAX_BYTES + 1];
    FILE *file = fopen(path, "re");

    *password = NULL;
    if (!file)
        return fail_to_read(path, errno, error);

    size_t size = fread(text, 1, sizeof text - 1, file);

    text[size] = '\0';

    delayq_status status = ferror(file) ? fail_to_read(path, errno, error)
                                        : take_first_line(path, text, size, password, error);

    fclose(file);
    return status;
}

delayq_status password_file_locate(const char *path, char **lasting, struct error *error)
{
    struct stat facts;

    *lasting = NULL;
    if (stat(path, &facts) != 0)
        return fail_to_read(path, errno, error);
    if (!S_ISREG(facts.st_mode))
        return DELAYQ_OK;

    char *directory = path[0] == '/' ? strdup("") : getcwd(NULL, 0);

    if (!directory)
        return fail_to_read(path, errno, error);
    if (asprintf(lasting, "%s%s%s", directory, directory[0] ? "/" : "", path) < 0)
        *lasting = NULL;
    free(directory);
    return *lasting ? DELAYQ_OK : fail_for_memory(error);
}
