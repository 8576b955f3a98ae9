/* show: prints one job. */
#include "base/json.h"
#include "output/family.h"
#include "output/format.h"
#include "output/table.h"
#include "subcommands/subcommand.h"

enum {
    NAME_CHARACTERS = 40,
    SHOWN_CHARACTERS = 4096
};

static enum exit_code run_show(const struct invocation *invocation)
{
    g_autoptr(delayq_reply) job = NULL;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    delayq_status status = delayq_job(invocation->client, delayq_str(invocation->operands[0]),
                                      delayq_str(invocation->operands[1]), &job);

    if (status == DELAYQ_NONE)
        return complain(EXIT_NOTHING, "there is no such job in that queue");
    if (status)
        return complain_of(invocation->client, status);
    if (invocation->json) {
        json_write_line(json_put_map(json_object(), job, true), stdout);
        return EXIT_OK;
    }
    for (size_t i = 0; i < delayq_reply_count(job); i += 2) {
        delayq_bytes name = delayq_reply_text(delayq_reply_item(job, i));

        if (!name.data || !delayq_reply_item(job, i + 1) || g_str_has_prefix(name.data, "children"))
            continue;
        g_ptr_array_add(cells, strcmp(name.data, "error") == 0 && job_has_recovered(job)
                                   ? g_strdup("earlier error")
                                   : format_text(name, NAME_CHARACTERS));
        g_ptr_array_add(cells, format_field(job, name.data, SHOWN_CHARACTERS));
    }
    if (family_size(job) > 0) {
        g_ptr_array_add(cells, g_strdup("children"));
        g_ptr_array_add(cells, family_counts(job));
    }
    table_print(cells, 2);
    if (family_is_held(job)) {
        g_autofree char *advice = family_advice(job);

        printf("\n%s\n", advice);
    }
    return EXIT_OK;
}

const struct subcommand show_command = {.name = "show",
                                        .operands = "QUEUE ID",
                                        .summary = "Show all about one job",
                                        .least = 2,
                                        .most = 2,
                                        .has_json = true,
                                        .run = run_show};
