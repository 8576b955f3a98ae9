#include "support/model/actions.h"

#include "support/model/delivery.h"

enum {
    ALONE,
    IN_MULTI
};

/* Either one request, or a function that makes its own. */
static const struct action {
    int weights[2]; /* alone, and inside MULTI */
    const struct verb *verb;
    bool (*run)(struct act *act);
} actions[] = {
    {{100, 40}, .verb = &enqueue_verb},
    {{60, 12}, .verb = &take_verb},
    {{60, 20}, .verb = &answer_verb},
    {{10, 6}, .verb = &cancel_verb},
    {{6, 4}, .verb = &retry_verb},
    {{8, 4}, .verb = &reschedule_verb},
    {{10, 0}, .verb = &sweep_verb},
    {{16, 4}, .verb = &qstat_verb},
    {{28, 12}, .verb = &qset_verb},
    {{12, 3}, .verb = &pause_verb},
    {{16, 5}, .verb = &job_pause_verb},
    {{12, 4}, .verb = &runnow_verb},
    {{12, 2}, .verb = &job_verb},
    {{20, 3}, .verb = &history_verb},
    {{40}, .run = act_transaction},
    {{16}, .run = act_block},
    {{4}, .run = act_rest},
    {{28}, .run = act_clock},
    {{3}, .run = act_set_maxmemory},
    {{1}, .run = act_set_history_memory},
    {{16}, .run = act_ballast},
    {{1}, .run = act_drop_many_dead},
    {{80}, .run = act_wildly},
};

static const struct action grow_trees = {.run = act_on_forest};

static const struct action *pick_action(struct act *act, int where)
{
    const struct action *action = actions;
    int total = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        total += actions[i].weights[where];
    for (int left = pick(act, total); left >= action->weights[where]; action++)
        left -= action->weights[where];
    return action;
}

const struct verb *pick_verb_for_transaction(struct act *act)
{
    return pick_action(act, IN_MULTI)->verb;
}

bool model_hear(struct model *model, struct machine *machine, struct failure *failure)
{
    struct act act = {.model = model, .machine = machine, .failure = failure};

    note_shortage(&act);
    return hear_waiters(&act, true);
}

bool model_act(struct model *model, struct machine *machine, struct failure *failure)
{
    struct act act = {.model = model,
                      .machine = machine,
                      .failure = failure,
                      .now = model_time_of(store_core(machine->store)->now)};
    const struct action *action = model->grows_trees ? &grow_trees : pick_action(&act, ALONE);

    return model_hear(model, machine, failure) &&
           (action->verb ? act_alone(&act, action->verb) : action->run(&act)) &&
           !act.contradicted && (act.unanswered || model_hear(model, machine, failure));
}
