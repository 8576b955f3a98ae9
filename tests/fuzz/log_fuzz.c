/*
 * The input becomes a batch with good checksums, so that it reaches the records, and its last bytes
 * may then damage the files. A log that opens must start, take commands and open again.
 */
#include "fuzz/fuzz.h"
#include "log/format.h"
#include "support/machine.h"

static void say_all(struct machine *machine, const char *const *lines)
{
    while (*lines && machine_say(machine, 0, bytes_of(*lines)))
        lines++;
}

static void damage(struct machine *machine, const uint8_t *bytes)
{
    GByteArray *file =
        fake_disk_file(machine->disk, file_name_of(SEGMENT_PREFIX, 1 + bytes[0] % 4).text);
    size_t at = (size_t)bytes[1] * 8 + bytes[0] / 32;

    if (file && bytes[2] % 16 == 1)
        file->data[at] ^= bytes[2];
    else if (file && bytes[2] % 16 == 2)
        memset(file->data + at, 0, file->len - at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct machine machine;

    if (size < 4)
        return 0;
    machine_init(&machine, 1, 2048);
    g_assert(machine_load(&machine) && machine_start(&machine));
    say_all(&machine, CHOICES("ENQUEUE q x ID k EVERY 1s", "ENQUEUE q y ID j", "TAKE q"));
    g_assert(machine_settle(&machine));
    buffer_append(&store_core(machine.store)->records, data, MIN(size - 3, 4096));
    machine_turn(&machine);
    machine_stop(&machine, true);
    damage(&machine, data + size - 3);
    if (machine_load(&machine)) {
        g_assert(machine_start(&machine));
        say_all(&machine, CHOICES("JOBS q", "QSTAT q", "TAKE q COUNT 2", "CLOCK ADVANCE 1h",
                                  "RETRYALL q", "PEEK q COUNT 9", "TAKE q COUNT 9 NOACK",
                                  "CLOCK SET 1000000000000", "JOBS q", "QDEL q"));
        machine_stop(&machine, true);
        g_assert(!machine.failed && machine_load(&machine));
    }
    machine_fini(&machine);
    return 0;
}
