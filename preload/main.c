/*
 * libckscope.so runs inside a server that does not know of it. The rules of this folder:
 *
 * - Until libcuda is loaded, it only reads its settings.
 * - From a request to its reply, every other thread may be frozen, inside malloc or the loader.
 *   Once the sink is up, code on that path does not allocate, lock, or wait for a thread of the
 *   host's, and uses no stdio stream.
 * - Results, errno and output arguments are the driver's own.
 * - When something of ours fails, the host carries on, with one line on stderr.
 */
#include "preload/main.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/warn.h"
#include "preload/boost/boost.h"
#include "preload/driver.h"
#include "preload/imports.h"
#include "preload/keep_errno.h"
#include "preload/operation.h"
#include "preload/stacks.h"
#include "tracepoints/sink.h"

#define LIBCUDA "libcuda.so"
#define PRIVATE_FOLDER "/ckscope"

static char private_dir[PATH_MAX + sizeof PRIVATE_FOLDER];
static atomic_bool is_attached;

static void find_private_dir(void)
{
    Dl_info self;
    if (dladdr((void *)find_private_dir, &self) && realpath(self.dli_fname, private_dir))
        memcpy(strrchr(private_dir, '/'), PRIVATE_FOLDER, sizeof PRIVATE_FOLDER);
}

/* Only constructors get here first, and the loader runs them one at a time. */
static void configure(void)
{
    static bool is_configured;
    if (is_configured)
        return;
    is_configured = true;
    find_private_dir();
    sink_configure(private_dir);
    boost_configure();
}

static void attach(const struct loaded_object *libcuda)
{
    /* Threads that arrive together all bind, to the same values, so that none has to wait. */
    if (!driver_bind(libcuda->path) || atomic_exchange(&is_attached, true))
        return;
    configure();
    if (!sink_is_wanted() && !boost_is_wanted())
        return;

    pthread_atfork(NULL, NULL, operation_forget_parent);
    boost_attach(libcuda->path);
    if (sink_is_wanted())
        stacks_load(private_dir);
    if (!imports_redirect(libcuda))
        warn_later("cannot reach the calls of %s; only its API is traced", libcuda->path);
}

/* With `from`, only if that address is libcuda's. */
static void attach_if_loaded(const void *from)
{
    struct loaded_object libcuda;
    if (!is_attached && loaded_object_find(LIBCUDA, &libcuda) &&
        (!from || loaded_object_contains(&libcuda, from)))
        attach(&libcuda);
}

void look_for_driver(void)
{
    KEEPING_ERRNO(attach_if_loaded(NULL));
}

void __gmon_start__(void);

/*
 * Every library's _init calls this if it is defined, which tells of libcuda's loading without a
 * dlopen wrapper and its broken $ORIGIN. A host built with -pg hides it, so others look as well.
 */
__attribute__((no_sanitize("address"))) void __gmon_start__(void)
{
    if (!environ) /* libc has not started, so this is not libcuda, which needs it */
        return;
#ifdef __SANITIZE_ADDRESS__
    extern void __asan_init(void); /* our constructors, which would call it, may come later */
    __asan_init();
#endif
    KEEPING_ERRNO(attach_if_loaded(__builtin_return_address(0)));
}

__attribute__((constructor)) static void start(void)
{
    KEEPING_ERRNO(configure());
    look_for_driver();
}
