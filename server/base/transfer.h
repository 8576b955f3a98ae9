/* One piece of work on the scratch file, which the core asks for and another thread does. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

enum transfer_kind {
    TRANSFER_READ,
    TRANSFER_WRITE,
    TRANSFER_DISCARD /* gives the range back to the file system */
};

struct transfer {
    GList link; /* its data is the transfer */
    enum transfer_kind kind;
    bool urgent; /* a read that goes before the others */
    uint64_t offset;
    size_t size;
    int error; /* an errno once it has failed */
    void *context;
    int count;
    struct iovec parts[]; /* which add up to `size`, except in a discard */
};

static inline struct transfer *transfer_new(enum transfer_kind kind, uint64_t offset,
                                            size_t most_parts)
{
    struct transfer *transfer = g_malloc(sizeof *transfer + most_parts * sizeof(struct iovec));

    *transfer = (struct transfer){.link.data = transfer, .kind = kind, .offset = offset};
    return transfer;
}

static inline void transfer_add_part(struct transfer *transfer, void *data, size_t size)
{
    transfer->parts[transfer->count++] = (struct iovec){data, size};
    transfer->size += size;
}

/* Takes the first from a list of transfers. NULL if it is empty. */
static inline struct transfer *transfer_pop(GQueue *list)
{
    return list->head ? g_queue_pop_head_link(list)->data : NULL;
}
