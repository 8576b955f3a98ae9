/*
 * A file lists changes up to some year, and gives a yearly rule for the rest. The calendar repeats
 * after 400 years, so the list is extended by the rule that far, and later times borrow from it.
 */
#include "cron/tzif.h"

#include "base/clock.h"
#include "cron/posix_tz_rule.h"

enum {
    HEADER_BYTES = 44,
    TYPE_BYTES = 6,
    CYCLE_YEARS = 400
};

#define CYCLE_S (146097 * DAY_S)
#define MEAN_YEAR_S (CYCLE_S / CYCLE_YEARS)
#define FIRST_S (FIRST_WALL_US / SECONDS(1))
#define LAST_S (LAST_WALL_US / SECONDS(1))

struct tzif {
    GArray *changes;        /* in order, each to another offset; the first is at INT64_MIN */
    int64_t cycle_start_s;  /* INT64_MAX if the changes end */
    GArray *skipped_days_s; /* the times of the changes that go forward by a day or more */
};

/* The parts of a data block that matter here. */
struct block {
    char version;
    size_t time_bytes;
    size_t change_count;
    size_t type_count;
    const char *times;
    const char *change_types;
    const char *types;
};

static uint64_t unsigned_at(const char *data, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | (uint8_t)data[i];
    return value;
}

static int64_t signed_at(const char *data, size_t size)
{
    return size == 4 ? (int32_t)unsigned_at(data, size) : (int64_t)unsigned_at(data, size);
}

static bool take_block(struct bytes *file, size_t time_bytes, struct block *block)
{
    if (file->size < HEADER_BYTES || memcmp(file->data, "TZif", 4) != 0)
        return false;

    const uint64_t flags = unsigned_at(file->data + 20, 4) + unsigned_at(file->data + 24, 4);
    const uint64_t leap_seconds = unsigned_at(file->data + 28, 4);
    const uint64_t changes = unsigned_at(file->data + 32, 4);
    const uint64_t types = unsigned_at(file->data + 36, 4);
    const uint64_t letters = unsigned_at(file->data + 40, 4);
    const uint64_t size = HEADER_BYTES + changes * (time_bytes + 1) + types * TYPE_BYTES + letters +
                          leap_seconds * (time_bytes + 4) + flags;

    if (size > file->size)
        return false;
    *block = (struct block){.version = file->data[4],
                            .time_bytes = time_bytes,
                            .change_count = (size_t)changes,
                            .type_count = (size_t)types,
                            .times = file->data + HEADER_BYTES};
    block->change_types = block->times + changes * time_bytes;
    block->types = block->change_types + changes;
    *file = bytes_after(*file, (size_t)size);
    return true;
}

static struct clock_change *change_at(const struct tzif *tzif, guint index)
{
    return &g_array_index(tzif->changes, struct clock_change, index);
}

