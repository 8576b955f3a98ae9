#include "request/lateness.h"

struct held_delivery {
    uint64_t batch;
    int64_t ready_us;
};

void lateness_init(struct lateness *lateness)
{
    *lateness = (struct lateness){.held = g_array_new(false, false, sizeof(struct held_delivery))};
}

void lateness_fini(struct lateness *lateness)
{
    g_array_unref(lateness->held);
}

void lateness_hold(struct lateness *lateness, uint64_t batch, int64_t ready_us)
{
    g_array_append_vals(lateness->held, &(struct held_delivery){batch, ready_us}, 1);
}

void lateness_release(struct lateness *lateness, uint64_t committed, int64_t now_us)
{
    const struct held_delivery *held = (const struct held_delivery *)(void *)lateness->held->data;
    unsigned count = 0;
    int64_t worst_us = 0;

    for (; count < lateness->held->len && held[count].batch <= committed; count++) {
        histogram_add(&lateness->histogram, now_us - held[count].ready_us);
        worst_us = MAX(worst_us, now_us - held[count].ready_us);
    }
    if (count == 0)
        return;
    lateness->worst_us = MAX(lateness->worst_us, worst_us);
    recent_peak_add(&lateness->recent_us, worst_us, now_us);
    g_array_remove_range(lateness->held, 0, count);
}

void lateness_drop_held(struct lateness *lateness)
{
    g_array_set_size(lateness->held, 0);
}
