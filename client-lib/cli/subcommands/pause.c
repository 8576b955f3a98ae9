/* pause and resume: stop and start the deliveries of a queue, or of a part of it. */
#include "base/json.h"
#include "input/names.h"
#include "input/times.h"
#include "output/format.h"
#include "subcommands/subcommand.h"

#include <inttypes.h>

static char *group;
static char *duration;

static const GOptionEntry pause_options[] = {
    GROUP_OPTION(&group),
    TEXT_OPTION("for", &duration, "End the pause after this long", "DURATION"),
    {0},
};
static const GOptionEntry resume_options[] = {GROUP_OPTION(&group), {0}};

static delayq_status fetch_target(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                  delayq_reply **map)
{
    if (id.data)
        return delayq_job(client, queue, id, map);
    return group ? delayq_group_stat(client, queue, delayq_str(group), map)
                 : delayq_queue_stat(client, queue, map);
}

/* What is in force may be more than was asked for, since --for never shortens a pause. */
static void print_pause(const delayq_reply *map, bool json)
{
    g_autofree char *end = format_field(map, "paused-until", 0);

    if (json) {
        json_t *object = json_object();

        json_put_reply(object, "paused", delayq_reply_field(map, "paused"));
        json_put_reply(object, "paused-until", delayq_reply_field(map, "paused-until"));
        json_write_line(object, stdout);
    } else if (delayq_reply_number(delayq_reply_field(map, "paused"))) {
        printf("paused until %s\n",
               delayq_reply_field(map, "paused-until") ? end : "it is resumed");
    } else {
        puts(g_strcmp0(delayq_reply_text(delayq_reply_field(map, "why")).data, "paused") == 0
                 ? "no longer paused, but its queue is"
                 : "no longer paused");
    }
}

/* A queue that is not paused may still give nothing. */
static void note_held_groups(delayq_client *client, delayq_bytes queue, const delayq_reply *stat)
{
    int64_t held = delayq_reply_number(delayq_reply_field(stat, "groups-held"));
    g_autoptr(delayq_reply) unnamed = NULL;

    if (delayq_group_stat(client, queue, delayq_str(""), &unnamed) == DELAYQ_OK &&
        delayq_reply_number(delayq_reply_field(unnamed, "paused")))
        complain(EXIT_OK, "note: its jobs without a group are paused; --group '' resumes them");
    else if (held > 0)
        complain(EXIT_OK,
                 "note: %" PRId64 " of its groups %s held; 'delayq groups --held' says why", held,
                 held == 1 ? "is" : "are");
}

/* A name with a slip in it is paused like any other. */
static void note_surprises(delayq_client *client, delayq_bytes queue, const delayq_reply *map)
{
    fflush(stdout);
    if (!map_has_jobs(map))
        complain(EXIT_OK, "note: that %s has no jobs; check %s", group ? "group" : "queue",
                 group ? "its name and the queue's" : "its name");
    if (!group && !delayq_reply_number(delayq_reply_field(map, "paused")))
        note_held_groups(client, queue, map);
}

static enum exit_code change_pause(const struct invocation *invocation,
                                   delayq_status (*change)(delayq_client *, delayq_bytes,
                                                           const delayq_pause_options *))
{
    delayq_bytes queue = delayq_str(invocation->operands[0]);
    delayq_pause_options options = DELAYQ_PAUSE_OPTIONS_INIT;
    g_autoptr(delayq_reply) map = NULL;

    options.group = delayq_str(group);
    options.id = delayq_str(invocation->operands[1]);
    if (group && options.id.data)
        return complain(EXIT_USAGE, "give either an ID or --group");
    if (!times_read_option("--for", duration, &options.for_ms))
        return EXIT_USAGE;

    enum exit_code code = names_check(invocation->client, invocation->operands[0], group);

    if (code)
        return code;

    delayq_status status = change(invocation->client, queue, &options);

    if (status == DELAYQ_E_NOJOB)
        return complain(EXIT_NOTHING, "there is no such job in that queue; a group needs --group");
    if (status)
        return complain_of(invocation->client, status);
    status = fetch_target(invocation->client, queue, options.id, &map);
    if (status == DELAYQ_E_AUTH)
        return complain(EXIT_OK, "note: done, but the pause cannot be shown: %s",
                        delayq_error(invocation->client));

    /* A job that is resumed may have run and gone by now. */
    if (status < DELAYQ_OK)
        return complain_of(invocation->client, status);
    print_pause(map, invocation->json);
    if (!options.id.data)
        note_surprises(invocation->client, queue, map);
    return EXIT_OK;
}

static enum exit_code run_pause(const struct invocation *invocation)
{
    return change_pause(invocation, delayq_pause_with);
}

static enum exit_code run_resume(const struct invocation *invocation)
{
    return change_pause(invocation, delayq_resume_with);
}

const struct subcommand pause_command = {
    .name = "pause",
    .operands = "QUEUE [ID]",
    .summary = "Stop the deliveries of a queue, a group or a job",
    .details = "Jobs are still accepted, and those that run go on. --for never shortens a pause.\n"
               "A paused schedule misses its slots, unless it has --catchup.",
    .least = 1,
    .most = 2,
    .has_json = true,
    .options = pause_options,
    .run = run_pause};

const struct subcommand resume_command = {
    .name = "resume",
    .operands = "QUEUE [ID]",
    .summary = "End the pause of a queue, a group or a job",
    .details = "Resuming a queue leaves the pauses of its groups and jobs alone.",
    .least = 1,
    .most = 2,
    .has_json = true,
    .options = resume_options,
    .run = run_resume};
