#include "support/fake_scratch.h"

#include "store/spill.h"

#include <errno.h>

static void submit(struct scratch *scratch, GQueue *transfers)
{
    struct fake_scratch *fake = (struct fake_scratch *)scratch;

    for (struct transfer *transfer; (transfer = transfer_pop(transfers));)
        g_queue_push_tail_link(transfer->kind == TRANSFER_READ ? &fake->reads : &fake->writes,
                               &transfer->link);
}

static GQueue collect(struct scratch *scratch)
{
    struct fake_scratch *fake = (struct fake_scratch *)scratch;
    GQueue ended = fake->ended;

    g_queue_init(&fake->ended);
    return ended;
}

static void end(struct fake_scratch *fake, struct transfer *transfer, int error)
{
    transfer->error = error;
    g_queue_push_tail_link(&fake->ended, &transfer->link);
}

static void stop(struct scratch *scratch)
{
    struct fake_scratch *fake = (struct fake_scratch *)scratch;

    while (fake->reads.head)
        end(fake, transfer_pop(&fake->reads), ECANCELED);
    while (fake->writes.head)
        end(fake, transfer_pop(&fake->writes), ECANCELED);
}

static const struct scratch_methods methods = {.submit = submit, .collect = collect, .stop = stop};

void fake_scratch_init(struct fake_scratch *fake)
{
    *fake = (struct fake_scratch){.scratch = {&methods}, .content = g_byte_array_new()};
}

void fake_scratch_fini(struct fake_scratch *fake)
{
    g_byte_array_unref(fake->content);
}

static guint8 *range_of(struct fake_scratch *fake, const struct transfer *transfer)
{
    size_t size = fake->content->len;
    size_t end = transfer->offset + transfer->size;

    if (end > size)
        memset(g_byte_array_set_size(fake->content, (guint)end)->data + size, 0, end - size);
    return fake->content->data + transfer->offset;
}

static void end_write(struct fake_scratch *fake, struct transfer *write)
{
    guint8 *at = range_of(fake, write);

    memset(at, 0, write->size);
    for (int i = 0; i < write->count && !fake->write_error; at += write->parts[i++].iov_len)
        memcpy(at, write->parts[i].iov_base, write->parts[i].iov_len);
    end(fake, write, write->kind == TRANSFER_WRITE ? fake->write_error : 0);
}

static void end_read(struct fake_scratch *fake, struct transfer *read, struct random *random)
{
    guint8 *bytes = memcpy(read->parts[0].iov_base, range_of(fake, read), read->size);

    if (fake->flips_bits)
        bytes[random_below(random, read->size)] ^= 1;
    end(fake, read, fake->read_error);
}

bool fake_scratch_step(struct fake_scratch *fake, struct random *random)
{
    if (fake->is_stalled || fake->reads.length + fake->writes.length == 0)
        return false;
    while (fake->writes.head && random_below(random, 8) > 0)
        end_write(fake, transfer_pop(&fake->writes));
    for (size_t left = fake->reads.length; left > 0; left--) {
        struct transfer *read = transfer_pop(&fake->reads);

        if (random_below(random, 4) > 0)
            end_read(fake, read, random);
        else
            g_queue_push_tail_link(&fake->reads, &read->link);
    }
    return true;
}

struct bytes fake_scratch_payload(const struct job *job)
{
    if (job_payload(job).data)
        return job_payload(job);

    const struct spill *spill =
        CONTAINER_OF(job_queue(job)->core->payloads, struct spill, payloads);
    const struct fake_scratch *fake = (const struct fake_scratch *)spill->scratch;
    uint64_t place = job_held_payload(job) ? job_held_payload(job)->place : job_handle(job)->place;

    return (struct bytes){(const char *)fake->content->data + place, job->payload_bytes};
}
