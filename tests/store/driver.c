#include "tests/store/driver.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/boost/boost.h"
#include "preload/store/store.h"
#include "tests/unit.h"

#define PIECES_MAX 1024

struct event_store outcome;
static char folder[STORE_PATH_MAX];

static void remember(const struct event_store *event)
{
    static char path[STORE_PATH_MAX];
    snprintf(path, sizeof path, "%s", event->path);
    outcome = *event;
    outcome.path = path;
}

const char *use_new_folder(enum folder_kind kind, bool reuse, unsigned threads)
{
    char count[16];
    snprintf(folder, sizeof folder, "%s/ckscope-XXXXXX",
             kind == ON_TMPFS ? "/dev/shm" : "/var/tmp");
    assert_non_null(mkdtemp(folder));
    snprintf(count, sizeof count, "%u", threads);
    setenv("CKSCOPE_STORE", folder, 1);
    setenv("CKSCOPE_STORE_REUSE", reuse ? "1" : "0", 1);
    setenv("CKSCOPE_BOOST_THREADS", count, 1);
    boost_configure();
    boost_attach("/proc/self/exe");
    store_listen(remember);
    return folder;
}

static size_t visit_files(int (*visit)(const char *path))
{
    char pattern[sizeof folder + 2];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob(pattern, 0, NULL, &files);
    size_t count = files.gl_pathc;
    for (size_t i = 0; visit && i < count; i++)
        visit(files.gl_pathv[i]);
    globfree(&files);
    return count;
}

size_t count_files(void)
{
    return visit_files(NULL);
}

void remove_folder(void)
{
    visit_files(remove);
    rmdir(folder);
}

static size_t piece_size(uint64_t *seed, size_t left)
{
    static const size_t longest[] = {64, 40 * KIB, 2 * MIB, 3 * MIB, 11 * MIB};
    size_t kind = random_below(seed, 5);
    return at_most(left, kind == 2 ? longest[kind] : 1 + random_below(seed, longest[kind]));
}

void fill_with_data(struct gpu *gpu, size_t offset, size_t size)
{
    static uint64_t noise[(LARGEST + MIB) / sizeof(uint64_t)];
    if (!noise[0]) {
        uint64_t seed = 1;
        for (size_t i = 0; i < sizeof noise / sizeof noise[0]; i++)
            noise[i] = random_next(&seed) | UINT64_C(0x0101010101010101);
    }
    memcpy(gpu->memory + offset, (char *)noise + random_below(&gpu->seed, MIB), size);
}

void invent_memory(struct gpu *gpu, size_t length)
{
    gpu->length = length;
    for (size_t at = 0, size; at < length; at += size) {
        size = piece_size(&gpu->seed, length - at);
        if (at == 0 || random_below(&gpu->seed, 3))
            fill_with_data(gpu, at, size);
        else
            memset(gpu->memory + at, 0, size);
    }
}

static void copy(char *into, const char *from, size_t size)
{
    if (!boost_copy(into, from, size))
        memmove(into, from, size);
}

void copy_range(struct gpu *gpu, char *into, const char *from, size_t size)
{
    struct piece {
        size_t at, size;
    } pieces[PIECES_MAX];
    size_t count = 0;
    for (size_t at = 0; at < size; count++) {
        struct piece next = {at, piece_size(&gpu->seed, size - at)};
        size_t place = gpu->order == IN_ORDER ? count : random_below(&gpu->seed, count + 1);
        pieces[count] = place < count ? pieces[place] : next;
        pieces[place] = next;
        at += next.size;
    }
    for (size_t i = 0; i < count; i++)
        copy(into + pieces[i].at, from + pieces[i].at, pieces[i].size);
}

void map_staging(struct gpu *gpu)
{
    struct mapping mapping = {
        .length = gpu->length,
        .protection = PROT_READ | PROT_WRITE,
        .flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
        .fd = -1,
    };
    gpu->staging = boost_map(&mapping);
}

void *save(void *context)
{
    struct gpu *gpu = context;
    map_staging(gpu);
    for (int i = 0; gpu->staging && gpu->order == WITH_REWRITES && i < 6; i++) {
        size_t at = random_below(&gpu->seed, gpu->length);
        size_t size = piece_size(&gpu->seed, gpu->length - at);
        copy(gpu->staging + at, gpu->memory + random_below(&gpu->seed, gpu->length - size + 1),
             size);
    }
    if (gpu->staging)
        copy_range(gpu, gpu->staging, gpu->memory, gpu->length);
    return NULL;
}

void *bring_back(void *context)
{
    struct gpu *gpu = context;
    memset(gpu->restored, 0xee, gpu->length);
    copy_range(gpu, gpu->restored, gpu->staging, gpu->length);
    if (!boost_unmap(gpu->staging, gpu->length)) {
        boost_disown(gpu->staging, gpu->length);
        munmap(gpu->staging, gpu->length);
    }
    gpu->staging = NULL;
    return NULL;
}

void begin_operation(void)
{
    outcome = (struct event_store){0};
    boost_begin("580.178.04", -1);
}

void end_operation(void)
{
    struct event_boost summary;
    boost_end(&summary);
}

void checkpoint(struct gpu *gpu)
{
    begin_operation();
    save(gpu);
    end_operation();
}

bool restore(struct gpu *gpu)
{
    begin_operation();
    bool is_ready = store_prepare_restore();
    if (is_ready)
        bring_back(gpu);
    end_operation();
    return is_ready;
}

bool is_intact(const struct gpu *gpu)
{
    return memcmp(gpu->restored, gpu->memory, gpu->length) == 0;
}

int status_of_child(int (*function)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        boost_forget_parent();
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* a failed assertion must not look like a status */
        alarm(120);
        _exit(function());
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
