/*
 * libckscope.so runs inside a server that does not know of it. The rules of all of preload/:
 *
 * - Until libcuda is loaded, it only reads its settings, and denies io_uring if they say so.
 * - From a request to its reply, every other thread may be frozen, inside malloc or the loader.
 *   Once the sink is up, code on that path does not allocate, lock, or wait for a thread of the
 *   host's, and uses no stdio stream.
 * - Results, errno and output arguments are the driver's own.
 * - When something of ours fails, the host carries on, with one line on stderr.
 */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/setup_page.h"
#include "common/warn.h"
#include "preload/base/keep_errno.h"
#include "preload/boost/boost.h"
#include "preload/hooks/imports.h"
#include "preload/hooks/io_uring.h"
#include "preload/hooks/lookup.h"
#include "preload/hooks/wrappers.h"
#include "preload/operation/caller.h"
#include "preload/operation/copy_runs.h"
#include "preload/operation/driver.h"
#include "preload/operation/late_threads.h"
#include "preload/operation/operation.h"
#include "preload/operation/thread_end.h"
#include "preload/unwind/stacks.h"
#include "tracepoints/sink.h"

#define PRIVATE_FOLDER "/ckscope"

static char private_dir[PATH_MAX + sizeof PRIVATE_FOLDER];

static void find_private_dir(void)
{
    Dl_info self;
    if (dladdr((void *)find_private_dir, &self) && realpath(self.dli_fname, private_dir))
        memcpy(strrchr(private_dir, '/'), PRIVATE_FOLDER, sizeof PRIVATE_FOLDER);
}

static void abandon_thread(void)
{
    caller_abandon();
    operation_abandon();
}

/* The first call always comes from a constructor, and the loader runs those one at a time. */
static void configure(void)
{
    static bool is_configured;
    if (is_configured)
        return;
    is_configured = true;
    find_private_dir();
    thread_end_configure(abandon_thread);
    sink_configure(private_dir);
    copy_runs_configure();
    boost_configure();
}

static void attach(const struct loaded_object *libcuda)
{
    static atomic_flag has_attached = ATOMIC_FLAG_INIT;
    /* Threads that arrive together all bind, to the same values, so that none has to wait. */
    if (!driver_bind(libcuda, wrappers_learn))
        return;
    configure();
    /* Problems are told at the first action, and a target learns of that only through the hooks. */
    if (!sink_is_wanted() && !boost_is_wanted() && !warn_earlier_problem(0))
        return;

    if (!atomic_flag_test_and_set(&has_attached)) {
        pthread_atfork(NULL, NULL, operation_forget_parent);
        boost_attach(libcuda->path);
        if (sink_is_wanted()) {
            sink_prepare();
            stacks_load(private_dir);
        }
    }
    boost_meet_driver(driver_version());
    if (imports_redirect(libcuda)) {
        late_threads_offer();
    } else {
        warn_later("cannot reach the calls of %s; only its API is traced", libcuda->path);
        setup_page.boost_stays_off = true;
    }
}

void look_for_driver(void)
{
    struct loaded_object libcuda;
    if (loaded_object_find_if(driver_is_new, &libcuda))
        KEEPING_ERRNO(attach(&libcuda));
}

/* The object around `address` has been relocated, and its constructors are about to run. */
static void meet_object(const void *address)
{
    struct loaded_object object;
    if (!loaded_object_at(address, &object))
        return;
    io_uring_configure();
    io_uring_guard_imports(&object);
    if (driver_is_new(&object))
        attach(&object);
    else if (driver_is_loaded())
        lookup_wrap_imports(&object);
}

void __gmon_start__(void);

/*
 * Every library's _init calls this if it is defined. So we learn of each load without wrapping
 * dlopen, which would break the caller's $ORIGIN. A host built with -pg defines its own, so start()
 * and dlsym look for the driver too.
 */
__attribute__((no_sanitize("address"))) void __gmon_start__(void)
{
    if (!environ) /* libc has not started, so this is not libcuda, which needs it */
        return;
#ifdef __SANITIZE_ADDRESS__
    extern void __asan_init(void); /* our constructors, which would call it, may come later */
    __asan_init();
#endif
    KEEPING_ERRNO(meet_object(__builtin_return_address(0)));
}

__attribute__((constructor)) static void start(void)
{
    KEEPING_ERRNO(configure());
    look_for_driver();
    KEEPING_ERRNO(meet_object((void *)getauxval(AT_ENTRY)));
}
