/*
 * Lays a pattern of clock readings over a zone. Time is walked in stretches, within each of which
 * the zone's offset is constant and the pattern alone decides.
 */
#include "cron/cron.h"

#include "cron/pattern.h"

#include <glib.h>

/* Longer than any gap or overlap, and than the difference between any two offsets. */
#define MARGIN_S (2 * DAY_S)

/* Only an expression whose every match falls into a gap needs more stretches than this. */
enum {
    SEARCH_STRETCHES = 128
};

struct cron *cron_new(struct bytes text, struct failure *failure)
{
    struct cron cron;

    if (text.size > CRON_TEXT_MAX_BYTES) {
        fail(failure, "a cron expression has at most %d bytes", CRON_TEXT_MAX_BYTES);
        return NULL;
    }
    if (!pattern_parse(&cron, text, failure))
        return NULL;
    if (pattern_next(&cron, 0) == INT64_MAX) {
        fail(failure, "the cron expression '%s' never matches", printable(text).text);
        return NULL;
    }
    return g_memdup2(&cron, sizeof cron);
}

void cron_free(struct cron *cron)
{
    g_free(cron);
}

bool cron_is_extended(const struct cron *cron)
{
    return cron->extended;
}

/* Reads a name from the start of what follows the equals sign, and returns the rest. */
static struct bytes read_zone_name(struct bytes text, struct bytes *name)
{
    struct bytes rest = bytes_trim(text);
    bool quoted = rest.size > 0 && (rest.data[0] == '"' || rest.data[0] == '\'');
    const char *end = quoted ? memchr(rest.data + 1, rest.data[0], rest.size - 1) : NULL;

    if (end) {
        *name = (struct bytes){rest.data + 1, (size_t)(end - rest.data) - 1};
        return bytes_after(rest, name->size + 2);
    }

    /* In "TZ= 0 9 * * *" the name is empty, and is not the minute. */
    if (rest.size > 0 && g_ascii_isalpha(rest.data[0]))
        text = rest;
    *name = (struct bytes){text.data, 0};
    while (name->size < text.size && !g_ascii_isspace(text.data[name->size]))
        name->size++;
    return bytes_after(text, name->size);
}

struct bytes cron_split_zone(struct bytes text, struct bytes *zone_name)
{
    const char *equals = text.size > 0 ? memchr(text.data, '=', text.size) : NULL;

    *zone_name = NO_BYTES;
    if (!equals)
        return text;

    size_t size = (size_t)(equals - text.data);
    struct bytes word = bytes_trim((struct bytes){text.data, size});

    if (!bytes_is_word(word, "CRON_TZ") && !bytes_is_word(word, "TZ"))
        return text;
    return bytes_trim(read_zone_name(bytes_after(text, size + 1), zone_name));
}

/*
 * The first reading that can give a slot at or after `time_s`. For a fixed time that is the first
 * which the clocks have not shown yet: it may have been skipped, and is never a repeat.
 */
static int64_t first_reading_s(const struct cron *cron, const struct zone *zone, int64_t time_s)
{
    if (!cron->fixed_time)
        return time_s + zone_offset_s(zone, time_s);

    int64_t reading_s = time_s + zone_offset_s(zone, time_s - 1);
    int64_t earlier_offset_s = zone_offset_s(zone, time_s - MARGIN_S);

    if (time_s + earlier_offset_s <= reading_s)
        return reading_s;
    return MAX(reading_s, zone_next_change_s(zone, time_s - MARGIN_S, time_s) + earlier_offset_s);
}

struct wall cron_next(const struct cron *cron, const struct zone *zone, struct wall after)
{
    const int64_t end_s = LAST_WALL_US / SECONDS(1);
    int64_t time_s = floor_div(MAX(after.us, FIRST_WALL_US), SECONDS(1)) + 1;

    for (int i = 0; i < SEARCH_STRETCHES && time_s <= end_s; i++) {
        int64_t match_s = pattern_next(cron, first_reading_s(cron, zone, time_s));

        if (match_s == INT64_MAX)
            break;

        int64_t slot_s = MAX(match_s - zone_offset_s(zone, time_s), time_s);
        int64_t horizon_s = MIN(slot_s, time_s + MARGIN_S);

        time_s = zone_next_change_s(zone, time_s, horizon_s);
        if (time_s > slot_s)
            return (struct wall){slot_s <= end_s ? SECONDS(slot_s) : NEVER_US};
        if (time_s > horizon_s)
            time_s = MAX(time_s, slot_s - MARGIN_S);
    }
    return (struct wall){NEVER_US};
}

/* The slots from `from_s` up to, and without, `to_s`, between which the offset is constant. */
static int64_t count_stretch(const struct cron *cron, const struct zone *zone, int64_t from_s,
                             int64_t to_s)
{
    int64_t offset_s = zone_offset_s(zone, from_s);
    int64_t first_s = first_reading_s(cron, zone, from_s);
    int64_t second_s = from_s + offset_s + 1;

    /* Skipped readings and the stretch's first all make one slot. */
    return (pattern_count(cron, first_s, second_s) > 0) +
           pattern_count(cron, MAX(first_s, second_s), to_s + offset_s);
}

/* The latest slot up to `until`, given one that is. */
static struct wall last_slot(const struct cron *cron, const struct zone *zone, struct wall slot,
                             struct wall until)
{
    for (int64_t none_after_us = until.us; none_after_us - slot.us >= SECONDS(1);) {
        struct wall middle = {slot.us + (none_after_us - slot.us) / 2};
        struct wall next = cron_next(cron, zone, middle);

        if (next.us <= until.us)
            slot = next;
        else
            none_after_us = middle.us;
    }
    return slot;
}

int64_t cron_count(const struct cron *cron, const struct zone *zone, struct wall after,
                   struct wall until, struct wall *last)
{
    struct wall first = cron_next(cron, zone, after);
    int64_t until_s = floor_div(MIN(until.us, LAST_WALL_US), SECONDS(1));
    int64_t count = 0;

    if (first.us > until.us)
        return 0;
    for (int64_t from_s = first.us / SECONDS(1); from_s <= until_s;) {
        int64_t to_s = zone_next_change_s(zone, from_s, MIN(until_s, from_s + 366 * DAY_S));

        count += count_stretch(cron, zone, from_s, to_s);
        from_s = to_s;
    }
    *last = count == 1 ? first : last_slot(cron, zone, first, until);
    return count;
}

bool cron_equal(const struct cron *a, const struct cron *b)
{
    return memcmp(a->allowed, b->allowed, sizeof a->allowed) == 0 &&
           a->nth_weekdays == b->nth_weekdays && a->last_weekdays == b->last_weekdays &&
           a->before_last == b->before_last && a->nearest_weekdays == b->nearest_weekdays &&
           a->either_day == b->either_day && a->fixed_time == b->fixed_time;
}
