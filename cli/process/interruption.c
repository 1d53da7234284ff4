#include "cli/process/interruption.h"

#include <glib.h>
#include <signal.h>

#include "common/clock.h"
#include "common/units.h"

/* `timeout` and `sudo` deliver one signal twice within this time; a person is slower. */
#define ECHO_TIME (100 * NS_PER_MS)

static const int deferred[] = {SIGHUP, SIGINT, SIGTERM};
static struct sigaction before[G_N_ELEMENTS(deferred)];
static volatile sig_atomic_t received;

/* Only a second SIGINT ends us at once: a closing terminal sends two SIGHUPs, however far apart. */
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

/* Uses a handler and does not block, since programs that start meanwhile would inherit the mask. */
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
