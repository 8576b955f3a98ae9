#include "core/options.h"

#define VALUE_FIELD(type, index, field_name, field_tag, field_kind, field_flags, ...)              \
    [index] = {field_name,      field_tag,  offsetof(struct type, values[index]),                  \
               sizeof(int64_t), field_kind, field_flags,                                           \
               UNSET,           __VA_ARGS__},
#define OPTION_FIELD(word, ...) VALUE_FIELD(options, OPTION_##word, __VA_ARGS__)
#define SETTING_FIELD(word, ...) VALUE_FIELD(queue_settings, QUEUE_##word, __VA_ARGS__)

/* clang-format off */
const struct field option_fields[] = {
    INHERITED_OPTIONS(OPTION_FIELD)
    JOB_OPTIONS(OPTION_FIELD)
    [OPTION_PRIORITY] = {"priority", 15, MEMBER(options, priority), FIELD_INTEGER,
                         FIELD_IN_FORMAT_1 | FIELD_SHOWN_IF_ABSENT,
                         .least = -PRIORITY_MAX, .most = PRIORITY_MAX},
    {0},
};

const struct field setting_fields[] = {
    INHERITED_OPTIONS(SETTING_FIELD)
    QUEUE_OPTIONS(SETTING_FIELD)
    SETTING_FIELD(PAUSED, NULL, 68, FIELD_INTEGER, FIELD_IN_FORMAT_1, .least = 1, .most = 1)
    {0},
};
/* clang-format on */

struct queue_settings queue_no_settings(void)
{
    struct queue_settings settings;

    for (size_t i = 0; i < QUEUE_SETTINGS; i++)
        settings.values[i] = UNSET;
    return settings;
}
