/* All that the client can do. actions.c says how often it does each. */
#pragma once

#include "support/model/request.h"

extern const struct verb enqueue_verb, take_verb, answer_verb, guard_verb, cancel_verb, retry_verb,
    reschedule_verb, sweep_verb, qstat_verb, qset_verb, pause_verb, job_pause_verb, runnow_verb,
    job_verb, history_verb;

bool act_transaction(struct act *act);
bool act_block(struct act *act);
bool act_rest(struct act *act);
bool act_clock(struct act *act);
bool act_set_maxmemory(struct act *act);
bool act_set_history_memory(struct act *act);
bool act_ballast(struct act *act);
bool act_drop_many_dead(struct act *act);
bool act_wildly(struct act *act);
bool act_on_forest(struct act *act);

/* Tells each job what its history may lack from now on. */
void note_shortage(struct act *act);

const struct verb *pick_verb_for_transaction(struct act *act);
