/*
 * Parks threads inside malloc and the loader, each with the lock held for certain, and proves it
 * with witnesses that then cannot get in. Needs MALLOC_ARENA_MAX=1, so that there is one malloc
 * lock.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/harmless/thread_waits.h"

#define ENDLESS_LIBRARY "./endless.so"
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

struct job {
    void (*run)(void);
    pthread_t thread;
    sem_t start;
    _Atomic pid_t id; /* 0 until it has been started */
    atomic_bool done;
};

static sem_t parked, released;

static void park(void)
{
    sem_post(&parked);
    while (sem_wait(&released) != 0)
        continue;
    sem_post(&released);
}

/* Reads a FIFO as a library: waits with the loader's main lock and its TLS lock. */
static void hold_loader(void)
{
    dlopen(ENDLESS_LIBRARY, RTLD_NOW);
}

static int park_in_list(struct dl_phdr_info *info, size_t size, void *parks)
{
    (void)info, (void)size;
    if (parks)
        park();
    return 1;
}

static void hold_object_list(void)
{
    dl_iterate_phdr(park_in_list, &parked);
}

static ssize_t park_in_write(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    park();
    return size;
}

/* malloc_stats prints to stderr with the arena locked. This holds stderr's lock too. */
static void hold_malloc(void)
{
    FILE *real = stderr;

    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = park_in_write});
    setbuf(stderr, NULL);
    malloc_stats();
    stderr = real;
}

static void try_loader(void)
{
    Dl_info info;
    dladdr(&parked, &info);
}

static void try_object_list(void)
{
    dl_iterate_phdr(park_in_list, NULL);
}

static void try_malloc(void)
{
    void *volatile block = malloc(1 << 16); /* too large for a thread's own cache */
    free(block);
}

static struct job jobs[] = {
    {.run = hold_loader}, {.run = hold_object_list}, {.run = hold_malloc},
    {.run = try_loader},  {.run = try_object_list},  {.run = try_malloc},
};
enum {
    FIRST_WITNESS = 3
};

static void *work(void *argument)
{
    struct job *job = argument;

    sem_wait(&job->start);
    job->id = gettid();
    job->run();
    job->done = true;
    return NULL;
}

/* Returns the fd whose closing releases the loader. */
static int take_locks(void)
{
    sem_post(&jobs[0].start);
    int fifo = open(ENDLESS_LIBRARY, O_WRONLY);
    for (size_t i = 1; i < FIRST_WITNESS; i++) {
        sem_post(&jobs[i].start);
        sem_wait(&parked);
    }
    return fifo;
}

static bool witnesses_are_stuck(void)
{
    bool stuck = true;

    for (size_t i = FIRST_WITNESS; i < COUNT(jobs); i++) {
        sem_post(&jobs[i].start);
        while (!jobs[i].done && !thread_waits_for_lock(jobs[i].id))
            usleep(1000);
        stuck &= !jobs[i].done;
    }
    return stuck;
}

/* Says on stdout whether the locks are held, and holds them until an empty line comes on stdin. */
void hold_locks(void);
void hold_locks(void)
{
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
    mkfifo(ENDLESS_LIBRARY, 0600);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        sem_init(&jobs[i].start, 0, 0);
        pthread_create(&jobs[i].thread, NULL, work, &jobs[i]);
    }

    int fifo = take_locks();
    const char *answer = witnesses_are_stuck() ? "true\n" : "false\n";
    char newline;
    if (write(STDOUT_FILENO, answer, strlen(answer)) < 0 || read(STDIN_FILENO, &newline, 1) < 1)
        _exit(1);

    sem_post(&released);
    close(fifo);
    for (size_t i = 0; i < COUNT(jobs); i++)
        pthread_join(jobs[i].thread, NULL);
}