/* The last change at or before the time. */
static guint index_at(const struct tzif *tzif, int64_t time_s)
{
    guint low = 0;

    for (guint high = tzif->changes->len; high - low > 1;) {
        const guint middle = low + (high - low) / 2;

        if (change_at(tzif, middle)->time_s <= time_s)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Daylight time all year is written as ending just when it starts again: the later change wins. */
static void add_change(struct tzif *tzif, struct clock_change change)
{
    guint kept = tzif->changes->len;

    while (kept > 0 && change_at(tzif, kept - 1)->time_s >= change.time_s)
        kept--;
    g_array_set_size(tzif->changes, kept);
    if (kept == 0 || change_at(tzif, kept - 1)->offset_s != change.offset_s)
        g_array_append_val(tzif->changes, change);
}

static bool add_type(struct tzif *tzif, const struct block *block, size_t type, int64_t time_s)
{
    if (type >= block->type_count)
        return false;

    const int64_t offset_s = signed_at(block->types + type * TYPE_BYTES, 4);

    add_change(tzif, (struct clock_change){time_s, offset_s});
    return ABS(offset_s) < DAY_S;
}

/* Sets `last_s` to the time of the last listed change, even if that left the offset as it was. */
static bool add_listed(struct tzif *tzif, const struct block *block, int64_t *last_s)
{
    *last_s = INT64_MIN;
    if (!add_type(tzif, block, 0, INT64_MIN))
        return false;
    for (size_t i = 0; i < block->change_count; i++) {
        const int64_t time_s = signed_at(block->times + i * block->time_bytes, block->time_bytes);

        if (time_s <= *last_s || time_s > LAST_S ||
            !add_type(tzif, block, (uint8_t)block->change_types[i], time_s))
            return false;
        *last_s = time_s;
    }
    return true;
}

static void add_cycle(struct tzif *tzif, const struct yearly *rule, int64_t after_s)
{
    /* Years are reckoned roughly, and a change can leave its year, so there are some to spare. */
    const int64_t from_s = MAX(after_s, FIRST_S);
    const int first_year = MAX((int)((from_s - FIRST_S) / MEAN_YEAR_S) - 1, 1);
    const int64_t end_s = from_s + CYCLE_S + 4 * MEAN_YEAR_S;

    tzif->cycle_start_s = from_s + 2 * MEAN_YEAR_S;
    for (int year = first_year; year < first_year + CYCLE_YEARS + 10; year++) {
        struct clock_change changes[2];

        yearly_changes(rule, year, changes);
        for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
            if (changes[i].time_s > after_s)
                add_change(tzif, changes[i]);
    }
    /* Drop the spare years, whose last change the year after them might have undone. */
    add_change(tzif,
               (struct clock_change){end_s, change_at(tzif, index_at(tzif, end_s))->offset_s});
}

/* The footer is a rule, or nothing, between two line ends. */
static bool add_footer(struct tzif *tzif, struct bytes footer, int64_t last_s)
{
    const char *end = footer.size > 1 ? memchr(footer.data + 1, '\n', footer.size - 1) : NULL;
    struct yearly rule;

    if (!end || footer.data[0] != '\n')
        return false;

    const struct bytes text = {footer.data + 1, (size_t)(end - footer.data) - 1};

    if (text.size == 0)
        return true;
    if (!yearly_parse(&rule, text))
        return false;
    if (rule.has_daylight)
        add_cycle(tzif, &rule, last_s);
    else
        add_change(tzif, (struct clock_change){last_s, rule.standard_s});
    return true;
}

/* From version 2 on, a block with 32-bit times is followed by one with 64-bit times. */
static bool read_file(struct tzif *tzif, struct bytes file)
{
    struct block block;
    int64_t last_s;

    if (!take_block(&file, 4, &block))
        return false;
    if (block.version == '\0')
        return add_listed(tzif, &block, &last_s);
    return take_block(&file, 8, &block) && add_listed(tzif, &block, &last_s) &&
           add_footer(tzif, file, last_s);
}

static void list_skipped_days(struct tzif *tzif)
{
    for (guint i = 1; i < tzif->changes->len; i++) {
        if (change_at(tzif, i)->offset_s - change_at(tzif, i - 1)->offset_s >= DAY_S)
            g_array_append_val(tzif->skipped_days_s, change_at(tzif, i)->time_s);
    }
}

struct tzif *tzif_new(struct bytes file)
{
    struct tzif *tzif = g_new(struct tzif, 1);

    *tzif = (struct tzif){g_array_new(false, false, sizeof(struct clock_change)), INT64_MAX,
                          g_array_new(false, false, sizeof(int64_t))};
    if (!read_file(tzif, file)) {
        tzif_free(tzif);
        return NULL;
    }
    list_skipped_days(tzif);
    return tzif;
}

void tzif_free(struct tzif *tzif)
{
    if (!tzif)
        return;
    g_array_unref(tzif->changes);
    g_array_unref(tzif->skipped_days_s);
    g_free(tzif);
}

/* How far to move a time back to find it among the changes. */
static int64_t borrowed_s(const struct tzif *tzif, int64_t time_s)
{
    return time_s < tzif->cycle_start_s ? 0 : (time_s - tzif->cycle_start_s) / CYCLE_S * CYCLE_S;
}

int64_t tzif_offset_s(const struct tzif *tzif, int64_t time_s)
{
    return change_at(tzif, index_at(tzif, time_s - borrowed_s(tzif, time_s)))->offset_s;
}

int64_t tzif_next_change_s(const struct tzif *tzif, int64_t time_s)
{
    const int64_t shift_s = borrowed_s(tzif, time_s);
    const guint next = index_at(tzif, time_s - shift_s) + 1;

    return next < tzif->changes->len ? change_at(tzif, next)->time_s + shift_s : INT64_MAX;
}

int64_t tzif_next_skipped_day_s(const struct tzif *tzif, int64_t time_s)
{
    for (guint i = 0; i < tzif->skipped_days_s->len; i++) {
        if (g_array_index(tzif->skipped_days_s, int64_t, i) > time_s)
            return g_array_index(tzif->skipped_days_s, int64_t, i);
    }
    return INT64_MAX;
}
