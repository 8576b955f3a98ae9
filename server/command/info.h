/* INFO. */
#pragma once

#include "request/call.h"

bool info_run(struct call *call);
