/* next: shows the times that a cron expression means. */
#include "base/json.h"
#include "output/format.h"
#include "output/schedule_hints.h"
#include "subcommands/subcommand.h"

static void print_slots(const delayq_reply *slots, bool json)
{
    g_autoptr(json_t) times = json_array();

    for (size_t i = 0; i < delayq_reply_count(slots); i++) {
        int64_t slot_ms = delayq_reply_number(delayq_reply_item(slots, i));
        g_autofree char *time = format_time_as(slot_ms, true);

        if (json)
            json_array_append_new(times, json_integer(slot_ms));
        else
            puts(time);
    }
    if (json)
        json_write_line(g_steal_pointer(&times), stdout);
}

static enum exit_code run_next(const struct invocation *invocation)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *warning = schedule_warning(invocation->operands[0]);
    g_autoptr(delayq_reply) slots = NULL;

    if (!server_options_append(invocation->server_options, invocation->operands[0], options))
        return EXIT_REFUSED;
    if (!server_options_text(invocation->server_options, "count")) {
        g_ptr_array_add(options, g_strdup("COUNT"));
        g_ptr_array_add(options, g_strdup("5"));
    }
    if (warning)
        complain(EXIT_OK, "warning: %s", warning);

    delayq_bytes words[] = {delayq_str("CRONNEXT"), delayq_str(invocation->operands[0])};
    delayq_status status =
        server_options_send(invocation->client, G_N_ELEMENTS(words), words, options, &slots);

    if (status)
        return complain_of(invocation->client, status);
    print_slots(slots, invocation->json);
    return EXIT_OK;
}

const struct subcommand next_command = {
    .name = "next",
    .operands = "'EXPRESSION'",
    .summary = "Try a cron expression: show its next times",
    .details =
        "  delayq next '0 8 * * mon-fri' --tz Europe/Berlin --after 2027-03-01 --count 10\n"
        "The expression is in UTC unless --tz is given. Five times are shown, in local time.",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options_from = "CRONNEXT",
    .run = run_next};
