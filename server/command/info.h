/* INFO. */
#pragma once

#include "command/command.h"

bool info_run(struct call *call);
