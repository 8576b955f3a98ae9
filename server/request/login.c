#include "request/login.h"

#include "base/report.h"
#include "config/text_file.h"
#include "request/lookup.h"
#include "request/rights.h"

/* People type their password in the place of the name. */
static struct printable name_to_log(const struct users *users, struct bytes name)
{
    bool is_secret = !users_find(users, name) && users_know_password(users, name);

    return printable(is_secret ? bytes_of("(a password)") : name);
}

static void log_failure(struct session *session, struct bytes name)
{
    struct service *service = session->service;
    struct printable shown = name_to_log(&service->users, name);
    g_autoptr(GString) quoted = g_string_new(shown.text);

    /* Anyone can send a name, which must not end its quotes and pass for the rest of a line. */
    g_string_replace(quoted, "'", "\\x27", 0);

    g_autofree char *kind = users_find(&service->users, name)
                                ? g_strdup_printf("user '%s' failed to log in", quoted->str)
                                : g_strdup("unknown users failed to log in");

    session_note_refusal(session, "auth", printable(bytes_of("AUTH")), shown);
    if (audit_count(&service->audit, kind, session->address, service->uptime_us))
        report(REPORT_NOTICE, "user '%s' at %s failed to log in", quoted->str, session->address);
}

bool login_attempt(struct session *session, struct bytes name, struct bytes password)
{
    struct user *user = users_verify(&session->service->users, name, password);

    if (user)
        session_set_user(session, user);
    else
        log_failure(session, name);
    return user != NULL;
}

static const char *name_command(const void *commands, struct bytes name)
{
    const struct command *command = command_named(commands, name);

    return command ? command->name : NULL;
}

char *login_read_users(const struct settings *settings, const struct command_set *commands,
                       struct failure *failure)
{
    const char *path = settings->aclfile;
    g_autofree char *text = path[0] ? text_file_read(path, "aclfile", failure) : g_strdup("");
    g_autoptr(GTree) users = users_new();

    if (!text || !acl_file_parse(users, path, text, name_command, commands, failure))
        return NULL;

    /* A script that failed leaves such a file, and taking it would close every connection. */
    if (path[0] && g_tree_nnodes(users) == 0 && !settings->requirepass[0]) {
        fail(failure, "the aclfile %s defines no user, so nobody could log in", path);
        return NULL;
    }
    return g_steal_pointer(&text);
}

static void review_session(struct session *session)
{
    struct failure failure;

    if (session->logged_in && !session->user->on) {
        session_close(session);
    } else if (session->waiter.core && !rights_check_wait(session, &failure)) {
        waiter_leave(&session->waiter);
        session_refuse(session, failure.text);
        session_wake(session);
    }
}

void login_set_users(struct service *service, char *text)
{
    const struct settings *settings = service->settings;
    GTree *users = users_new();
    struct failure failure;

    if (text) {
        g_free(service->acl_text);
        service->acl_text = text;
    }
    if (!acl_file_parse(users, "", service->acl_text, name_command, service->commands, &failure))
        g_error("%s", failure.text);
    users_define(&service->users, users, settings->aclfile[0], settings->requirepass);
    for (GList *link = service->sessions.head; link; link = link->next)
        review_session(link->data);
}
