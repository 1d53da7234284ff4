#include "cli/interruption.h"

#include <glib.h>
#include <signal.h>

#include "common/clock.h"
#include "common/units.h"

/* `timeout` and `sudo` send a signal twice within this time. No finger does. */
#define ECHO_TIME (100 * NS_PER_MS)

static const int deferred[] = {SIGHUP, SIGINT, SIGTERM};
static struct sigaction before[G_N_ELEMENTS(deferred)];
static volatile sig_atomic_t received;

/* Only a person can insist: a terminal that closes brings two SIGHUPs, at any distance. */
static void note(int number)
{
    static int64_t first_ns;
    if (!received) {
        first_ns = monotonic_ns();
    } else if (number == SIGINT && monotonic_ns() - first_ns > ECHO_TIME) {
        signal(number, SIG_DFL);
        raise(number);
    }
    received = number;
}

/* With a handler, because the programs that start meanwhile would inherit a mask. */
void interruption_defer(void)
{
    struct sigaction noting = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigfillset(&noting.sa_mask);
    received = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(deferred); i++) {
        sigaction(deferred[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(deferred[i], &noting, NULL);
    }
}

bool interruption_is_pending(void)
{
    return received;
}

int interruption_collect(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(deferred); i++)
        sigaction(deferred[i], &before[i], NULL);
    return received;
}
