/* Reads the arguments of ENQUEUE into the call's spec. */
#pragma once

#include "request/call.h"

extern const struct arg enqueue_args[];

bool enqueue_args_check(struct call *call);
