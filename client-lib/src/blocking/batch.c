/* Pipelines and transactions. */
#include "blocking/client.h"
#include "protocol/commands.h"

#include <stdlib.h>

struct delayq_batch {
    delayq_client *client;
    struct request *requests; /* MULTI, those that were added, and room for EXEC */
    size_t count;             /* of those that were added */
    size_t capacity;
    bool short_of_memory;
    bool guarded;
};

delayq_batch *delayq_batch_new(delayq_client *client)
{
    const size_t capacity = 8;
    delayq_batch *batch = client ? malloc(sizeof *batch) : NULL;
    struct request *requests = batch ? malloc(capacity * sizeof *requests) : NULL;

    if (!requests) {
        free(batch);
        return NULL;
    }
    *batch = (delayq_batch){.client = client, .requests = requests, .capacity = capacity};
    return batch;
}

void delayq_batch_free(delayq_batch *batch)
{
    if (!batch)
        return;
    for (size_t i = 1; i <= batch->count; i++)
        request_fini(&batch->requests[i]);
    free(batch->requests);
    free(batch);
}

static void add(delayq_batch *batch, struct request request)
{
    if (batch && batch->count + 2 == batch->capacity) {
        struct request *grown = reallocarray(batch->requests, 2 * batch->capacity, sizeof *grown);

        batch->short_of_memory |= !grown;
        batch->capacity *= grown ? 2 : 1;
        batch->requests = grown ? grown : batch->requests;
    }
    if (batch && !batch->short_of_memory)
        batch->requests[++batch->count] = request;
    else
        request_fini(&request);
}

void delayq_batch_enqueue(delayq_batch *batch, delayq_bytes queue, delayq_bytes payload,
                          const delayq_job_options *options)
{
    add(batch, command_enqueue(queue, payload, options));
}

void delayq_batch_ack(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                      delayq_bytes result)
{
    add(batch, command_ack(queue, receipt, result));
}

void delayq_batch_nack(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                       const delayq_nack_options *options)
{
    add(batch, command_nack(queue, receipt, options));
}

void delayq_batch_extend(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                         int64_t lease_ms)
{
    add(batch, command_extend(queue, receipt, lease_ms));
}

void delayq_batch_extend_with(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                              const delayq_extend_options *options)
{
    add(batch, command_extend_with(queue, receipt, options));
}

void delayq_batch_cancel(delayq_batch *batch, delayq_bytes queue, delayq_bytes id)
{
    add(batch, command_cancel(queue, id));
}

void delayq_batch_command(delayq_batch *batch, size_t count, const delayq_bytes *words)
{
    add(batch, command_of_words(count, words));
}

void delayq_batch_guard(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt)
{
    if (batch)
        batch->guarded = true;
    add(batch, command_on_job("GUARD", SHAPE_TEXT, true, queue, receipt));
}

delayq_status delayq_batch_run(delayq_batch *batch)
{
    if (!batch)
        return DELAYQ_E_MEMORY;
    if (batch->short_of_memory)
        return fail_for_memory(&batch->client->error);
    if (batch->guarded)
        return fail(&batch->client->error, DELAYQ_E_INVALID,
                    "a batch with a guard needs delayq_batch_commit");
    return client_exchange(batch->client, batch->requests + 1, batch->count, false);
}

/* Sends copies, whose replies are only QUEUED. Nothing is at stake until EXEC has gone out. */
static delayq_status send_transaction(delayq_batch *batch)
{
    struct request *requests = batch->requests;
    struct request *exec = &requests[batch->count + 1];
    struct request *sent = calloc(batch->count + 2, sizeof *sent);

    if (!sent)
        return fail_for_memory(&batch->client->error);
    for (size_t i = 0; i <= batch->count; i++) {
        sent[i] = requests[i];
        sent[i].shape = SHAPE_TEXT;
        sent[i].resendable = true;
        sent[i].is_urgent = false;
        sent[i].remembered_ms = 0;
        sent[i].status = DELAYQ_E_CONNECTION;
        sent[i].reply = NULL;
    }
    sent[batch->count + 1] = *exec;

    delayq_status status = client_exchange(batch->client, sent, batch->count + 2, true);

    *exec = sent[batch->count + 1];

    /* EXECABORT does not say that the cause was a lack of rights. */
    for (size_t i = 1; !status && exec->status == DELAYQ_E_INVALID && i <= batch->count; i++) {
        if (sent[i].status == DELAYQ_E_AUTH)
            exec->status = reply_status(sent[i].reply, SHAPE_TEXT, &batch->client->error);
    }
    for (size_t i = 0; i <= batch->count; i++)
        freeReplyObject(sent[i].reply);
    free(sent);
    return status ? status : exec->status;
}

delayq_status delayq_batch_commit(delayq_batch *batch)
{
    if (!batch || batch->short_of_memory)
        return delayq_batch_run(batch);

    struct request *exec = &batch->requests[batch->count + 1];

    batch->requests[0] = request_of("MULTI", SHAPE_TEXT, true);
    *exec = request_of("EXEC", SHAPE_LIST, false);

    delayq_status status = send_transaction(batch);

    if (status == DELAYQ_OK && exec->reply->elements != batch->count)
        status = fail(&batch->client->error, DELAYQ_E_PROTOCOL,
                      "the transaction's reply has the wrong length");
    for (size_t i = 0; i < batch->count; i++) {
        if (status == DELAYQ_OK)
            request_answer(&batch->requests[i + 1], reply_detach(exec->reply, i),
                           &batch->client->error);
        else
            batch->requests[i + 1].status = status;
    }
    request_fini(&batch->requests[0]);
    request_fini(exec);
    return status;
}

delayq_status delayq_batch_status(const delayq_batch *batch, size_t index)
{
    return batch && index < batch->count ? batch->requests[index + 1].status : DELAYQ_E_INVALID;
}

const delayq_reply *delayq_batch_reply(const delayq_batch *batch, size_t index)
{
    return batch && index < batch->count ? reply_public(batch->requests[index + 1].reply) : NULL;
}
