/* Asks for an io_uring as libuv does: as a program, or as a library's constructor. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define IO_URING_SETUP 425

__attribute__((constructor)) static void ask(void)
{
    char parameters[120] = "";
    printf("%d\n", syscall(IO_URING_SETUP, 4, parameters) < 0 ? errno : 0);
    fflush(stdout);
}

int main(void)
{
    return 0;
}
