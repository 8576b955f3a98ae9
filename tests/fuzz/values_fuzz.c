/* Durations and times stay within their ranges, and a duration reads back from its own text. */
#include "base/duration.h"
#include "base/timestamp.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct failure failure;
    struct timestamp time;
    int64_t us;
    int64_t again_us;

    if (duration_parse(INPUT, &us, &failure)) {
        g_assert(us % 1000 == 0 && ABS(us) <= LONGEST_DURATION_US);
        g_assert(duration_parse(bytes_of(duration_format(us).text), &again_us, &failure) &&
                 again_us == us);
    }
    if (timestamp_parse(INPUT, &time, &failure))
        g_assert(time.us % 1000 == 0 && time.us >= FIRST_WALL_US && time.us <= LAST_WALL_US);
    g_assert(!strpbrk(printable(INPUT).text, "\r\n"));
    return 0;
}
