#include "control/run/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/units.h"
#include "control/server/process.h"

struct relay {
    int stream;
    int ours, servers; /* the ends of its pipe; -1 if it has none of its own */
    GThread *thread;
};

struct relays {
    struct relay of[3];
};

int find_needed_fd(char **command)
{
    g_autofree char *words = g_strjoinv(" ", command);
    g_autofree char *variables = g_strjoinv(" ", environ);
    g_autoptr(GArray) files = process_open_files(getpid());
    for (guint i = 0; i < files->len; i++) {
        int fd = g_array_index(files, struct open_file, i).fd, listens = 0;
        if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
            continue;
        g_autofree char *name = g_strdup_printf("(fd\\W+|[<>]&)%d\\b|LISTEN_FDS=", fd);
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        if (listens || g_regex_match_simple(name, words, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
            g_regex_match_simple(name, variables, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return fd;
    }
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    return -1;
}

static bool is_replaced_in_restore(int fd)
{
    struct statfs system;
    return isatty(fd) || (fstatfs(fd, &system) == 0 &&
                          (system.f_type == PIPEFS_MAGIC || system.f_type == SOCKFS_MAGIC));
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct relays *relays_open(int streams[3])
{
    struct relays *relays = g_new(struct relays, 1);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct relay *relay = &relays->of[fd];
        *relay = (struct relay){fd, -1, -1, NULL};
        int ends[2];
        streams[fd] = fd;
        if (is_replaced_in_restore(fd))
            continue;
        if (fd == STDERR_FILENO && is_same_file(STDOUT_FILENO, fd)) {
            streams[fd] = streams[STDOUT_FILENO]; /* which keeps the lines in order */
        } else if (pipe2(ends, O_CLOEXEC) == 0) {
            relay->ours = ends[fd == STDIN_FILENO];
            streams[fd] = relay->servers = ends[fd != STDIN_FILENO];
        }
    }
    return relays;
}

/* It leaves the file's position for a server that later gets the file itself. */
static void *feed(void *pipe)
{
    int to = GPOINTER_TO_INT(pipe);
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    while (sendfile(to, STDIN_FILENO, &position, MIB) > 0)
        continue;
    close(to);
    return NULL;
}

/* What a full disk does not take is dropped, or the server would stall. */
static void *drain(void *data)
{
    const struct relay *relay = data;
    char bytes[16 * KIB];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(relay->ours, bytes, sizeof bytes))) > 0;)
        for (ssize_t done = 0, count = 1; done < size && count > 0; done += count)
            count = TEMP_FAILURE_RETRY(write(relay->stream, bytes + done, size - done));
    return NULL;
}

void relays_start(struct relays *relays)
{
    if (relays->of[STDIN_FILENO].ours >= 0)
        g_thread_unref(g_thread_new("input", feed, GINT_TO_POINTER(relays->of[STDIN_FILENO].ours)));
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (relays->of[fd].ours >= 0)
            relays->of[fd].thread = g_thread_new("output", drain, &relays->of[fd]);
}

void relays_leave(struct relays *relays)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(relays->of[fd].ours);
}

void relays_finish(struct relays *relays)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(relays->of[fd].servers);
        if (relays->of[fd].thread)
            g_thread_join(relays->of[fd].thread);
    }
    g_free(relays);
}
