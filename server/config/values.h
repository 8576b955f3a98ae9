/* The kinds of value that a setting can have: how each is read from text and shown again. */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"

enum setting_flag {
    SETTING_LIVE = 1,   /* CONFIG SET or a reload may change it */
    SETTING_RELOAD = 2, /* only a reload may */
    SETTING_SECRET = 4  /* never shown */
};

struct setting {
    const char *section; /* a heading for --help, on the first setting that is under it */
    const char *name;
    const struct setting_kind *kind;
    size_t offset;       /* in struct settings */
    const char *initial; /* the default, as text */
    const char *help;    /* whole sentences, with "quotes" around what is typed as it stands */
    int64_t least;
    int64_t most;
    const char *const *choices;
    unsigned flags;
};

struct setting_kind {
    const char *placeholder; /* for --help */
    size_t size;             /* of the field */

    /* A failure reads on from the setting's name, and leaves the field alone. */
    bool (*read)(const struct setting *setting, const char *text, void *field,
                 struct failure *failure);
    void (*show)(const struct setting *setting, const void *field, struct buffer *text);
    void (*release)(void *field); /* NULL if there is nothing to free */
};

extern const struct setting_kind setting_integer;  /* int64_t */
extern const struct setting_kind setting_octal;    /* int64_t */
extern const struct setting_kind setting_size;     /* int64_t, in bytes */
extern const struct setting_kind setting_duration; /* int64_t, in microseconds */
extern const struct setting_kind setting_time;     /* int64_t, in microseconds; NEVER_US if empty */
extern const struct setting_kind setting_switch;   /* bool */
extern const struct setting_kind setting_choice;   /* int, an index into the choices */
extern const struct setting_kind setting_text;     /* char * */
extern const struct setting_kind setting_path;     /* char *, with a leading ~ expanded */
extern const struct setting_kind setting_list;     /* char **, from words parted by spaces */
