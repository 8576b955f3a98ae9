#include "http/commands.h"

#include "http/routes.h"
#include "request/dispatch.h"
#include "request/lookup.h"
#include "request/rights.h"

#include <event2/buffer.h>

#define ANSWER_MAX_BYTES (16 * MIB)
#define EXCERPT_BYTES (64 * KIB)
#define EXCERPT_MAX_BYTES (512 * MIB)

/* None of them blocks, or changes the session or the server. */
static const char *const allowed[] = {
    "JOB",      "PEEK",   "JOBS",    "SCHEDULES", "FAILING", "QSTAT",      "CRONNEXT",
    "INFO",     "TIME",   "HISTORY", "RUNNOW",    "ENQUEUE", "RESCHEDULE", "RETRY",
    "RETRYALL", "CANCEL", "PAUSE",   "RESUME",    "PURGE",   "CHILDREN",   "SKIPFAILED"};

struct commands {
    struct exchange exchange;
    struct parser *parser;
    struct bytes input;
};

static bool is_allowed(struct bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++) {
        if (bytes_is_word(name, allowed[i]))
            return true;
    }
    return false;
}

static enum progress refuse_the_rest(struct commands *self, const char *cause)
{
    reply_error(&self->exchange.session->reply, "ERR %s", cause);
    return PROGRESS_DONE;
}

static enum progress step(struct exchange *exchange)
{
    struct commands *self = (struct commands *)exchange;
    struct parser_limits limits = session_limits(exchange->session);
    struct request request;
    struct failure failure;
    size_t used;

    if (self->input.size == 0)
        return PROGRESS_DONE;
    if (exchange->body->size > ANSWER_MAX_BYTES)
        return refuse_the_rest(self, "the replies to this request are over 16 MiB already");

    enum parse_result result =
        parser_next(self->parser, self->input, &limits, &request, &used, &failure);

    if (result == PARSE_MORE)
        return refuse_the_rest(self, "the request ends in the middle of a command");
    if (result == PARSE_REFUSED || result == PARSE_MALFORMED)
        return refuse_the_rest(self, failure.text);
    if (result == PARSE_REQUEST && !is_allowed(request.words[0]))
        reply_error(&self->exchange.session->reply, "ERR '%s' cannot be sent over HTTP",
                    printable(request.words[0]).text);
    else if (result == PARSE_REQUEST && dispatch_request(exchange->session, &request) == DEFERRED)
        return PROGRESS_WAITING;
    self->input = bytes_after(self->input, used);
    return self->input.size > 0 ? PROGRESS_MORE : PROGRESS_DONE;
}

static void fini(struct exchange *exchange)
{
    struct commands *self = (struct commands *)exchange;

    parser_free(self->parser);
}

static const struct exchange_kind kind = {RESP_CONTENT_TYPE, true, step, fini};

struct exchange *commands_begin(struct session *session, struct evhttp_request *request)
{
    struct commands *self = g_new(struct commands, 1);
    struct evbuffer *input = evhttp_request_get_input_buffer(request);

    *self = (struct commands){
        .exchange = {&kind, session->service, request, .body = &session->reply.buffer},
        .parser = parser_new(),
        .input = {(char *)evbuffer_pullup(input, -1), evbuffer_get_length(input)}};
    session->excerpt_bytes =
        exchange_number(&self->exchange, "excerpt", EXCERPT_BYTES, EXCERPT_MAX_BYTES);
    return &self->exchange;
}

static size_t write_allowed(struct session *session, const char *name)
{
    const struct command *command = command_named(session->service->commands, bytes_of(name));
    g_autofree char *with_id = g_strconcat(command->name, " ID", NULL);
    const char *forms[] = {command->name, command->categories_with_id ? with_id : NULL};
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (forms[i] && rights_allow_command(session->user, command, i > 0)) {
            reply_text(&session->reply, forms[i]);
            count++;
        }
    }
    return count;
}

void commands_describe_user(struct session *session)
{
    const GPtrArray *patterns = session->user->patterns;
    struct reply *reply = &session->reply;
    size_t count = 0;

    reply_map(reply, 4);
    reply_text(reply, "needs-login");
    reply_integer(reply, !users_are_open(&session->service->users));
    reply_text(reply, "name");
    reply_text(reply, session->user->name);
    reply_text(reply, "queues");
    reply_list(reply, patterns->len);
    for (size_t i = 0; i < patterns->len; i++)
        reply_text(reply, patterns->pdata[i]);
    reply_text(reply, "commands");

    size_t mark = reply_mark(reply);

    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        count += write_allowed(session, allowed[i]);
    for (enum route_id id = 0; id < ROUTES; id++) {
        for (const char *const *name = routes[id].shows; name && *name; name++)
            count += is_allowed(bytes_of(*name)) ? 0 : write_allowed(session, *name);
    }
    reply_close_list(reply, mark, count);
}
