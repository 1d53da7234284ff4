/*
 * Loads plugin.c by its bare name. Its constructor, which holds the loader's lock, becomes a caller
 * of the given target while another thread, the first caller, is loading the sink.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "probe/replay/libcuda.h"
#include "tests/harmless/thread_waits.h"

static int target;
static sem_t constructing;
static _Atomic pid_t first_caller; /* its thread id, once it is on its way */
static _Atomic bool first_is_done;

/* The target is running, so the answer is the same whoever comes first. */
static void ask(void)
{
    printf("unlock: %d\n", cuCheckpointProcessUnlock(target, NULL));
}

static void *ask_first(void *unused)
{
    sem_wait(&constructing);
    first_caller = gettid();
    ask();
    first_is_done = true;
    return unused;
}

void in_constructor(void);
void in_constructor(void)
{
    sem_post(&constructing);
    while (!first_is_done && !thread_waits_for_lock(first_caller))
        usleep(1000);
    ask();
}

int main(int argc, char **argv)
{
    pthread_t first;

    target = atoi(argv[argc - 1]);
    sem_init(&constructing, 0, 0);
    pthread_create(&first, NULL, ask_first, NULL);
    void *plugin = dlopen("libplugin.so", RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
        puts(dlerror());
        return 1;
    }
    pthread_join(first, NULL);

    bool (*finds_itself)(void) = dlsym(plugin, "finds_itself");
    printf("finds itself: %d\n", finds_itself());
    return 0;
}
