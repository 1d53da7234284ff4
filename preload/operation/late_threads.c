#include "preload/operation/late_threads.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>

#include "common/setup_page.h"
#include "preload/operation/driver.h"
#include "preload/workers/futex.h"

static atomic_uint is_holding;
static struct sigaction servers_action;
static _Thread_local bool is_drivers_thread;

/*
 * The server has put a handler over ours, and that may pass faults on to ours. If ours then passed
 * them on to that one, a fault would never end.
 */
static bool may_be_chained;

static const void *faulting_instruction(const ucontext_t *context)
{
#ifdef __aarch64__
    return (const void *)context->uc_mcontext.pc;
#else
    return (const void *)context->uc_mcontext.gregs[REG_RIP];
#endif
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    bool is_sent = info->si_code <= 0;
    if (is_holding && !is_sent && !is_drivers_thread &&
        driver_contains(faulting_instruction(context))) {
        sleep_while(&is_holding, true);
        return;
    }
    sigaction(number, &servers_action, NULL);
    if (is_sent)
        raise(number);
}

void late_threads_offer(void)
{
    setup_page.holds_late_threads = !may_be_chained;
}

void late_threads_hold(void)
{
    is_drivers_thread = true;
    if (may_be_chained || atomic_exchange(&is_holding, true))
        return;
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    /* With one call, our handler could run before the server's action is copied out. */
    if (sigaction(SIGSEGV, NULL, &servers_action) == 0)
        sigaction(SIGSEGV, &ours, NULL);
}

void late_threads_release(void)
{
    if (!atomic_exchange(&is_holding, false))
        return;
    struct sigaction found = {0};
    sigaction(SIGSEGV, NULL, &found);
    if (found.sa_sigaction == on_fault)
        sigaction(SIGSEGV, &servers_action, NULL);
    else
        may_be_chained = found.sa_sigaction != servers_action.sa_sigaction;
    late_threads_offer();
    wake(&is_holding, INT_MAX);
}
