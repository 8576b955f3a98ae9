/* The libraries that every file of the command uses, and their glue. */
#pragma once

#include <delayq.h>

#include <glib.h>
#include <stdio.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_reply, delayq_reply_free)
