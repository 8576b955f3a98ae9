#include "access/audit.h"

#include "base/report.h"

#include <inttypes.h>

enum {
    PERIOD_S = 10,
    LINES_FOR_EACH_KIND = 20 /* in a period */
};

struct kind {
    int64_t count;
    char address[128]; /* of the latest */
};

void audit_init(struct audit *audit)
{
    *audit =
        (struct audit){.kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

static gboolean sum_up(void *name, void *value, void *unused)
{
    const struct kind *kind = value;

    (void)unused;
    if (kind->count > LINES_FOR_EACH_KIND)
        report(REPORT_NOTICE, "%s %" PRId64 " more times within %d s, the last at %s",
               (const char *)name, kind->count - LINES_FOR_EACH_KIND, PERIOD_S, kind->address);
    return true;
}

static void end_period(struct audit *audit)
{
    g_hash_table_foreach_remove(audit->kinds, sum_up, NULL);
    audit->owes_sums = false;
}

void audit_fini(struct audit *audit)
{
    end_period(audit);
    g_hash_table_unref(audit->kinds);
}

bool audit_count(struct audit *audit, const char *kind, const char *address, int64_t now_us)
{
    if (now_us >= audit->period_ends_us) {
        end_period(audit);
        audit->period_ends_us = now_us + SECONDS(PERIOD_S);
    }

    struct kind *counted = g_hash_table_lookup(audit->kinds, kind);

    if (!counted)
        g_hash_table_insert(audit->kinds, g_strdup(kind), counted = g_new0(struct kind, 1));
    if (++counted->count <= LINES_FOR_EACH_KIND)
        return true;
    g_strlcpy(counted->address, address, sizeof counted->address);
    audit->owes_sums = true;
    return false;
}

int64_t audit_flush(struct audit *audit, int64_t now_us)
{
    if (audit->owes_sums && now_us >= audit->period_ends_us)
        end_period(audit);
    return audit->owes_sums ? audit->period_ends_us : NEVER_US;
}
