#include "support/coroutines.h"

#include <glib.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 128 * 1024,
    JOIN_POLL_US = 1000
};

struct coroutine {
    ucontext_t context;
    void *(*run)(void *);
    void *argument;
    void *owner;
    int64_t due_us;
    bool is_done;
    _Alignas(16) char stack[STACK_BYTES];
};

static GPtrArray *all;
static struct coroutine *current;
static ucontext_t scheduler;
static int64_t now_us;

static void enter(void)
{
    current->run(current->argument);
    current->is_done = true;
}

struct coroutine *coroutine_start(void *(*run)(void *), void *argument)
{
    struct coroutine *coroutine = g_new0(struct coroutine, 1);

    coroutine->run = run;
    coroutine->argument = argument;
    coroutine->owner = current ? current->owner : NULL;
    coroutine->due_us = now_us;
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){.ss_sp = coroutine->stack, .ss_size = STACK_BYTES};
    coroutine->context.uc_link = &scheduler;
    makecontext(&coroutine->context, enter, 0);
    g_ptr_array_add(all, coroutine);
    return coroutine;
}

static struct coroutine *next_due(void)
{
    struct coroutine *next = NULL;

    for (guint i = 0; i < all->len; i++) {
        struct coroutine *each = all->pdata[i];

        if (!each->is_done && (!next || each->due_us < next->due_us))
            next = each;
    }
    return next;
}

void coroutines_run(int64_t start_us, void *(*run)(void *), void *argument)
{
    all = g_ptr_array_new_with_free_func(g_free);
    now_us = start_us;
    coroutine_start(run, argument);
    while ((current = next_due())) {
        now_us = current->due_us;
        swapcontext(&scheduler, &current->context);
    }
    g_ptr_array_unref(all);
}

void coroutine_sleep(int64_t duration_us)
{
    current->due_us = now_us + duration_us;
    swapcontext(&current->context, &scheduler);
}

void coroutine_join(const struct coroutine *coroutine)
{
    while (!coroutine->is_done)
        coroutine_sleep(JOIN_POLL_US);
}

int64_t coroutine_now_us(void)
{
    return now_us;
}

void coroutine_set_owner(void *owner)
{
    current->owner = owner;
}

void *coroutine_owner(void)
{
    return current->owner;
}
