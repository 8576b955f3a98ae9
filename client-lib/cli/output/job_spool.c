#include "output/job_spool.h"

#include "base/job_key.h"
#include "base/temporary_file.h"
#include "output/family.h"

#include <inttypes.h>

enum {
    MOST_WARNINGS = 10
};

/* A job that has children, by its own map or by theirs. */
struct parent {
    char *name;
    struct parent *parent; /* or NULL */
    off_t offset;          /* of its line; -1 if it has none */
    int64_t counted;       /* children, by its map */
    int64_t found;         /* children that have been written */
    bool is_written;
};

/* Where a job's line is in the temporary file. */
struct place {
    int64_t sequence;
    off_t offset;
    struct parent *parent;    /* or NULL */
    struct parent *as_parent; /* or NULL */
    unsigned queue_number;
    bool goes_first; /* an ordered group's open run, so that no job overtakes it during an import */
};

static void parent_free(void *parent)
{
    g_free(((struct parent *)parent)->name);
    g_free(parent);
}

bool job_spool_init(struct job_spool *spool, bool has_sequences)
{
    *spool = (struct job_spool){.file = temporary_file_open(), .has_sequences = has_sequences};
    if (!spool->file)
        return false;
    spool->places = g_array_new(false, false, sizeof(struct place));
    spool->parents = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, parent_free);
    return true;
}

void job_spool_fini(struct job_spool *spool)
{
    fclose(spool->file);
    g_array_unref(spool->places);
    g_hash_table_unref(spool->parents);
}

static struct parent *parent_named(struct job_spool *spool, const delayq_reply *job,
                                   const char *prefix)
{
    g_autoptr(GBytes) key = job_key(job, prefix);
    struct parent *parent = g_hash_table_lookup(spool->parents, key);

    if (!parent) {
        parent = g_new(struct parent, 1);
        *parent = (struct parent){.name = family_name(job, prefix), .offset = -1};
        g_hash_table_insert(spool->parents, g_steal_pointer(&key), parent);
    }
    return parent;
}

void job_spool_add(struct job_spool *spool, const delayq_reply *job, json_t *line, bool is_ordered)
{
    int64_t children = delayq_reply_number(delayq_reply_field(job, "children"));
    struct place place = {
        delayq_reply_number(delayq_reply_field(job, spool->has_sequences ? "sequence" : "created")),
        ftello(spool->file),
        delayq_reply_field(job, "parent-id") ? parent_named(spool, job, "parent-") : NULL,
        children > 0 ? parent_named(spool, job, "") : NULL,
        spool->queue_number,
        is_ordered && delayq_reply_number(delayq_reply_field(job, "open"))};

    if (place.as_parent) {
        place.as_parent->parent = place.parent;
        place.as_parent->offset = place.offset;
        place.as_parent->counted = children;
    }
    spool->has_children |= place.parent != NULL;
    spool->added++;
    json_write_line(line, spool->file);
    g_array_append_val(spool->places, place);
}

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a;
    const struct place *right = b;

    if (left->sequence != right->sequence)
        return left->sequence < right->sequence ? -1 : 1;
    if (left->queue_number != right->queue_number)
        return left->queue_number < right->queue_number ? -1 : 1;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static void copy_line(struct job_spool *spool, off_t offset, struct parent *parent)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;

    if (fseeko(spool->file, offset, SEEK_SET) == 0 && getline(&line, &capacity, spool->file) >= 0)
        spool->written += fputs(line, stdout) >= 0;
    if (parent)
        parent->found++;
}

/* Writes those that are still unwritten of this parent and its ancestors, from the top down. */
static void write_lineage(struct job_spool *spool, struct parent *parent)
{
    GSList *lineage = NULL;

    for (; parent && parent->offset >= 0 && !parent->is_written; parent = parent->parent) {
        parent->is_written = true;
        lineage = g_slist_prepend(lineage, parent);
    }
    for (; lineage; lineage = g_slist_delete_link(lineage, lineage)) {
        parent = lineage->data;
        copy_line(spool, parent->offset, parent->parent);
    }
}

/* A job that came on two pages is written once, if sequences show it. */
static void write_part(struct job_spool *spool, const struct place *places, size_t count,
                       bool first)
{
    for (const struct place *place = places; place < places + count && !ferror(stdout); place++) {
        if (place->goes_first != first ||
            (spool->has_sequences && place > places && place->sequence == place[-1].sequence &&
             place->queue_number == place[-1].queue_number))
            continue;
        write_lineage(spool, place->as_parent ? place->as_parent : place->parent);
        if (!place->as_parent)
            copy_line(spool, place->offset, place->parent);
    }
}

static void write_from(struct job_spool *spool, size_t first_place)
{
    size_t count = spool->places->len - first_place;

    if (count == 0 || fflush(spool->file) != 0 || ferror(spool->file))
        return;

    struct place *places = &g_array_index(spool->places, struct place, first_place);

    qsort(places, count, sizeof *places, compare_places);
    write_part(spool, places, count, true);
    write_part(spool, places, count, false);
    g_array_set_size(spool->places, (guint)first_place);
}

void job_spool_end_queue(struct job_spool *spool)
{
    if (spool->has_children) {
        spool->first_place = spool->places->len;
        spool->first_offset = ftello(spool->file);
    } else {
        write_from(spool, spool->first_place);
        fseeko(spool->file, spool->first_offset, SEEK_SET);
    }
    spool->has_children = false;
    spool->queue_number++;
}

void job_spool_finish(struct job_spool *spool)
{
    write_from(spool, 0);
}

static void warn_of_cut(const struct parent *parent)
{
    if (parent->offset < 0)
        complain(EXIT_OK,
                 "warning: the export lacks %s, the parent of %" PRId64 " of its jobs; an import "
                 "refuses them until that is there",
                 parent->name, parent->found);
    else
        complain(EXIT_OK,
                 "warning: the export has %" PRId64 " children of %s, which counts %" PRId64 "; %s",
                 parent->found, parent->name, parent->counted,
                 parent->found < parent->counted ? "once imported, it waits for the rest"
                                                 : "some were added meanwhile, so export again");
}

void job_spool_warn_of_cuts(const struct job_spool *spool)
{
    GHashTableIter each;
    struct parent *parent;
    int64_t cuts = 0;

    g_hash_table_iter_init(&each, spool->parents);
    while (g_hash_table_iter_next(&each, NULL, (void **)&parent)) {
        if (parent->found != parent->counted && ++cuts <= MOST_WARNINGS)
            warn_of_cut(parent);
    }
    if (cuts > MOST_WARNINGS)
        complain(EXIT_OK, "warning: %" PRId64 " more parents are parted from their children",
                 cuts - MOST_WARNINGS);
}
