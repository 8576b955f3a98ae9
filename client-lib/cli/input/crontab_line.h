/* Reads one line of a crontab, as Vixie cron and its descendants do. */
#pragma once

#include "base/prelude.h"

#define USER_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

enum crontab_kind {
    CRONTAB_BLANK, /* or a comment */
    CRONTAB_VARIABLE,
    CRONTAB_JOB,
    CRONTAB_UNSUPPORTED, /* a cron would run it */
    CRONTAB_BAD
};

struct crontab_line {
    enum crontab_kind kind;
    char *name; /* of a variable */
    char *value;
    char *schedule; /* in lower case, with single spaces */
    char *user;     /* NULL without a user column */
    char *command;
    char *input;   /* NULL if the command has no % */
    char *problem; /* of a line that is unsupported or bad */
};

/* The text has no line ending. */
struct crontab_line crontab_line_read(const char *text, bool has_user);
void crontab_line_fini(struct crontab_line *line);
