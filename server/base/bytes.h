/* A borrowed run of bytes. What comes from a client travels as one, never as a C string. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* `data` is NULL for a value that is absent, and never for one that is merely empty. */
struct bytes {
    const char *data;
    size_t size;
};

/* A list of words that ends with NULL. */
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define NO_BYTES ((struct bytes){NULL, 0})

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

static inline struct bytes bytes_in(GBytes *bytes)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    return (struct bytes){data ? data : "", size};
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (b.size == 0 || memcmp(a.data, b.data, b.size) == 0);
}

/* What is left without the first `count` bytes. */
static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
    return (struct bytes){bytes.data + count, bytes.size - count};
}

/* Without white space at either end. */
struct bytes bytes_trim(struct bytes bytes);

/* Whether the bytes fit a pattern with Redis's *, ?, [a-z], [^a] and backslash. */
bool bytes_match(struct bytes bytes, struct bytes pattern);

/* What all that fit the pattern start with. Empty for one that is absent. */
struct bytes bytes_literal_start(struct bytes pattern);

/* Orders as memcmp does, a prefix first. */
int bytes_compare(struct bytes a, struct bytes b);

/* Whether the bytes spell `word`, in any letter case. */
bool bytes_is_word(struct bytes bytes, const char *word);

/* Reads a whole decimal number with an optional sign. False for anything else, or on overflow. */
bool bytes_to_integer(struct bytes bytes, int64_t *number);

/* An owned copy, to be released with bytes_free. Absent stays absent. */
struct bytes bytes_copy(struct bytes bytes);
void bytes_free(struct bytes *bytes);

struct printable {
    char text[160];
};

/*
 * The bytes made safe for one line of an error or a log: control characters and invalid UTF-8
 * become \xNN, and a long value is cut and ends in "...". Use as `printable(name).text`.
 */
struct printable printable(struct bytes bytes);
