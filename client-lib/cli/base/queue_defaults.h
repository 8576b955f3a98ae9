/* The settings that a queue has until they are set. */
#pragma once

#include "base/prelude.h"

/*
 * Sets `*map` to the QSTAT of a queue that does not exist, even for a user who may name no such
 * queue. It lies within `*reply`, which the caller frees.
 */
delayq_status queue_defaults_fetch(delayq_client *client, delayq_reply **reply,
                                   const delayq_reply **map);
