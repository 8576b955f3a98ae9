/* Reads a file for apply: the settings and schedules that it declares, queue by queue. */
#pragma once

#include "apply/options.h"
#include "input/import_line.h"
#include "input/text_file.h"

/* One line. */
struct declaration {
    int64_t number;
    GBytes *name;    /* a schedule's id, or a group; NULL for the settings of the queue itself */
    json_t *options; /* with a schedule's payload, or with "paused" and "paused-until" */
};

struct declared_queue {
    GBytes *name;
    GPtrArray *settings;  /* of struct declaration */
    GPtrArray *schedules; /* likewise */
    GHashTable *by_id;    /* the schedules again */
    GHashTable *by_group; /* for each group with settings, an object of each setting's line */
    json_t *own_settings; /* that object for the queue itself */
};

struct declarations {
    struct import_context context;
    GPtrArray *queues; /* in the file's order */
    GHashTable *by_name;
    GArray *problems;
    int64_t warnings;
};

/* Asks the server for its options. It needs declarations_fini whatever the status. */
delayq_status declarations_init(struct declarations *declarations, delayq_client *client);
void declarations_fini(struct declarations *declarations);

void declarations_read(struct declarations *declarations, struct text_file *file);

/* Keeps a line's problem for declarations_complain, which reports all in the order of the file. */
void declarations_refuse(struct declarations *declarations, int64_t number, const char *problem);
enum exit_code declarations_complain(struct declarations *declarations);

/* Absent for NULL. */
static inline delayq_bytes bytes_in(GBytes *bytes)
{
    size_t size = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

    return delayq_buf(bytes && !data ? "" : data, size);
}
