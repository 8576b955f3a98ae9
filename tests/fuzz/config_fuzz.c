/* Any configuration file is read, or refused in one line. */
#include "config/settings.h"
#include "fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("config", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct settings settings;
    struct failure failure;
    struct buffer shown = {0};

    g_assert(write(file, data, size) == (ssize_t)size);
    settings_init(&settings);
    g_assert(settings_load(&settings, 1, &path, &failure) || !strpbrk(failure.text, "\r\n"));
    for (size_t i = 0; i < settings_count(); i++)
        settings_show(&settings, i, &shown);
    buffer_fini(&shown);
    settings_fini(&settings);
    close(file);
    return 0;
}
