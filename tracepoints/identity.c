#include "tracepoints/identity.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/sysfile.h"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)

/* The best of a few tries, since the thread may be preempted between two readings. */
static int64_t clock_offset_ns(void)
{
    int64_t offset = 0, narrowest = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t before = monotonic_ns();
        int64_t real = clock_ns(CLOCK_REALTIME);
        int64_t width = monotonic_ns() - before;
        if (width < narrowest) {
            narrowest = width;
            offset = real - before - width / 2;
        }
    }
    return offset;
}

void identity_read(struct identity *identity)
{
    *identity = (struct identity){
        .pid = getpid(),
        .pid_ns = host_pid_namespace(),
        .clock_offset_ns = clock_offset_ns(),
    };
    /* The name and not the command line: that may hold secrets, and traces get passed around. */
    sysfile_read(identity->command, sizeof identity->command, "/proc/self/comm");
    host_boot_id(identity->boot_id);
    uname(&identity->system);
}

static uint64_t fnv1a(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return fnv1a(FNV_BASIS ^ hash, text, strlen(text));
}

uint64_t identity_hash(const struct identity *identity, uint64_t salt)
{
    uint64_t hash = FNV_BASIS ^ salt;
    hash = fnv1a(hash, &identity->pid, sizeof identity->pid);
    hash = fnv1a(hash, &identity->pid_ns, sizeof identity->pid_ns);
    hash = fnv1a(hash, identity->boot_id, strlen(identity->boot_id));
    return fnv1a(hash, identity->system.nodename, strlen(identity->system.nodename));
}

int32_t current_tid(void)
{
    return (int32_t)syscall(SYS_gettid);
}
