#include "core/options.h"

#include "base/duration.h"

#define VALUE_FIELD(type, index, field_name, field_tag, field_kind, field_flags, ...)              \
    [index] = {field_name,      field_tag,  offsetof(struct type, values[index]),                  \
               sizeof(int64_t), field_kind, field_flags,                                           \
               UNSET,           __VA_ARGS__},
#define OPTION_FIELD(word, ...) VALUE_FIELD(options, OPTION_##word, __VA_ARGS__)
#define SETTING_FIELD(word, ...) VALUE_FIELD(queue_settings, QUEUE_##word, __VA_ARGS__)
#define STEPS_FIELD(type)                                                                          \
    {                                                                                              \
        "backoff-steps", 27, MEMBER(type, backoff_steps), FIELD_TEXT, FIELD_IS_STEPS,              \
            .most = STEPS_MAX_BYTES                                                                \
    }

/* clang-format off */
const struct field option_fields[] = {
    INHERITED_OPTIONS(OPTION_FIELD)
    JOB_OPTIONS(OPTION_FIELD)
    [OPTION_PRIORITY] = {"priority", 15, MEMBER(options, priority), FIELD_INTEGER,
                         FIELD_IN_FORMAT_1 | FIELD_SHOWN_IF_ABSENT,
                         .least = -PRIORITY_MAX, .most = PRIORITY_MAX},
    STEPS_FIELD(options),
    {0},
};

const struct field setting_fields[] = {
    INHERITED_OPTIONS(SETTING_FIELD)
    QUEUE_OPTIONS(SETTING_FIELD)
    SETTING_FIELD(PAUSED, NULL, 68, FIELD_INTEGER, FIELD_IN_FORMAT_1, .least = 1, .most = 1)
    SETTING_FIELD(PAUSED_UNTIL, NULL, 69, FIELD_INTEGER, 0, .most = TIME_BOUND_US)
    STEPS_FIELD(queue_settings),
    {0},
};

const struct queue_settings no_settings = {.values = {INHERITED_OPTIONS(AS_UNSET) QUEUE_OPTIONS(AS_UNSET) UNSET, UNSET}};
/* clang-format on */

bool settings_equal(const struct queue_settings *a, const struct queue_settings *b)
{
    return memcmp(a->values, b->values, sizeof a->values) == 0 &&
           bytes_equal(a->backoff_steps, b->backoff_steps);
}

static struct queue_settings *copy_settings(const struct queue_settings *settings)
{
    struct bytes steps = settings->backoff_steps;
    struct queue_settings *copy = g_malloc(sizeof *copy + steps.size);

    *copy = *settings;
    if (steps.data)
        copy->backoff_steps.data = memcpy(copy + 1, steps.data, steps.size);
    return copy;
}

void settings_keep(const struct queue_settings **kept, const struct queue_settings *settings)
{
    const struct queue_settings *old = *kept;

    *kept = settings_equal(settings, &no_settings) ? &no_settings : copy_settings(settings);
    if (old != &no_settings)
        g_free((void *)old);
}

void settings_pause(struct queue_settings *settings, int64_t until_us)
{
    int64_t *values = settings->values;

    if (values[QUEUE_PAUSED] == UNSET || values[QUEUE_PAUSED_UNTIL] != UNSET)
        values[QUEUE_PAUSED_UNTIL] =
            until_us == NEVER_US ? UNSET : MAX(until_us, values[QUEUE_PAUSED_UNTIL]);
    values[QUEUE_PAUSED] = 1;
}

void settings_resume(struct queue_settings *settings)
{
    settings->values[QUEUE_PAUSED] = settings->values[QUEUE_PAUSED_UNTIL] = UNSET;
}
