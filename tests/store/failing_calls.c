#include "tests/store/failing_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Those that cannot fail as the store makes them, and the test's own. */
static const unsigned spared[] = {
    SYS_futex,  SYS_sched_yield, SYS_nanosleep, SYS_exit,   SYS_exit_group, SYS_rt_sigprocmask,
    SYS_getpid, SYS_tgkill,      SYS_write,     SYS_munmap, SYS_close,      SYS_clock_gettime,
};
#define SPARED (sizeof spared / sizeof spared[0])

static atomic_int listener = -1;

static int error_for(struct failing_calls *plan, const struct seccomp_data *call)
{
    if (plan->is_plain_file_system && call->nr == SYS_openat &&
        (call->args[2] & O_TMPFILE) == O_TMPFILE)
        return EOPNOTSUPP;
    if (plan->is_plain_file_system && call->nr == SYS_fcntl && call->args[1] == F_SETFL &&
        call->args[2] & O_DIRECT)
        return EINVAL;
    if (!plan->is_armed)
        return 0;
    unsigned occurrence = plan->counts[call->nr]++;
    bool is_due = plan->lasts ? occurrence >= plan->occurrence : occurrence == plan->occurrence;
    return call->nr == plan->number && is_due ? plan->error : 0;
}

static void *supervise(void *plan)
{
    while (listener < 0)
        sched_yield();
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp answer = {.id = call.id, .error = -error_for(plan, &call.data)};
        answer.flags = answer.error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return NULL;
}

bool failing_calls_start(struct failing_calls *plan)
{
    struct sock_filter filter[SPARED + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [SPARED + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    for (unsigned i = 0; i < SPARED; i++)
        filter[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, spared[i], SPARED - i, 0);

    pthread_t supervisor;
    if (pthread_create(&supervisor, NULL, supervise, plan) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                       &(struct sock_fprog){SPARED + 3, filter});
    return listener >= 0;
}
