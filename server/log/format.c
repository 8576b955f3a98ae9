#include "log/format.h"

#include "base/codec.h"

#include <glib.h>
#include <inttypes.h>
#include <xxhash.h>

static const char magic[] = {'d', 'e', 'l', 'a', 'y', 'q', '\r', '\n'};

struct file_name file_name_of(const char *prefix, uint64_t number)
{
    struct file_name name;

    g_snprintf(name.text, sizeof name.text, "%s%010" PRIu64, prefix, number);
    return name;
}

uint64_t file_name_number(const char *prefix, const char *name)
{
    if (!g_str_has_prefix(name, prefix))
        return 0;

    uint64_t number = g_ascii_strtoull(name + strlen(prefix), NULL, 10);

    return strcmp(name, file_name_of(prefix, number).text) == 0 ? number : 0;
}

void segment_header_encode(char *out, const struct segment_header *header)
{
    memcpy(out, magic, sizeof magic);
    store_u64(out + 8, header->format);
    store_u64(out + 16, header->store_id);
    store_u64(out + 24, header->number);
    store_u64(out + 32, header->size);
    store_u64(out + 40, header->salt);
    store_u64(out + 48, XXH3_64bits(out, 48));
}

enum header_state segment_header_decode(struct bytes file, struct segment_header *header)
{
    const char *in = file.data;

    if (file.size < SEGMENT_HEADER_BYTES)
        return HEADER_BAD;

    uint64_t format = load_u64(in + 8);

    *header = (struct segment_header){load_u64(in + 16), load_u64(in + 24), load_u64(in + 32),
                                      load_u64(in + 40), (unsigned)format};
    if (memcmp(in, magic, sizeof magic) != 0 || load_u64(in + 48) != XXH3_64bits(in, 48))
        return HEADER_BAD;
    if (format > LOG_FORMAT_VERSION)
        return HEADER_NEWER;
    return format > 0 && header->size >= SEGMENT_MIN_BYTES && header->size <= SEGMENT_MAX_BYTES &&
                   header->size % FRAME_ALIGNMENT == 0
               ? HEADER_GOOD
               : HEADER_BAD;
}

/* With the salt, neither a payload nor what a reused file held before can pass for a frame. */
static uint64_t sum(const struct segment_header *segment, uint64_t offset, struct bytes bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, segment->salt + offset);
}

void frame_encode_header(char *out, const struct segment_header *segment, uint64_t offset,
                         const struct frame *frame)
{
    store_u32(out, frame->kind);
    store_u32(out + 4, (uint32_t)frame->body.size);
    store_u64(out + 8, frame->batch);
    store_u64(out + 16, frame->synced);
    store_u64(out + 24, sum(segment, offset, frame->body));
    store_u64(out + 32, sum(segment, offset, (struct bytes){out, 32}));
}

enum frame_state frame_decode(struct bytes file, const struct segment_header *segment,
                              uint64_t offset, struct frame *frame)
{
    if (offset + FRAME_HEADER_BYTES > file.size)
        return FRAME_BAD_HEADER;

    const char *in = file.data + offset;
    uint32_t kind = load_u32(in);
    struct bytes body = {in + FRAME_HEADER_BYTES, load_u32(in + 4)};

    if (kind < FRAME_WHOLE || kind > FRAME_KIND_MAX ||
        offset + frame_bytes(body.size) > file.size ||
        load_u64(in + 32) != sum(segment, offset, (struct bytes){in, 32}))
        return FRAME_BAD_HEADER;
    *frame = (struct frame){kind, load_u64(in + 8), load_u64(in + 16), body};
    if (kind > FRAME_TRIM || (kind >= FRAME_SEAL && body.size != FRAME_NUMBER_BYTES))
        return FRAME_NEWER;
    return load_u64(in + 24) == sum(segment, offset, body) ? FRAME_GOOD : FRAME_BAD_BODY;
}
