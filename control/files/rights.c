#include "control/files/rights.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct rights *rights_new(uid_t uid, gid_t gid, uint64_t capabilities)
{
    struct rights *rights = g_new(struct rights, 1);
    *rights =
        (struct rights){uid, gid, g_array_sized_new(FALSE, FALSE, sizeof(gid_t), 1), capabilities};
    return rights;
}

void rights_free(struct rights *rights)
{
    g_array_unref(rights->groups);
    g_free(rights);
}

bool rights_equal(const struct rights *a, const struct rights *b)
{
    return a->uid == b->uid && a->gid == b->gid && a->capabilities == b->capabilities &&
           a->groups->len == b->groups->len &&
           memcmp(a->groups->data, b->groups->data, a->groups->len * sizeof(gid_t)) == 0;
}

/*
 * Returns the effective capabilities. Given `wanted`, it first sets those of them that are
 * permitted.
 */
static uint64_t effective_capabilities(const uint64_t *wanted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    if (wanted) {
        halves[0].effective = halves[0].permitted & *wanted;
        halves[1].effective = halves[1].permitted & *wanted >> 32;
        syscall(SYS_capset, &header, halves);
    }
    return (uint64_t)halves[1].effective << 32 | halves[0].effective;
}

static const struct rights *own_rights(void)
{
    static struct rights *own;
    if (!own) {
        own = rights_new(geteuid(), getegid(), effective_capabilities(NULL));
        g_array_set_size(own->groups, getgroups(0, NULL));
        g_array_set_size(own->groups, getgroups(own->groups->len, (gid_t *)own->groups->data));
    }
    return own;
}

bool have_capability(int capability)
{
    return own_rights()->capabilities >> capability & 1;
}

/* Makes the system calls itself, since libc's setgroups would change every thread. */
void rights_assume(const struct rights *rights)
{
    int cause = errno;
    const struct rights *own = own_rights();
    rights = rights ?: own;
    effective_capabilities(&own->capabilities);
    syscall(SYS_setgroups, rights->groups->len, rights->groups->data);
    setfsgid(rights->gid);
    setfsuid(rights->uid);
    effective_capabilities(&rights->capabilities);
    errno = cause;
}

bool rights_allow(const struct rights *rights, int fd, int access)
{
    return AS_USER(rights, faccessat(fd, "", access, AT_EACCESS | AT_EMPTY_PATH)) == 0;
}

bool rights_forbid_entry(const struct rights *rights, const char *folder)
{
    g_autofree char *inside = g_strconcat(folder, "/.", NULL);
    struct stat status;
    return AS_USER(rights, stat(inside, &status)) != 0 && errno == EACCES;
}
