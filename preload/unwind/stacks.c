#include "preload/unwind/stacks.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "preload/unwind/module.h"
#include "tracepoints/sink.h"

#define KINDS_MAX 64

static unwind_function *_Atomic unwind;
static _Atomic uint64_t kinds[KINDS_MAX];

void stacks_load(const char *private_dir)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" UNWIND_MODULE_FILE, private_dir);
    /* RTLD_LOCAL, or libunwind's _Unwind_RaiseException would take over the host's exceptions. */
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (module)
        unwind = dlsym(module, UNWIND_MODULE_SYMBOL);
    dlerror();
}

static void emit_frame(const struct unwound_frame *frame, void *context)
{
    struct event *event = context;
    event->stack_frame.module = frame->module;
    event->stack_frame.build_id = frame->build_id;
    event->stack_frame.offset = frame->offset;
    sink_emit(event);
    event->stack_frame.index++;
}

void stacks_emit(struct event_origin origin, enum call_kind call, uint32_t subject)
{
    struct event event = {.id = EVENT_STACK_FRAME,
                          .origin = origin,
                          .stack_frame = {.call = call, .subject = subject}};
    unwind_function *loaded = unwind;
    if (loaded)
        loaded(emit_frame, &event);
}

bool stacks_is_new_kind(enum call_kind call, uint32_t subject)
{
    uint64_t kind = (uint64_t)call << 32 | subject;
    for (int i = 0; i < KINDS_MAX; i++) {
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&kinds[i], &held, kind))
            return true;
        if (held == kind)
            break;
    }
    return false;
}

void stacks_forget_kinds(void)
{
    for (int i = 0; i < KINDS_MAX; i++)
        kinds[i] = 0;
}
