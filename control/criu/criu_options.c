/* Which CRIU is started, with what, and what it needs of the host. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <unistd.h>

#include "control/criu/criu.h"

#define PLAIN_FLAGS "jlx" /* --shell-job, --file-locks and --ext-unix-sk */
#define OWN_CRIU "ckscope/criu/bin/criu"

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

struct criu_run *criu_run_new(const char *action, const char *images)
{
    struct criu_run *run = g_new(struct criu_run, 1);
    *run = (struct criu_run){
        .action = action,
        .images = images,
        .options = g_ptr_array_new_with_free_func(g_free),
        .fds = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    g_array_set_clear_func(run->fds, close_fd);

    /* The server belongs in the cgroup of whoever restores it. */
    criu_add(run, "--manage-cgroups=ignore");
    /*
     * If CRIU's configuration files set these options, they would spoil the snapshot or the server.
     */
    static const char *const harmful[] = {"auto-dedup", "tcp-close",       "page-server",
                                          "stream",     "restore-sibling", "link-remap"};
    for (size_t i = 0; i < G_N_ELEMENTS(harmful); i++)
        criu_add(run, "--no-%s", harmful[i]);
    return run;
}

void criu_run_free(struct criu_run *run)
{
    g_ptr_array_unref(run->options);
    g_array_unref(run->fds);
    g_free(run);
}

void criu_add(struct criu_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(run->options, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

bool criu_pass_fd(struct criu_run *run, int fd, const char *key, GError **error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0)
        return fail(error, "cannot pass %s to CRIU (%s); raise 'ulimit -Hn'", key,
                    g_strerror(errno));
    g_array_append_val(run->fds, copy);
    criu_add(run, "--inherit-fd=fd[%d]:%s", copy, key);
    return true;
}

/* CRIU takes the start of a long option for the whole, and several letters after one dash. */
static bool is_among(const char *option, const char *letters, const char *const *names)
{
    if (option[0] != '-')
        return false;
    if (option[1] != '-') {
        size_t flags = strspn(option + 1, PLAIN_FLAGS);
        return letters && option[1 + flags] && strchr(letters, option[1 + flags]);
    }
    size_t length = strcspn(option + 2, "=");
    for (; length && *names; names++)
        if (strncmp(*names, option + 2, length) == 0)
            return true;
    return false;
}

bool criu_is_on_path(void)
{
    g_autofree char *program = g_find_program_in_path("criu");
    return program;
}

static char *find_own_criu(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bindir = g_path_get_dirname(self ?: "/");
    g_autofree char *installed = g_build_filename(bindir, CKSCOPE_BINDIR_TO_LIBDIR, OWN_CRIU, NULL);
    g_autofree char *built = g_build_filename(bindir, "../lib", OWN_CRIU, NULL);
    g_autofree char *found = g_find_program_in_path(installed) ?: g_find_program_in_path(built);
    return found ? g_canonicalize_filename(found, NULL) : NULL;
}

static bool is_elf_file(const char *path)
{
    char magic[SELFMAG];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(fd);
    return is_elf;
}

/*
 * CRIU 4.1.1 cannot dump a socket on a recent kernel. A script is not asked for its version: it is
 * the user's choice, and may do more than start CRIU.
 */
static bool is_too_old(const char *program)
{
    char *argv[] = {(char *)program, "--version", NULL};
    g_autofree char *output = NULL;
    return is_elf_file(program) &&
           g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL,
                        NULL, NULL) &&
           g_regex_match_simple("^Version: *([0-3]|4\\.[01])\\b", output, G_REGEX_RAW, 0);
}

struct criu_program criu_program(void)
{
    static struct criu_program chosen;
    if (chosen.path)
        return chosen;
    g_autofree char *own = find_own_criu();
    g_autofree char *users = g_find_program_in_path("criu");
    chosen.is_our_own = own && (!users || is_too_old(users));
    chosen.path = g_strdup(chosen.is_our_own ? own : users);
    return chosen;
}

bool criu_is_old(void)
{
    struct criu_program chosen = criu_program();
    return chosen.path && !chosen.is_our_own && is_too_old(chosen.path);
}

bool criu_has_option(const struct job *job, const char *name)
{
    for (char **option = job->options.criu_options; *option; option++)
        if (is_among(*option, NULL, (const char *[]){name, NULL}))
            return true;
    return false;
}

bool criu_check_options(const struct job *job, GError **error)
{
    static const char *const ours[] = {"images-dir",
                                       "tree",
                                       "work-dir",
                                       "log-file",
                                       "libdir",
                                       "leave-running",
                                       "leave-stopped",
                                       "restore-sibling",
                                       "exec-cmd",
                                       "auto-dedup",
                                       NULL};
    static const char *const questions[] = {"help", "version", NULL};
    for (char **option = job->options.criu_options; *option; option++) {
        if (is_among(*option, "DtWoLRsSd", ours))
            return fail_usage(error, "ckscope decides CRIU's %s itself; leave it out after '--'",
                              *option);
        if (is_among(*option, "hV", questions))
            return fail_usage(error, "with %s, CRIU would do nothing; run 'criu %s' by itself",
                              *option, *option);
    }
    return true;
}

bool criu_require(GError **error)
{
    return criu_program().path ||
           fail(error, "there is no criu on the PATH; install CRIU 4.2 or newer");
}

void criu_check_host(struct job *job)
{
    GError *error = NULL;
    if (!criu_require(&error))
        obstacles_take(job->obstacles, "criu", &error);
    if (job->options.only_checks && criu_is_old())
        job_note(job, OLD_CRIU "; " OLD_CRIU_REMEDY);
    if (!(have_capability(CAP_SYS_ADMIN) && have_capability(CAP_SYS_PTRACE)) &&
        !criu_has_option(job, "unprivileged"))
        obstacles_add(
            job->obstacles, "privileges",
            "CRIU needs root, with CAP_SYS_ADMIN and CAP_SYS_PTRACE; run ckscope as root, "
            "and in a container make that privileged");
}

static void keep_for_restore(const char *option, GStrvBuilder *kept)
{
    static const char *const needed[] = {"tcp-established", "tcp-close",   "shell-job",
                                         "file-locks",      "ext-unix-sk", "unprivileged",
                                         "allow-uprobes",   "cpu-cap",     NULL};
    if (is_among(option, NULL, needed) ||
        g_regex_match_simple("^-[" PLAIN_FLAGS "]+$", option, G_REGEX_RAW, 0))
        g_strv_builder_add(kept, option);
}

char **criu_options_for_restore(const struct job *job, const struct criu_run *dump)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    FOR_EACH (char, option, dump->options)
        keep_for_restore(option, kept);
    for (char **option = job->options.criu_options; *option; option++)
        keep_for_restore(*option, kept);
    return g_strv_builder_end(kept);
}
