#include "control/criu/criu.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/files/scratch.h"
#include "control/server/process_end.h"

#define LOG_NAME "criu.log"

struct criu {
    struct job *job;
    struct criu_run *run;
    pid_t pid;
    int hooks[2], verdicts[2]; /* the pipes of criu-relay */
    GError *objection;         /* why we stopped CRIU at a hook */
    bool has_passed_last_hook; /* post-dump or post-restore */
};

uint64_t criu_image_bytes(const char *images)
{
    uint64_t bytes = 0;
    g_autoptr(GDir) entries = g_dir_open(images, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(images, name, NULL);
        struct stat status;
        if (g_str_has_prefix(name, "pages-") && stat(path, &status) == 0)
            bytes += status.st_size;
    }
    return bytes;
}

/*
 * A dump that is cut short leaves the server in pieces, so it ignores SIGTERM too. A restore must
 * heed SIGTERM, with which CRIU ends a helper of its own. We can end whatever a restore leaves.
 */
static void prepare_child(void *data)
{
    const struct criu *criu = data;
    static const int ignored[] = {SIGHUP, SIGINT, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGTERM, g_str_equal(criu->run->action, "dump") ? SIG_IGN : SIG_DFL);
    if (criu->run->leaves_session)
        setsid();
    fcntl(criu->hooks[1], F_SETFD, 0);
    fcntl(criu->verdicts[0], F_SETFD, 0);
    for (guint i = 0; i < criu->run->fds->len; i++)
        fcntl(g_array_index(criu->run->fds, int, i), F_SETFD, 0);
}

static char **with_fd(char **environment, const char *name, int fd)
{
    g_autofree char *number = g_strdup_printf("%d", fd);
    return g_environ_setenv(environment, name, number, TRUE);
}

/* After a mistyped option, CRIU prints pages of help where our report belongs. */
static GSpawnFlags choose_stdout(const struct job *job)
{
    return criu_has_option(job, "inherit-fd") ? G_SPAWN_DEFAULT : G_SPAWN_STDOUT_TO_DEV_NULL;
}

/*
 * The user's own fds stay open, for --inherit-fd. --libdir names a folder without plugins, which
 * keeps CRIU's CUDA plugin off.
 */
static bool start(struct criu *criu, const char *work, GError **error)
{
    const struct criu_run *run = criu->run;
    g_autofree char *relay = g_build_filename(criu->job->options.private_dir, "criu-relay", NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, criu_program().path ?: "criu", run->action, "--images-dir",
                            run->images, "--work-dir", work, "--libdir", work, "--log-file",
                            LOG_NAME, "-v2", "--action-script", relay, NULL);
    for (guint i = 0; i < run->options->len; i++)
        g_strv_builder_add(words, run->options->pdata[i]);
    g_strv_builder_addv(words, (const char **)criu->job->options.criu_options);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    if (!g_unix_open_pipe(criu->hooks, FD_CLOEXEC, error) ||
        !g_unix_open_pipe(criu->verdicts, FD_CLOEXEC, error))
        return false;
    g_auto(GStrv) environment = with_fd(with_fd(g_get_environ(), "CKSCOPE_HOOK_FD", criu->hooks[1]),
                                        "CKSCOPE_VERDICT_FD", criu->verdicts[0]);
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                        G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CHILD_INHERITS_STDIN |
                        choose_stdout(criu->job);
    bool started =
        g_spawn_async(NULL, argv, environment, flags, prepare_child, criu, &criu->pid, error);
    close(criu->hooks[1]);
    close(criu->verdicts[0]);
    return started;
}

/* The hooks that cannot be refused come while CRIU cleans up, or when the server runs already. */
static bool can_be_refused(const char *hook)
{
    return !g_str_equal(hook, "network-unlock") && !g_str_has_suffix(hook, "-resume") &&
           !g_str_equal(hook, "status-ready");
}

