#include "control/run/announce.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* As sd_notify(3) describes it for programs that do not link libsystemd. */
static bool notify_systemd(const char *path, const char *line)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = MIN(strlen(path), sizeof address.sun_path);
    memcpy(address.sun_path, path, length);
    if (*path == '@')
        *address.sun_path = '\0';
    g_autofree char *message = g_strconcat("READY=1\nSTATUS=", line, NULL);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_sent = sendto(fd, message, strlen(message), MSG_NOSIGNAL, (void *)&address,
                          offsetof(struct sockaddr_un, sun_path) + length) >= 0;
    close(fd);
    return is_sent;
}

/* On a full disk an empty file must do. */
static bool make_file(const char *path, const char *line)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    return g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL) ||
           mknod(path, S_IFREG | 0666, 0) == 0;
}

static void complain(const struct run_options *options, const char *where)
{
    g_autofree char *line = g_strdup_printf("the server is ready, but %s cannot be told so: %s",
                                            where, g_strerror(errno));
    options->job.observer.note(line);
}

void announce(const struct run_options *options, const char *line)
{
    const char *systemd = g_getenv("NOTIFY_SOCKET");
    if (options->ready_file && !make_file(options->ready_file, line))
        complain(options, options->ready_file);
    if (systemd && *systemd && !notify_systemd(systemd, line))
        complain(options, "systemd");
}

void announce_withdraw(const struct run_options *options)
{
    if (options->ready_file)
        unlink(options->ready_file);
}
