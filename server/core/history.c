#include "core/history.h"

enum {
    ALLOCATION_OVERHEAD_BYTES = 16
};

#define TIME_BOUND_MS (TIME_BOUND_US / 1000)

/* One more than its length, or 0 for a text that is absent. */
static void encode_text(struct buffer *out, struct bytes text)
{
    encode_unsigned(out, text.data ? text.size + 1 : 0);
    if (text.data)
        buffer_append(out, text.data, text.size);
}

static struct bytes decode_text(struct decoder *in, size_t most)
{
    size_t length = decode_unsigned(in, most + 1);
    struct bytes text = {in->rest.data, length - 1};

    in->bad |= length > in->rest.size + 1;
    if (length == 0 || in->bad)
        return NO_BYTES;
    in->rest = bytes_after(in->rest, text.size);
    return text;
}

void history_encode_entry(struct buffer *out, const struct history_entry *entry)
{
    struct length_mark mark = encode_length_begin(out, entry->text.size);

    encode_unsigned(out, (uint64_t)entry->attempt * 8 + entry->outcome);
    encode_signed(out, entry->taken_ms);
    encode_signed(out, entry->taken_ms - entry->due_ms);
    encode_signed(out, entry->ended_ms - entry->taken_ms);
    encode_text(out, entry->worker);
    encode_text(out, entry->text);
    encode_length_end(out, mark);
}

/* What a later release adds at the end of an entry is passed over. */
static bool decode_entry(struct decoder *entries, struct history_entry *entry)
{
    struct decoder in = {decode_bytes(entries, SIZE_MAX), false};
    uint64_t head = decode_unsigned(&in, (uint64_t)UINT32_MAX * 8 + 7);

    entry->outcome = (enum history_outcome)(head % 8);
    entry->attempt = (uint32_t)(head / 8);
    entry->taken_ms = decode_signed(&in, -TIME_BOUND_MS, TIME_BOUND_MS);
    entry->due_ms = entry->taken_ms - decode_signed(&in, -TIME_BOUND_US, TIME_BOUND_US);
    entry->ended_ms = entry->taken_ms + decode_signed(&in, -TIME_BOUND_US, TIME_BOUND_US);
    entry->worker = decode_text(&in, NAME_MAX_BYTES);
    entry->text = decode_text(&in, HISTORY_TEXT_MAX_BYTES);
    return !in.bad && !entries->bad && entry->outcome < OUTCOMES;
}

bool history_change_is_sound(const struct history_change *change)
{
    struct decoder in = {change->entries, false};
    struct history_entry entry;

    for (int64_t count = change->kept + 1; in.rest.size > 0; count++) {
        if (count > HISTORY_MAX || !decode_entry(&in, &entry))
            return false;
    }
    return true;
}

static struct decoder decoder_from(const struct history *history, size_t index)
{
    struct decoder in = {{history->entries, history->size}, false};

    for (size_t i = 0; i < index; i++)
        decode_bytes(&in, SIZE_MAX);
    return in;
}

/* The entries that stay, and how many they are. */
static struct bytes kept_entries(const struct history *history, const struct history_change *change,
                                 size_t *count)
{
    size_t end = history ? history->count - change->drops_newest : 0;

    *count = MIN(end, (size_t)change->kept);
    if (*count == 0)
        return bytes_of("");

    struct bytes from = decoder_from(history, end - *count).rest;

    return (struct bytes){
        from.data, from.size - (change->drops_newest ? decoder_from(history, end).rest.size : 0)};
}

struct history *history_apply(struct history *history, const struct history_change *change)
{
    size_t count;
    struct bytes kept = kept_entries(history, change, &count);
    struct bytes added = change->entries.data ? change->entries : bytes_of("");
    struct history *next = NULL;

    for (struct decoder in = {added, false}; in.rest.size > 0; count++)
        decode_bytes(&in, SIZE_MAX);
    if (count > 0) {
        next = g_malloc(sizeof *next + kept.size + added.size);
        *next = (struct history){(uint32_t)(kept.size + added.size), (uint32_t)count};
        memcpy(mempcpy(next->entries, kept.data, kept.size), added.data, added.size);
    }
    g_free(history);
    return next;
}

size_t history_read(const struct history *history, size_t most, struct history_entry *entries)
{
    size_t count = MIN(history_count(history), most);

    if (count == 0)
        return 0;

    struct decoder in = decoder_from(history, history->count - count);

    for (size_t i = count; i > 0; i--)
        decode_entry(&in, &entries[i - 1]);
    return count;
}

static int64_t memory_bytes(size_t size)
{
    return size > 0 ? (int64_t)(ALLOCATION_OVERHEAD_BYTES + sizeof(struct history) + size) : 0;
}

int64_t history_memory_bytes(const struct history *history)
{
    return memory_bytes(history ? history->size : 0);
}

int64_t history_memory_bytes_after(const struct history *history,
                                   const struct history_change *change)
{
    size_t count;

    return memory_bytes(kept_entries(history, change, &count).size + change->entries.size);
}