/* False once the pipe has closed. */
static bool answer_hook(struct criu *criu)
{
    char line[128] = "", hook[64];
    pid_t root;
    if (TEMP_FAILURE_RETRY(read(criu->hooks[0], line, sizeof line - 1)) <= 0 ||
        sscanf(line, "%63s %d", hook, &root) != 2)
        return false;
    criu->run->root = root > 0 ? root : criu->run->root;
    bool goes_on =
        !can_be_refused(hook) || (!criu->objection && job_may_go_on(criu->job, &criu->objection) &&
                                  criu->run->on_hook(hook, criu->run->data, &criu->objection));
    criu->has_passed_last_hook |= goes_on && g_str_has_prefix(hook, "post-") &&
                                  g_str_equal(hook + strlen("post-"), criu->run->action);
    return dprintf(criu->verdicts[1], "%s\n", goes_on ? "go" : "stop") > 0;
}

static void show_progress(const struct criu *criu)
{
    const struct criu_run *run = criu->run;
    struct quantity all = format_bytes(run->bytes);
    g_autofree char *detail =
        g_str_equal(run->action, "dump")
            ? g_strdup_printf("%s of about %s", format_bytes(criu_image_bytes(run->images)).text,
                              all.text)
            : g_strdup(all.text);
    job_progress(criu->job, detail);
}

/* Returns the wait status. The deadline leaves time for CRIU's own timeout to come first. */
static int supervise(struct criu *criu)
{
    int64_t allowed_ns =
        job_time_for(criu->job, criu->run->bytes) + 2 * criu->job->options.timeout_ns;
    int64_t deadline = monotonic_ns() + allowed_ns;
    int hooks = criu->hooks[0];
    int status;
    while (waitpid(criu->pid, &status, WNOHANG) == 0) {
        if (monotonic_ns() > deadline) {
            g_clear_error(&criu->objection);
            (void)fail(&criu->objection, "CRIU's %s did not end within %s; raise --timeout",
                       criu->run->action, format_duration(allowed_ns).text);
            kill(criu->pid, SIGKILL);
            criu->run->was_killed = true;
            return -1;
        }
        if (!sleep_until_end(criu->pid, hooks, monotonic_ns() + PROGRESS_INTERVAL_MS * NS_PER_MS))
            show_progress(criu);
        else if (answer_hook(criu))
            deadline = monotonic_ns() + allowed_ns;
        else
            hooks = -1;
    }
    return status;
}

static void copy_log(const char *log, const char *path)
{
    g_file_set_contents_full(path, log, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

static bool conclude(struct criu *criu, int status, const char *work, GError **error)
{
    g_autofree char *path = g_build_filename(work, LOG_NAME, NULL);
    g_autofree char *log = NULL;
    g_file_get_contents(path, &log, NULL, NULL);
    /* CRIU's configuration files can make it succeed without doing what it was started for. */
    bool done = status == 0 && criu->has_passed_last_hook;
    if (done && log && criu->run->log_to)
        copy_log(log, criu->run->log_to);
    if (!done && !criu->objection)
        job_may_go_on(criu->job, &criu->objection);
    g_autofree char *cause = done || criu->objection ? NULL : criu_explain(log, status);
    criu->run->was_overtaken |= g_strcmp0(cause, CRIU_OVERTAKEN) == 0;
    bool is_worth_keeping = !done && log && (!criu->objection || criu->run->was_killed) &&
                            !(criu->run->was_overtaken && criu->run->may_be_repeated);
    if (!is_worth_keeping)
        scratch_remove(work);
    if (done)
        return true;

    g_autofree char *where = is_worth_keeping ? g_strdup_printf(" (log: %s)", path) : g_strdup("");
    if (criu->objection)
        g_set_error(error, CKSCOPE_ERROR, criu->objection->code, "%s%s", criu->objection->message,
                    where);
    else
        (void)fail(error, "CRIU's %s failed: %s%s%s", criu->run->action, cause, where,
                   criu_is_old() ? "; " OLD_CRIU ", so " OLD_CRIU_REMEDY : "");
    return false;
}

bool criu_run(struct job *job, struct criu_run *run, GError **error)
{
    struct criu criu = {.job = job, .run = run, .hooks = {-1, -1}, .verdicts = {-1, -1}};
    g_autofree char *work = scratch_create(SIZE_MAX, error);
    if (!work)
        return false;
    bool started = start(&criu, work, error);
    bool done = started && conclude(&criu, supervise(&criu), work, error);
    if (!started)
        scratch_remove(work);
    close(criu.hooks[0]);
    close(criu.verdicts[1]);
    g_clear_error(&criu.objection);
    return done;
}
