/* A hiredis connection whose replies read as one line of text, so that tests read as transcripts.
 */
#pragma once

#include "support/check.h"
#include "support/server.h"

#include <hiredis/hiredis.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisContext, redisFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

/* NULL if nothing listens. */
redisContext *client_try(int port);
redisContext *client_of(const struct server *server);

/* Starts the server, and connects. */
redisContext *client_start(struct server *server, const char *const *flags);

/*
 * Sends a command in hiredis's format and shows the reply: `word`, `12`, `nil`, `[a b]`, `-ERR why`
 * or `closed`. The text is good until this thread's next call.
 */
const char *say(redisContext *client, const char *format, ...);

/* Sends without waiting, and then gets the reply. */
void send_only(redisContext *client, const char *format, ...);
const char *hear(redisContext *client);

/* Sends the command `count` times in pipelines, with %d counting from 0. None may be an error. */
void say_many(redisContext *client, int count, const char *format);

/* Takes a job with this command, which must give one, and returns its receipt to be freed. */
char *take_receipt(redisContext *client, const char *command);

int64_t info_number(redisContext *client, const char *field);
void await_info(redisContext *client, const char *field, int64_t value);
