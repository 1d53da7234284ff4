#include "probe/datagrams.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

bool datagrams_listen(int *fd, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(*fd, (struct sockaddr *)&address, &size) != 0)
        return fail(error, "cannot open a UDP port on the loopback: %s", g_strerror(errno));
    printf(TARGET_READY_FORMAT, getpid(), ntohs(address.sin_port));
    fflush(stdout);
    return true;
}

bool datagrams_serve(int fd, char *(*answer_to)(const char *question, GError **error),
                     GError **error)
{
    for (;;) {
        char question[LONGEST_DATAGRAM] = "";
        struct sockaddr peer;
        socklen_t size = sizeof peer;
        if (TEMP_FAILURE_RETRY(recvfrom(fd, question, sizeof question - 1, 0, &peer, &size)) < 0)
            return fail(error, "cannot receive a datagram: %s", g_strerror(errno));
        if (g_str_equal(g_strstrip(question), ASK_QUIT))
            return true;
        g_autofree char *answer = answer_to(question, error);
        if (!answer)
            return false;
        sendto(fd, answer, strlen(answer), 0, &peer, size);
    }
}

bool datagrams_connect(int port, int *fd, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return (*fd >= 0 && connect(*fd, (struct sockaddr *)&address, sizeof address) == 0) ||
           fail(error, "cannot reach the target on the loopback: %s", g_strerror(errno));
}
