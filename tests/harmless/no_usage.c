/* getrusage as gVisor answers it, with no faults; with $NO_CPU_TIME, with no CPU time either. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int getrusage(__rusage_who_t who, struct rusage *usage)
{
    int result = (int)syscall(SYS_getrusage, who, usage);
    usage->ru_minflt = usage->ru_majflt = usage->ru_nivcsw = 0;
    if (getenv("NO_CPU_TIME"))
        usage->ru_utime = usage->ru_stime = (struct timeval){0};
    return result;
}
