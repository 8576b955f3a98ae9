/* run: makes jobs ready now, and says what still holds them. */
#include "base/json.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

struct meaning {
    const char *word;
    const char *text;
};

static const struct meaning holds[] = {
    {"paused", "its queue is paused; see 'delayq resume'"},
    {"group-paused", "its group is paused; see 'delayq resume --group'"},
    {"order", "an earlier job of its group goes first"},
    {"concurrency", "its queue is at its concurrency"},
    {"rate", "its queue is at its rate"},
    {"group-concurrency", "its group is at its concurrency"},
    {"group-rate", "its group is at its rate"},
    {"children", "its children are not done"},
    {"child-failed", "a child has failed"},
    {0},
};

static const struct meaning states[] = {
    {"leased", "is running already"},
    {"ready", "is ready already"},
    {"dead", "is dead; 'delayq retry' runs it again"},
    {"done", "is done"},
    {"expired", "has expired"},
    {0},
};

/* What a field of the job says, or NULL. */
static const char *explain(const struct meaning *meanings, const delayq_reply *job,
                           const char *field)
{
    const char *word = delayq_reply_text(delayq_reply_field(job, field)).data;

    while (meanings->word && g_strcmp0(meanings->word, word) != 0)
        meanings++;
    return meanings->text;
}

static enum exit_code run_one(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    g_autofree char *name = format_name(id);
    g_autoptr(delayq_reply) job = NULL;
    delayq_status status = delayq_run_now(client, queue, id);

    if (status == DELAYQ_E_NOJOB)
        return complain(EXIT_NOTHING, "there is no job '%s' in that queue", name);
    if (status < DELAYQ_OK)
        return complain_of(client, status);

    /* Without an answer, there is only less to tell. */
    delayq_job(client, queue, id, &job);

    const char *state = explain(states, job, "state");
    const char *hold = explain(holds, job, "why");

    if (status == DELAYQ_NONE)
        complain(EXIT_NOTHING, "'%s' %s", name, state ? state : "cannot be run now");
    if (hold)
        complain(EXIT_OK, "warning: '%s' has to wait: %s", name, hold);
    return status == DELAYQ_OK ? EXIT_OK : EXIT_NOTHING;
}

static enum exit_code run_all(const struct invocation *invocation)
{
    enum exit_code worst = EXIT_OK;
    int count = 0;

    for (int i = 1; i < invocation->count && (!worst || worst == EXIT_NOTHING); i++) {
        enum exit_code code = run_one(invocation->client, delayq_str(invocation->operands[0]),
                                      delayq_str(invocation->operands[i]));

        count += code == EXIT_OK;
        worst = code ? code : worst;
    }
    if (invocation->json)
        json_write_line(json_pack("{si}", "triggered", count), stdout);
    else if (count > 0)
        printf("triggered %d job%s\n", count, count == 1 ? "" : "s");
    return worst;
}

const struct subcommand run_command = {
    .name = "run",
    .operands = "QUEUE ID...",
    .summary = "Make delayed jobs ready now, even paused ones",
    .details = "A schedule gets an extra run, and its next stays where it is. A worker must still\n"
               "take the job, and the pauses and limits of its queue and group hold.",
    .least = 2,
    .most = INT_MAX,
    .has_json = true,
    .run = run_all};
