/*
 * A client that makes random requests, and holds each reply against a model of what the manual
 * promises. The model shares no logic with the core, from which it takes only the time.
 *
 *   state.h     what the model knows, and what time does to it
 *   groups.h    what each group may give, and whose turn it is
 *   forest.h    trees of jobs, which have queues, requests and actions of their own
 *   actions.c   the table of what the client does, and how often
 *   request.h   how a request is made, sent and checked
 *
 * Each other file has the requests of one subject, with their checks.
 */
#pragma once

#include "support/machine.h"
#include "support/model/state.h"

/* Does one action. False if a reply contradicts the model, or never comes from a sound log. */
bool model_act(struct model *model, struct machine *machine, struct failure *failure);

/* Checks what blocked clients have been sent, and so brings the model up to date. */
bool model_hear(struct model *model, struct machine *machine, struct failure *failure);

/* Whether a core that has just been loaded holds the model's jobs, and no others. */
bool model_recover(struct model *model, const struct core *core, struct failure *failure);

/*
 * Removes all that the client made. False if that, or a new job afterwards, is refused, or
 * if bytes stay counted.
 */
bool model_clear(struct machine *machine, struct failure *failure);
