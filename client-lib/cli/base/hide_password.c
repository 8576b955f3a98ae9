#include "base/hide_password.h"

#include <sys/mman.h>
#include <unistd.h>

#define URL_FILE_VARIABLE "DELAYQ_WORKER_URL_FILE"
#define LOGIN_PATTERN "(^|://|,)[^@/]*@"

void login_erase(char *url)
{
    g_autoptr(GRegex) login = g_regex_new(LOGIN_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autofree char *rest = g_regex_replace(login, url, -1, 0, "\\1", 0, NULL);
    bool is_socket = rest[0] == '/' || g_ascii_strncasecmp(rest, "unix:///", 8) == 0;
    size_t size = strlen(url);

    memset(url, 0, size);

    /* An @ that is left ends a password that lacks its percent-encoding. */
    if (is_socket || !strchr(rest, '@'))
        g_strlcpy(url, rest, size + 1);
}

static bool erases_to(const char *url, const char *bare)
{
    g_autofree char *erased = g_strdup(url);

    login_erase(erased);
    return strcmp(erased, bare) == 0;
}

bool login_withhold(void)
{
    char *url = getenv("DELAYQ_URL");

    if (!url || erases_to(url, url))
        return true;

    /* It stays open for as long as the worker runs, and leaves nothing behind on a disk. */
    int file = memfd_create("delayq-url", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);

    if (file < 0 || write(file, url, strlen(url)) != (ssize_t)strlen(url))
        return false;
    login_erase(url);
    return g_setenv(URL_FILE_VARIABLE, path, true);
}

char *login_restore(const char *url)
{
    const char *path = g_getenv(URL_FILE_VARIABLE);
    g_autofree char *whole = NULL;

    if (path && g_file_get_contents(path, &whole, NULL, NULL) && erases_to(whole, url))
        return g_steal_pointer(&whole);
    return g_strdup(url);
}
