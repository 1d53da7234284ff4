#include "control/run/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/files/scratch.h"

/* A killed process frees its memory first, but one that hangs in the driver never ends. */
#define ENDING_TIME (30 * NS_PER_S)

static bool is_named_in(char **words, const char *path)
{
    for (; *words; words++)
        if (strstr(*words, path))
            return true;
    return false;
}

/* `covered` leads to the host's /dev/shm. An entry may go away meanwhile. */
static void show_host_entries(const char *covered, char **command)
{
    g_autoptr(GDir) entries = g_dir_open(covered, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *hosts = g_build_filename(covered, name, NULL);
        g_autofree char *ours = g_build_filename(SHARED_MEMORY, name, NULL);
        g_autofree char *target = g_file_read_link(hosts, NULL);
        bool is_folder = g_file_test(hosts, G_FILE_TEST_IS_DIR);
        if (g_str_equal(ours, OWN_FOLDER) ||
            !(is_folder || is_named_in(command, ours) || is_named_in(environ, ours)))
            continue;
        if (target)
            (void)!symlink(target, ours);
        else if ((is_folder ? mkdir(ours, 0700) : mknod(ours, S_IFREG, 0)) == 0 &&
                 mount(hosts, ours, NULL, MS_BIND | MS_REC, NULL) != 0)
            remove(ours);
    }
    /* CRIU cannot save a working folder on the covered mount. */
    g_autofree char *working = getcwd(NULL, 0);
    if (working && g_str_has_prefix(working, SHARED_MEMORY "/"))
        (void)!chdir(working);
}

static bool make_folder(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0 && chmod(path, mode) == 0;
}

/* The command may go on as another user. */
static bool make_servers_folders(void)
{
    return make_folder(OWN_TMPDIR, 01777) && make_folder(OWN_STORE, 01777);
}

bool isolation_begin(const struct run *run, GError **error)
{
    int host = open(SHARED_MEMORY, O_PATH | O_CLOEXEC);
    g_autofree char *covered = g_strdup_printf("/proc/self/fd/%d", host);
    bool is_made =
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 &&
        mount("ckscope", SHARED_MEMORY, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") == 0 &&
        make_folder(OWN_FOLDER, 0755) && make_folder(OWN_SCRATCH, 0700) && make_servers_folders() &&
        (run->spool ? symlink(run->spool, OWN_SPOOL) == 0 : make_folder(OWN_SPOOL, 01777));
    if (is_made)
        show_host_entries(covered, run->options.command);
    else
        (void)fail(error, "the server cannot get mounts of its own (%s); let the container mount",
                   g_strerror(errno));
    close(host);
    return is_made;
}

static bool is_mount(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* A link is taken for one of the host's. */
char **isolation_list_own(char **more)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    if (more)
        g_strv_builder_addv(paths, (const char **)more);
    g_strv_builder_add(paths, OWN_TMPDIR);
    g_autoptr(GDir) entries = g_dir_open(SHARED_MEMORY, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(SHARED_MEMORY, name, NULL);
        if (!g_str_equal(path, OWN_FOLDER) && !is_mount(path) &&
            !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

void isolation_reset(void)
{
    int64_t deadline = monotonic_ns() + ENDING_TIME;
    while (kill(-1, SIGKILL) == 0 && monotonic_ns() < deadline)
        if (waitpid(-1, NULL, WNOHANG | __WALL) <= 0)
            g_usleep(1000);
    g_auto(GStrv) own = isolation_list_own((char *[]){OWN_STORE, NULL});
    for (char **path = own; *path; path++)
        scratch_remove(*path);
    make_servers_folders();
}

void isolation_set_store(const char *folder)
{
    remove(OWN_STORE);
    if (!folder || !make_folder(folder, 01733) || symlink(folder, OWN_STORE) != 0)
        make_folder(OWN_STORE, 01777);
}
