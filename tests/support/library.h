/* libdelayq against a test's server. */
#pragma once

#include "support/client.h"

#include <delayq.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_client, delayq_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_reply, delayq_reply_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_delivery, delayq_delivery_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_future, delayq_future_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_batch, delayq_batch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_executor, delayq_executor_free)

#define Q delayq_str("q")
#define X delayq_str("x")
#define K delayq_str("k")
#define ABSENT delayq_str(NULL)
#define assert_ok(status) assert_int_equal(status, DELAYQ_OK)

/* The caller frees it. */
char *library_url(const struct server *server);

/* Starts the server, and connects. */
delayq_client *library_start(struct server *server, const char *const *flags);

/* Waits until the job's map, as `say` shows it, holds the text. */
void await_job(const struct server *server, const char *id, const char *text);
