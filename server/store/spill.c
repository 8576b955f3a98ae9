#include "store/spill.h"

#include "base/report.h"
#include "core/payload_transfers.h"
#include "core/waiter.h"

#include <errno.h>

void spill_init(struct spill *spill, struct scratch *scratch, int64_t segment_bytes)
{
    *spill = (struct spill){.scratch = scratch};
    payloads_init(&spill->payloads, (uint32_t)(segment_bytes / 8));
}

static void end_all(struct spill *spill, GQueue transfers, int64_t uptime_us)
{
    for (struct transfer *transfer; (transfer = transfer_pop(&transfers));)
        payloads_end_transfer(&spill->payloads, transfer, uptime_us);
}

void spill_fini(struct spill *spill)
{
    if (!spill->scratch)
        return;
    spill->scratch->methods->stop(spill->scratch);
    end_all(spill, spill->scratch->methods->collect(spill->scratch), 0);
    payload_pass_fini(&spill->pass);
    payloads_fini(&spill->payloads);
}

void spill_set_limit(struct spill *spill, const struct core *core, int64_t bytes)
{
    spill->pass.is_wanted |=
        bytes > 0 && spill->payloads.limit == 0 && core->inline_payload_bytes > 0;
    spill->is_in_use |= bytes > 0;
    spill->payloads.limit = bytes;
}

const char *spill_read_error(const struct payloads *payloads)
{
    return payloads->read_error == EBADMSG ? "its checksum is wrong"
                                           : g_strerror(payloads->read_error);
}

static void report_changes(struct spill *spill)
{
    const struct payloads *payloads = &spill->payloads;
    bool is_refusing = payloads_are_refused(payloads);
    bool has_unreadable = payloads->unreadable > 0;

    if (is_refusing && !spill->is_refusing)
        report(REPORT_WARNING,
               "cannot write payloads to disk: %s; they stay in memory, and new jobs are refused",
               g_strerror(payloads->write_error));
    else if (!payloads->write_error && spill->is_refusing)
        report(REPORT_NOTICE, "new jobs are no longer refused for their payloads");
    spill->is_refusing = is_refusing || (spill->is_refusing && payloads->write_error);
    if (has_unreadable && !spill->has_unreadable)
        report(REPORT_WARNING,
               "cannot read a payload from disk: %s; its job waits, and a restart gets it from the "
               "log again",
               spill_read_error(payloads));
    else if (!has_unreadable && spill->has_unreadable)
        report(REPORT_NOTICE, "no job's payload is unreadable any more");
    spill->has_unreadable = has_unreadable;
}

int64_t spill_submit(struct spill *spill, struct core *core, int64_t uptime_us)
{
    struct payloads *payloads = &spill->payloads;

    if (!spill->is_in_use)
        return NEVER_US;

    bool has_more = payload_pass_step(&spill->pass, core);
    int64_t again_us = payloads_start_transfers(payloads, uptime_us);

    /* A queue or the open batch may wait for that read, whose end will never come. */
    if (payloads->has_dropped_read) {
        payloads->has_dropped_read = false;
        waiters_end_fetching(core);
        has_more = true;
    }
    if (payloads->transfers.head)
        spill->scratch->methods->submit(spill->scratch, &payloads->transfers);
    report_changes(spill);
    return has_more ? uptime_us : again_us;
}

bool spill_collect(struct spill *spill, struct core *core, int64_t uptime_us,
                   struct failure *failure)
{
    end_all(spill, spill->scratch->methods->collect(spill->scratch), uptime_us);
    waiters_end_fetching(core);
    return !spill->payloads.has_lost_owed ||
           fail(failure,
                "cannot read the payload of a job that was taken with NOACK: %s; stopping before "
                "that is logged, so that a restart still has the job",
                spill_read_error(&spill->payloads));
}
