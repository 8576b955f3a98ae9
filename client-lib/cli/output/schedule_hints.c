#include "output/schedule_hints.h"

#include "output/format.h"

enum {
    SHOWN_RUNS = 3
};

char *schedule_warning(const char *cron)
{
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                       "Thursday", "Friday", "Saturday", "Sunday"};

    if (!strchr(cron, '?'))
        return NULL;

    /* The weekday is the last field, in which a number after # or / is no day. */
    g_autoptr(GRegex) regex = g_regex_new("\\?.*[\\s,-]0?([0-7])(?!\\d)\\S*\\s*$",
                                          G_REGEX_RAW | G_REGEX_UNGREEDY, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    int at;

    if (!g_regex_match(regex, cron, 0, &found) || !g_match_info_fetch_pos(found, 1, &at, NULL))
        return NULL;

    int day = cron[at] - '0';

    return g_strdup_printf("weekday %d is %s here, as in cron, but %s in Quartz, where '?' comes "
                           "from; a name such as %.3s means the same in both",
                           day, days[day], day ? days[day - 1] : "no day", days[day ? day - 1 : 0]);
}

/* While a replacement waits for a delivery to end, it is the definition that counts. */
static const delayq_reply *field_of(const delayq_reply *job, const char *name)
{
    g_autofree char *prefixed =
        g_strconcat(delayq_reply_field(job, "next-due") ? "next-" : "", name, NULL);

    return delayq_reply_field(job, prefixed);
}

static int64_t number_of(const delayq_reply *job, const char *name)
{
    return delayq_reply_number(field_of(job, name));
}

static const char *text_of(const delayq_reply *job, const char *name)
{
    return delayq_reply_text(field_of(job, name)).data;
}

/* Returns how many runs are known: one, for a calendar or a period from a take or an ACK. */
static size_t plan_runs(delayq_client *client, const delayq_reply *job, int64_t runs_ms[SHOWN_RUNS])
{
    size_t count = 0;

    runs_ms[0] = number_of(job, "due");
    if (text_of(job, "cron")) {
        delayq_cron_next(client, text_of(job, "cron"), text_of(job, "tz"),
                         runs_ms[0] - number_of(job, "offset"), runs_ms + 1, SHOWN_RUNS - 1,
                         &count);
        for (size_t i = 1; i <= count; i++)
            runs_ms[i] += number_of(job, "offset");
    } else if (field_of(job, "every") && g_strcmp0(text_of(job, "from"), "due") == 0) {
        for (; count < SHOWN_RUNS - 1; count++)
            runs_ms[count + 1] = count == 0 && number_of(job, "slot") > runs_ms[0]
                                     ? number_of(job, "slot")
                                     : runs_ms[count] + number_of(job, "every");
    }
    return count + 1;
}

static bool is_within_series(const delayq_reply *job, size_t index, int64_t due_ms)
{
    int64_t before = number_of(job, "runs") + number_of(job, "failures") + (int64_t)index;

    return (!field_of(job, "times") || before < number_of(job, "times")) &&
           (!field_of(job, "until") || due_ms <= number_of(job, "until"));
}

void schedule_show_runs(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    g_autoptr(delayq_reply) job = NULL;
    int64_t runs_ms[SHOWN_RUNS];
    delayq_status status = delayq_job(client, queue, id, &job);

    if (status == DELAYQ_NONE ||
        (status == DELAYQ_OK && g_strcmp0(text_of(job, "state"), "done") == 0)) {
        fputs("no run is left: the series has ended\n", stderr);
        return;
    }
    if (status != DELAYQ_OK)
        return;

    size_t count = plan_runs(client, job, runs_ms);
    const char *from = text_of(job, "from");

    if (delayq_reply_number(delayq_reply_field(job, "paused")))
        fputs("it is paused, and runs only once that ends\n", stderr);
    for (size_t i = 0; i < count && is_within_series(job, i, runs_ms[i]); i++) {
        g_autofree char *time = format_time_as(runs_ms[i], true);

        fprintf(stderr, "%s %s\n", i == 0 ? "next:" : "then:", time);
    }
    if (text_of(job, "calendar") && is_within_series(job, 1, runs_ms[0]))
        fprintf(stderr, "then: every %s by the calendar\n", text_of(job, "calendar"));
    if (from && strcmp(from, "due") != 0 && is_within_series(job, 1, runs_ms[0])) {
        g_autofree char *period = format_duration(number_of(job, "every"), false);

        fprintf(stderr, "then: %s after each run %s\n", period,
                strcmp(from, "take") == 0 ? "is taken" : "ends");
    }
}
