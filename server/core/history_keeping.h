/* Keeps a job's history as its deliveries end, within the room that there is. Nothing can fail. */
#pragma once

#include "core/queue.h"

/* How a delivery ended. The worker may be NULL, and the text absent. */
struct ending {
    enum history_outcome outcome;
    struct wall at;
    const char *worker;
    struct bytes text;
};

/* `status` is that of the delivery. An answer that comes after a lapse takes that entry's place. */
void history_note_ending(struct job *job, const struct status *status, struct ending ending);

/* For a lease that had run out, and goes on after all. */
void history_forget_lapse(struct job *job, const struct status *status);
