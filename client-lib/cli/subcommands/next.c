/* next: shows the times that a cron expression means. */
#include "base/json.h"
#include "input/zones.h"
#include "output/format.h"
#include "output/schedule_hints.h"
#include "subcommands/subcommand.h"

/* It leaves this process in that zone. */
static void print_in_zone(const delayq_reply *slots, const char *zone)
{
    g_autoptr(GPtrArray) local = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < delayq_reply_count(slots); i++)
        g_ptr_array_add(local,
                        format_time_as(delayq_reply_number(delayq_reply_item(slots, i)), true));
    if (zone)
        g_setenv("TZ", zone, true);
    tzset();
    for (size_t i = 0; i < local->len; i++) {
        g_autofree char *date = format_date(delayq_reply_number(delayq_reply_item(slots, i)));

        if (!g_str_has_prefix(local->pdata[i], date))
            printf("%s = ", date);
        puts(local->pdata[i]);
    }
}

static void print_json(const delayq_reply *slots)
{
    json_t *times = json_array();

    for (size_t i = 0; i < delayq_reply_count(slots); i++)
        json_array_append_new(times,
                              json_integer(delayq_reply_number(delayq_reply_item(slots, i))));
    json_write_line(times, stdout);
}

static enum exit_code run_next(const struct invocation *invocation)
{
    server_options_imply_zone(invocation->server_options, invocation->operands[0]);

    const char *zone = server_options_text(invocation->server_options, "tz");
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
    if (invocation->json)
        print_json(slots);
    else
        print_in_zone(slots, zone_find(zone ? zone : "UTC"));
    return EXIT_OK;
}

const struct subcommand next_command = {
    .name = "next",
    .operands = "'EXPRESSION'",
    .summary = "Try a cron expression: show its next times",
    .details = "  delayq next '0 8 * * mon-fri' --tz Europe/Berlin --after 2027-03-01 --count 10\n"
               "The expression is in UTC unless --tz is given. Five times are shown in that zone,\n"
               "each with the local time after it if that differs.",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options_from = "CRONNEXT",
    .run = run_next};
