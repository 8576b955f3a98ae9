#include "core/payloads.h"

void payloads_init(struct payloads *all, uint32_t region_bytes)
{
    *all = (struct payloads){0};
    regions_init(&all->regions, region_bytes);
}

void payloads_fini(struct payloads *all)
{
    for (enum payload_state state = 0; state < PAYLOAD_STATES; state++)
        g_assert(all->lists[state].length == 0);
    while (all->transfers.head)
        g_free(transfer_pop(&all->transfers));
    regions_fini(&all->regions);
}

static void join_list(struct payload *payload, enum payload_state state)
{
    payload->state = (uint8_t)state;
    g_queue_push_tail_link(&payload->all->lists[state], &payload->link);
    payload->all->list_bytes[state] += (int64_t)payload->size + PAYLOAD_OVERHEAD_BYTES;
}

static void leave_list(struct payload *payload)
{
    g_queue_unlink(&payload->all->lists[payload->state], &payload->link);
    payload->all->list_bytes[payload->state] -= (int64_t)payload->size + PAYLOAD_OVERHEAD_BYTES;
}

void payload_set_state(struct payload *payload, enum payload_state state)
{
    leave_list(payload);
    join_list(payload, state);
}

static bool is_in_transfer(const struct payload *payload)
{
    return payload->state == PAYLOAD_WRITING || payload->state == PAYLOAD_READING;
}

static struct payloads *payloads_of(const struct job *job)
{
    return job_queue(job)->core->payloads;
}

static struct payload *hold(const struct job *job, uint64_t place, enum payload_state state)
{
    struct payload *payload = g_new(struct payload, 1);

    *payload = (struct payload){.link.data = payload,
                                .all = payloads_of(job),
                                .job = (struct job *)job,
                                .place = place,
                                .size = job->payload_bytes};
    join_list(payload, state);
    *job_handle(job) = (struct payload_handle){.held = payload, .is_held = true};
    return payload;
}

static void payload_free(struct payload *payload)
{
    leave_list(payload);
    g_free(payload->bytes);
    g_free(payload);
}

void payload_release_place(struct payload *payload)
{
    if (payload->place != NO_PLACE)
        regions_release(&payload->all->regions, payload->place, payload->size,
                        &payload->all->transfers);
    payload->place = NO_PLACE;
}

void payload_refile(struct payload *payload)
{
    if (!payload->job && (payload->bytes || payload->pins == 0))
        payload_release_place(payload);
    if (!payload->job && payload->pins == 0) {
        payload->all->has_dropped_read |= !payload_has_come(payload);
        payload->all->owed -= payload->is_owed;
        payload->all->moving -= payload->is_moving;
        payload_free(payload);
    } else if (payload->bytes && payload->pins > 0) {
        payload_set_state(payload, PAYLOAD_PINNED);
    } else if (payload->bytes) {
        payload_set_state(payload, payload->is_needed_soon ? PAYLOAD_SOON : PAYLOAD_LATER);
    }
}

static void review(struct payload *payload)
{
    if (!is_in_transfer(payload))
        payload_refile(payload);
}

void payload_count_cold(const struct job *job, int sign)
{
    job_queue(job)->payloads->cold += sign;
    payloads_of(job)->cold += sign;
    payloads_of(job)->cold_bytes += sign * (int64_t)job->payload_bytes;
}

void payload_make_cold(struct payload *payload)
{
    *job_handle(payload->job) =
        (struct payload_handle){.place = payload->place, .checksum = payload->checksum & INT64_MAX};
    payload_count_cold(payload->job, 1);
    payload_free(payload);
}

void payload_add(struct job *job, struct bytes bytes)
{
    queue_use_payloads(job_queue(job));
    hold(job, NO_PLACE, PAYLOAD_LATER)->bytes = g_memdup2(bytes.data, bytes.size);
}

void payload_hand_over(struct job *from, struct job *to)
{
    *job_handle(to) = *job_handle(from);
    *job_handle(from) = (struct payload_handle){.place = NO_PLACE};
    if (job_held_payload(to))
        job_held_payload(to)->job = to;
}

void payload_remove(struct job *job)
{
    struct payloads *all = payloads_of(job);
    struct payload *payload = job_held_payload(job);

    if (payload) {
        if (!payload->bytes)
            payload_count_cold(job, -1);
        all->unreadable -= payload->is_unreadable;
        payload->job = NULL;
        review(payload);
    } else if (job_handle(job)->place != NO_PLACE) {
        payload_count_cold(job, -1);
        regions_release(&all->regions, job_handle(job)->place, job->payload_bytes, &all->transfers);
    }
}

void payload_expect(struct job *job, bool soon)
{
    struct payload *payload = job_held_payload(job);

    if (!payload || (!soon && !payload->is_needed_soon))
        return;
    payload->is_needed_soon = soon;
    review(payload);
}

static struct payload *want(const struct job *job, bool has_time)
{
    struct payload_handle handle = *job_handle(job);

    if (!handle.is_held)
        hold(job, handle.place, PAYLOAD_WANTED)->checksum = handle.checksum;
    payloads_of(job)->is_awaited |= !has_time && job_held_payload(job)->state == PAYLOAD_WANTED;
    return job_held_payload(job);
}

void payload_want(const struct job *job)
{
    want(job, job->state == JOB_DELAYED);
}

struct payload *payload_pin(const struct job *job)
{
    struct payload *payload = want(job, false);

    payload->pins++;
    if (payload->bytes && !is_in_transfer(payload))
        payload_set_state(payload, PAYLOAD_PINNED);
    return payload;
}

void payload_unpin(void *payload)
{
    ((struct payload *)payload)->pins--;
    review(payload);
}

GPtrArray *payload_pins_new(void)
{
    return g_ptr_array_new_with_free_func(payload_unpin);
}

void payload_pins_keep_ready(GPtrArray *pins)
{
    for (unsigned i = pins->len; i > 0; i--) {
        const struct payload *payload = pins->pdata[i - 1];

        if (!payload->bytes || !payload->job || payload->job->state != JOB_READY)
            g_ptr_array_remove_index_fast(pins, i - 1);
    }
}

void payload_hurry(struct payload *payload)
{
    if (payload->state == PAYLOAD_WANTED)
        payload_set_state(payload, PAYLOAD_URGENT);
}

void payload_owe(struct payload *payload)
{
    payload->all->owed += !payload->is_owed;
    payload->is_owed = true;
}

void payload_move_if_sparse(const struct job *job)
{
    struct payload *payload = job_held_payload(job);
    uint64_t place = payload ? payload->place : job_handle(job)->place;

    if (place == NO_PLACE || !regions_is_sparse(&payloads_of(job)->regions, place))
        return;
    payload = want(job, false);
    if (!payload_has_come(payload)) {
        payload->all->moving += !payload->is_moving;
        payload->is_moving = true;
    } else if (payload->bytes && !is_in_transfer(payload)) {
        payload_release_place(payload);
    }
}
