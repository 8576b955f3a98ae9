#include "command/times.h"

bool times_resolve(struct call *call, size_t tz, uint64_t times, bool needed,
                   const struct zone **zone)
{
    struct args *args = &call->args;

    *zone = NULL;
    if (args_has(args, tz) &&
        !(*zone = zone_find(call->core->zones, args_text(args, tz), &call->failure)))
        return fail_within(&call->failure, "ERR TZ: ");
    for (uint64_t rest = times & args->given; rest; rest &= rest - 1) {
        struct value *value = &args->values[__builtin_ctzll(rest)];

        if (value->local && !*zone)
            return refuse(call, "ERR %s has no offset; add one, such as Z or +02:00, or give TZ",
                          call->command->args[__builtin_ctzll(rest)].token);
        if (value->local)
            value->number = zone_resolve(*zone, value->number).us;
        needed |= value->local;
    }
    return !*zone || needed || refuse(call, "ERR TZ needs CRON, or a time without an offset");
}

bool times_take_cron_zone(struct call *call, struct bytes *expression, size_t tz)
{
    struct args *args = &call->args;
    struct bytes name;

    *expression = cron_split_zone(*expression, &name);
    if (!name.data)
        return true;

    const struct zone *zone = zone_find(call->core->zones, name, &call->failure);

    if (!zone)
        return fail_within(&call->failure, "ERR CRON_TZ: ");
    if (args_has(args, tz) &&
        zone_find(call->core->zones, args_text(args, tz), &call->failure) != zone)
        return refuse(call,
                      "ERR the CRON expression's CRON_TZ is %s, but TZ is '%s'; give one zone",
                      zone_name(zone), printable(args_text(args, tz)).text);
    args->given |= BIT(tz);
    args->values[tz] = (struct value){name, UNSET, false};
    return true;
}

struct instant times_due(const struct call *call, size_t delay, size_t at)
{
    if (args_has(&call->args, at))
        return (struct instant){call->args.values[at].number, WALL};
    return instant_after(instant_of(call->core->now.elapsed), args_number(&call->args, delay, 0));
}
