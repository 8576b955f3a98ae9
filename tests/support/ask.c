#include "support/ask.h"

#include "support/check.h"

const char *ask(struct machine *machine, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *line = g_strdup_vprintf(format, arguments);
    const char *reply = machine_say(machine, 0, bytes_of(line));

    va_end(arguments);
    if (!reply)
        fail_test("'%.40s' was never answered: %s", line, machine->failure.text);
    return reply;
}

void restart(struct machine *machine)
{
    require(!machine->store || machine_settle(machine));
    machine_stop(machine, false);
    require(machine_load(machine) && machine_start(machine));
}

int machine_setup(void **state)
{
    struct machine *machine = *state = g_new(struct machine, 1);

    machine_init(machine, 1, MACHINE_TEST_SEGMENT_BYTES);
    restart(machine);
    return 0;
}

int machine_teardown(void **state)
{
    machine_fini(*state);
    g_free(*state);
    return 0;
}
