#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>

/* A thread that lives as long as the process and takes none of its signals. */
static inline bool start_thread(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* It inherits the name. pthread_setname_np() would need a /proc of this pid namespace. */
    char own_name[16];
    prctl(PR_GET_NAME, own_name);
    prctl(PR_SET_NAME, name);
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    prctl(PR_SET_NAME, own_name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}
