/*
 * Has a thread cancelled while it locks the process PID: `before` it calls the driver, or `during`
 * the call, once a line of input says so. With `driver`, it is the driver's own thread. Then it
 * prints how many fds the spool has open, and loads a library, which would hang had the thread died
 * with the loader's lock.
 */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/replay/libcuda.h"

static bool before;

static pthread_t latest;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    typeof(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    int error = next(thread, attributes, run, argument);
    latest = *thread;
    return error;
}

static void *lock(void *pid)
{
    if (before)
        pthread_cancel(pthread_self());
    cuCheckpointProcessLock(atoi(pid), NULL);
    return NULL;
}

static int spool_fds(void)
{
    glob_t fds;
    int count = 0;
    glob("/proc/self/fd/*", 0, NULL, &fds);
    for (size_t i = 0; i < fds.gl_pathc; i++) {
        char path[PATH_MAX] = "";
        count += readlink(fds.gl_pathv[i], path, sizeof path - 1) > 0 && strstr(path, ".spool");
    }
    return count;
}

int main(int argc, char **argv)
{
    struct cuda_context *context;
    if (argc != 3 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0))
        return 1;
    setlinebuf(stdout);
    printf("{\"pid\": %d}\n", getpid());
    before = strcmp(argv[1], "before") == 0;

    pthread_t thread;
    void *outcome;
    if (strcmp(argv[1], "driver") == 0) {
        getchar();
        pthread_cancel(latest);
        puts("{}");
        while (getchar() != EOF)
            continue;
        return 0;
    }
    pthread_create(&thread, NULL, lock, argv[2]);
    getchar();
    pthread_cancel(thread);
    pthread_join(thread, &outcome);
    printf("{\"cancelled\": %d, \"spool_fds\": %d, \"loads\": %d}\n", outcome == PTHREAD_CANCELED,
           spool_fds(), dlopen("libm.so.6", RTLD_NOW) != NULL);
    return 0;
}
