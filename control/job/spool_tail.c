#include "control/job/spool_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "control/files/copy.h"
#include "tracepoints/schema.h"
#include "tracepoints/spool_access.h"
#include "tracepoints/spool_format.h"

struct spool_tail {
    char *spool;
    int folder;
    char *path;    /* of `folder`, through /proc */
    char *pattern; /* of the files of all processes with this pid */
    uint64_t pid_ns;
    GHashTable *sizes; /* at the start, by inode: a file that is cut gets another name */
};

static bool next_file(const struct spool_tail *tail, GDir *entries, const char **name,
                      struct stat *status)
{
    while (entries && (*name = g_dir_read_name(entries)))
        if (g_pattern_match_simple(tail->pattern, *name) &&
            fstatat(tail->folder, *name, status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status->st_mode))
            return true;
    return false;
}

static void open_folder(struct spool_tail *tail)
{
    tail->folder = open(tail->spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_free(tail->path);
    tail->path = g_strdup_printf("/proc/self/fd/%d", tail->folder);
}

struct spool_tail *spool_tail_start(const char *spool, pid_t pid, uint64_t pid_ns)
{
    struct spool_tail *tail = g_new0(struct spool_tail, 1);
    tail->spool = g_strdup(spool);
    open_folder(tail);
    tail->pattern = g_strdup_printf("%d-*" SPOOL_SUFFIX, pid);
    tail->pid_ns = pid_ns;
    tail->sizes = g_hash_table_new(NULL, NULL);

    g_autoptr(GDir) entries = g_dir_open(tail->path, 0, NULL);
    struct stat status;
    for (const char *name; next_file(tail, entries, &name, &status);)
        g_hash_table_insert(tail->sizes, GSIZE_TO_POINTER(status.st_ino),
                            GSIZE_TO_POINTER(status.st_size));
    return tail;
}

/* Takes the texts from `body`, which must end with zeros that no record can fill. */
static struct event_process decode_process(const char *body)
{
    struct event event = {0};
    for (const struct schema_field *field = schema_event(EVENT_PROCESS)->fields; field->name;
         field++) {
        bool is_text = field->type == FIELD_TEXT;
        size_t size = is_text ? sizeof body : schema_field_size(field->type);
        memcpy((char *)&event + field->offset, is_text ? (const void *)&body : body, size);
        body += is_text ? strlen(body) + 1 : size;
    }
    return event.process;
}

/*
 * Replicas have the same pids, in other namespaces or on other hosts. A file's start names its own.
 */
static bool is_of_a_replica(const struct spool_tail *tail, int file)
{
    struct {
        struct spool_record_head head;
        char body[SPOOL_RECORD_MAX + sizeof(struct event)];
    } first = {0};
    ssize_t size = pread(file, &first, SPOOL_RECORD_MAX, sizeof(struct spool_header));
    if (size <= 0 || size < first.head.size || first.head.id != EVENT_PROCESS)
        return false;
    struct event_process writer = decode_process(first.body);
    char boot_id[BOOT_ID_SIZE];
    host_boot_id(boot_id);
    return (writer.pid_ns && tail->pid_ns && writer.pid_ns != tail->pid_ns) ||
           (*writer.boot_id && *boot_id && !g_str_equal(writer.boot_id, boot_id));
}

static bool copy_from(const struct spool_tail *tail, const char *name, off_t start, off_t end,
                      const char *folder, GError **error)
{
    const char *ending = strchr(name, '.');
    g_autofree char *path = g_strdup_printf("%s/%.*s-%" PRId64 "%s", folder, (int)(ending - name),
                                            name, (int64_t)start, ending);
    int from = openat(tail->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (from < 0)
        return fail(error, "cannot read %s in the spool: %s", name, g_strerror(errno));
    if (is_of_a_replica(tail, from)) {
        close(from);
        return true;
    }
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (to >= 0)
        spool_access_grant(to, path, false);
    off_t header = sizeof(struct spool_header);
    bool copied = (to >= 0 && copy_range(from, 0, header, to) &&
                   copy_range(from, MAX(start, header), end, to)) ||
                  cannot_write(path, error);
    if (to >= 0)
        close(to);
    close(from);
    return copied;
}

static bool is_within(const struct spool_tail *tail, const char *folder)
{
    g_autofree char *spool = g_file_read_link(tail->path, NULL);
    g_autofree char *outer = realpath(folder, NULL);
    return spool && outer && g_str_has_prefix(spool, outer) && strchr("/", spool[strlen(outer)]);
}

bool spool_tail_copy(struct spool_tail *tail, const char *folder, GError **error)
{
    if (tail->folder < 0)
        open_folder(tail);
    g_autoptr(GDir) entries = is_within(tail, folder) ? NULL : g_dir_open(tail->path, 0, NULL);
    struct stat status;
    for (const char *name; next_file(tail, entries, &name, &status);) {
        off_t start =
            GPOINTER_TO_SIZE(g_hash_table_lookup(tail->sizes, GSIZE_TO_POINTER(status.st_ino)));
        if (status.st_size > start && !copy_from(tail, name, start, status.st_size, folder, error))
            return false;
    }
    return true;
}

void spool_tail_free(struct spool_tail *tail)
{
    if (tail->folder >= 0)
        close(tail->folder);
    g_free(tail->spool);
    g_free(tail->path);
    g_free(tail->pattern);
    g_hash_table_unref(tail->sizes);
    g_free(tail);
}
