/* The maps of jobs, queues or groups as the rows of a table, or the items of a JSON array. */
#pragma once

#include "base/errors.h"
#include "base/json.h"

enum {
    CELL_CHARACTERS = 40,
    TEXT_CHARACTERS = 100 /* for what a run said, which stands last in its row */
};

struct listing {
    const char *const *columns;
    GPtrArray *cells;
    json_t *items; /* NULL for a table */
    int64_t rows;
};

struct listing listing_of(bool json, const char *const *columns);

/* `name` is the first column's value, which is never cut, as other commands need it. */
void listing_add(struct listing *listing, delayq_bytes name, const delayq_reply *map);

/* Replaces a cell in a table's last row, and takes over the text. */
void listing_set_cell(struct listing *listing, const char *column, char *text);

/* Prints it, or `nothing` if it is empty, or the client's error. Then frees it. */
enum exit_code listing_finish(struct listing *listing, const delayq_client *client,
                              delayq_status status, const char *nothing);
