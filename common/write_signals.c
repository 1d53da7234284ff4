#include "common/write_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

static const uint64_t both = BIT(SIGPIPE) | BIT(SIGXFSZ);

struct write_signals write_signals_block(void)
{
    struct write_signals blocked = {0};
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &both, &blocked.mask_before, sizeof both);
    if (blocked.mask_before & both)
        syscall(SYS_rt_sigpending, &blocked.pending_before, sizeof both);
    return blocked;
}

static void unblock(struct write_signals blocked)
{
    if ((blocked.mask_before & both) != both)
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked.mask_before, NULL, sizeof both);
}

void write_signals_discard(struct write_signals blocked)
{
    int error = errno;
    uint64_t ours = both & ~blocked.pending_before;
    siginfo_t raised;
    while (ours &&
           syscall(SYS_rt_sigtimedwait, &ours, &raised, &(struct timespec){0}, sizeof ours) > 0) {
        ours &= ~BIT(raised.si_signo);
        if (raised.si_pid != getpid()) /* another process sent it meanwhile */
            kill(getpid(), raised.si_signo);
    }
    unblock(blocked);
    errno = error;
}

long write_without_signals(int fd, const void *bytes, size_t size)
{
    struct write_signals blocked = write_signals_block();
    long written = syscall(SYS_write, fd, bytes, size);
    if (written == (long)size)
        unblock(blocked);
    else
        write_signals_discard(blocked);
    return written;
}
