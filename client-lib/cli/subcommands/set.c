/* set: changes the settings of a queue, or the limits of one group. */
#include "subcommands/subcommand.h"

static enum exit_code run_set(const struct invocation *invocation)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    size_t group_words = server_options_text(invocation->server_options, "group") ? 2 : 0;

    if (!server_options_append(invocation->server_options, options))
        return EXIT_REFUSED;
    if (options->len == group_words)
        return complain(EXIT_USAGE,
                        "set needs a setting, such as --concurrency 5; see 'delayq set --help'");

    delayq_bytes *words = g_new(delayq_bytes, 2 + options->len);

    words[0] = delayq_str("QSET");
    words[1] = delayq_str(invocation->operands[0]);
    for (size_t i = 0; i < options->len; i++)
        words[2 + i] = delayq_str(options->pdata[i]);

    delayq_status status = delayq_command(invocation->client, 2 + options->len, words, NULL);

    g_free(words);
    return status ? complain_of(invocation->client, status) : EXIT_OK;
}

const struct subcommand set_command = {
    .name = "set",
    .operands = "QUEUE",
    .summary = "Change a queue's settings, or one group's limits",
    .details =
        "Each setting of the server's QSET is a flag, listed above if the server is reached:\n"
        "  delayq set hooks --ordered yes --grouprate 100/1m\n"
        "  delayq set hooks --group shop-42 --rate 1000/1m\n"
        "  delayq set hooks --group shop-42 --rate default\n"
        "The value 'default' resets a setting. --group goes with --concurrency, --rate and "
        "--maxlen.",
    .least = 1,
    .most = 1,
    .options_from = "QSET",
    .run = run_set};
