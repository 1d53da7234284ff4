#include "preload/operation/thread_end.h"

#include <pthread.h>
#include <stddef.h>

static pthread_key_t key;
static void (*at_end)(void);

static void run_at_end(void *unused)
{
    (void)unused;
    at_end();
}

void thread_end_configure(void (*clean_up)(void))
{
    if (pthread_key_create(&key, run_at_end) == 0)
        at_end = clean_up;
}

void thread_end_watch(void)
{
    if (at_end)
        pthread_setspecific(key, &key);
}
