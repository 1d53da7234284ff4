#include "cli/interruption.h"

#include <glib.h>
#include <signal.h>

static const int deferred[] = {SIGHUP, SIGINT, SIGTERM};
static struct sigaction before[G_N_ELEMENTS(deferred)];
static volatile sig_atomic_t received;

static void note(int number)
{
    received = number;
}

/* With a handler, because the programs that start meanwhile would inherit a mask. */
void interruption_defer(void)
{
    struct sigaction noting = {.sa_handler = note, .sa_flags = SA_RESTART | SA_RESETHAND};
    received = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(deferred); i++) {
        sigaction(deferred[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(deferred[i], &noting, NULL);
    }
}

int interruption_collect(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(deferred); i++)
        sigaction(deferred[i], &before[i], NULL);
    return received;
}
