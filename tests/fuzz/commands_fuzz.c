/*
 * Lines of commands from two sessions, in which a word that starts with $ is the latest receipt.
 * Whatever they do, the log must give the same state back.
 */
#include "fuzz/fuzz.h"
#include "support/machine.h"

static bool play(struct machine *machine, char **lines)
{
    char receipt[16] = "none";

    for (; *lines && machine->service.stop != STOP_NOW; lines++) {
        size_t index = session_is_blocked(&machine->sessions[0]) || machine->sessions[0].closing;
        g_autoptr(GString) line = g_string_new(*lines);

        if (session_is_blocked(&machine->sessions[index]) || machine->sessions[index].closing)
            break;
        g_string_replace(line, "$", receipt, 8);

        const char *reply = machine_say(machine, index, bytes_of(line->str));

        if (!reply)
            return false;
        if (strstr(reply, "\nr-"))
            g_strlcpy(receipt, strstr(reply, "\nr-") + 1, sizeof receipt);
    }
    return machine_settle(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    struct machine machine;

    machine_init(&machine, 1, 8192);
    g_assert(machine_load(&machine) && machine_start(&machine));

    /* The input may ask for more instants of the test clock than are worth waiting for. */
    if (play(&machine, lines)) {
        uint64_t fingerprint = machine_fingerprint(&machine);

        machine_stop(&machine, false);
        g_assert(machine_load(&machine) && machine_fingerprint(&machine) == fingerprint);
    }
    g_assert(!machine.failed);
    machine_fini(&machine);
    return 0;
}
