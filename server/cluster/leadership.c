#include "cluster/leadership.h"

#include "base/report.h"
#include "cluster/node.h"
#include "core/replay.h"

static bool has_run_out(const struct service *service)
{
    return service->uptime_us >= service->cluster.serves_until_us;
}

void leadership_set_uptime(struct service *service, int64_t uptime_us)
{
    service_set_uptime(service, uptime_us);
    if (!node_is_shared(service) || !node_serves(service) || !has_run_out(service))
        return;
    node_refresh(service);
    if (has_run_out(service))
        service->leadership = LEADERSHIP_LAPSING;
}

bool leadership_review(struct service *service)
{
    if (!node_is_shared(service) || store_is_loading(service->store))
        return false;
    if (service->leadership == LEADERSHIP_LAPSING) {
        if (service->cluster.leads && service->stop != STOP_NOW)
            report(REPORT_WARNING, "closing all connections: nothing has been committed for as "
                                   "long as failover-timeout");
        service->leadership = LEADERSHIP_LAPSED;
        service->stop = service->stop == STOP_NO ? STOP_NO : STOP_NOW;
        return true;
    }
    if (service->leadership == LEADERSHIP_LAPSED && !has_run_out(service)) {
        report(REPORT_NOTICE, "serving again");
        service->leadership = LEADERSHIP_HELD;
        replay_finish(store_core(service->store));
    }
    return false;
}

int64_t leadership_ends_us(const struct service *service)
{
    return node_is_shared(service) && node_serves(service) ? service->cluster.serves_until_us
                                                           : NEVER_US;
}
