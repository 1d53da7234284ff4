/*
 * The list's file has, for each input, its struct input_facts and its two strings with their NULs,
 * and then the hash of all that.
 */
#include "control/run/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/for_each.h"
#include "control/files/parallel.h"
#include "control/run/folders.h"

#define FILES_PER_TASK 256
#define SMALLEST_REMEMBERED MIB /* the many small files would push out the weights */
#define FILES_OPEN_AT_ONCE 512

static void clear_input(void *data)
{
    struct input *input = data;
    g_free(input->path);
    g_free(input->detail);
}

GArray *inputs_new(void)
{
    GArray *inputs = g_array_new(FALSE, FALSE, sizeof(struct input));
    g_array_set_clear_func(inputs, clear_input);
    return inputs;
}

/* Zeros if it is no link. */
static struct store_hash hash_link(const char *path)
{
    g_autofree char *text = g_file_read_link(path, NULL);
    return text ? store_hash_of(text, strlen(text)) : (struct store_hash){0};
}

void inputs_add(GArray *inputs, enum input_kind kind, const char *path, const char *detail)
{
    struct input input = {g_strdup(path), g_strdup(detail), {.kind = kind}};
    if (kind == INPUT_LINK)
        input.facts.hash = hash_link(path);
    g_array_append_val(inputs, input);
}

#define INPUT_AT(inputs, i) (&g_array_index(inputs, struct input, i))

bool is_since(struct timespec time, int64_t ns)
{
    return time.tv_sec * NS_PER_S + time.tv_nsec >= ns;
}

/* Sets the size, hash and stamp of each struct input * to what is there now, or to zeros. */
static void identify(const GPtrArray *files)
{
    for (guint first = 0; first < files->len; first += FILES_OPEN_AT_ONCE) {
        guint count = MIN(FILES_OPEN_AT_ONCE, files->len - first);
        struct input **batch = (struct input **)files->pdata + first;
        struct content *contents = g_new0(struct content, count);
        g_autoptr(GPtrArray) small = g_ptr_array_new();
        g_autoptr(GPtrArray) large = g_ptr_array_new();
        for (guint i = 0; i < count; i++) {
            struct statx status = {0};
            contents[i].fd = open(batch[i]->path, O_PATH | O_CLOEXEC);
            if (file_status(contents[i].fd, &status) && S_ISREG(status.stx_mode))
                g_ptr_array_add(status.stx_size < SMALLEST_REMEMBERED ? small : large,
                                &contents[i]);
            batch[i]->facts.size = status.stx_size;
        }
        FOR_EACH (struct content, content, small)
            content->stamp = file_stamp(content->fd);
        contents_hash(small);
        contents_identify(large, true);
        for (guint i = 0; i < count; i++) {
            batch[i]->facts.hash = contents[i].error ? (struct store_hash){0} : contents[i].hash;
            batch[i]->facts.stamp = contents[i].stamp;
            close(contents[i].fd);
        }
        g_free(contents);
    }
}

bool inputs_save(GArray *inputs, const char *path, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < inputs->len; i++)
        if (INPUT_AT(inputs, i)->facts.kind == INPUT_FILE)
            g_ptr_array_add(files, INPUT_AT(inputs, i));
    identify(files);

    g_autoptr(GString) bytes = g_string_new(NULL);
    for (guint i = 0; i < inputs->len; i++) {
        const struct input *input = INPUT_AT(inputs, i);
        g_string_append_len(bytes, (const char *)&input->facts, sizeof input->facts);
        g_string_append_c(g_string_append(bytes, input->path), '\0');
        g_string_append_c(g_string_append(bytes, input->detail ?: ""), '\0');
    }
    struct store_hash seal = store_hash_of(bytes->str, bytes->len);
    g_string_append_len(bytes, (const char *)&seal, sizeof seal);
    return g_file_set_contents_full(path, bytes->str, (gssize)bytes->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

static GArray *load(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size;
    struct store_hash seal;
    if (!g_file_get_contents(path, &bytes, &size, NULL) || size < sizeof seal)
        return NULL;
    size -= sizeof seal;
    memcpy(&seal, bytes + size, sizeof seal);
    if (!store_hash_equal(seal, store_hash_of(bytes, size)))
        return NULL;

    GArray *inputs = inputs_new();
    for (const char *at = bytes; at + sizeof(struct input_facts) < bytes + size;) {
        struct input input;
        memcpy(&input.facts, at, sizeof input.facts);
        input.path = g_strdup(at += sizeof input.facts);
        input.detail = g_strdup(at += strlen(at) + 1);
        at += strlen(at) + 1;
        g_array_append_val(inputs, input);
    }
    return inputs;
}

/* A file that is reached through a moved link has that link as its detail, and must be there. */
static void follow_link(GArray *inputs, guint known, struct input link)
{
    g_autofree char *now = realpath(link.path, NULL);
    struct store_hash text = hash_link(link.path);
    bool has_moved = now ? !g_str_equal(now, link.detail)
                         : hash_is_set(text) && !store_hash_equal(text, link.facts.hash);
    size_t length = strlen(link.detail);
    for (guint i = 0; has_moved && i < known; i++) {
        struct input below = *INPUT_AT(inputs, i);
        if (below.facts.kind == INPUT_LINK || !g_str_has_prefix(below.path, link.detail) ||
            !strchr("/", below.path[length]))
            continue;
        below.path = g_strconcat(link.path, below.path + length, NULL);
        below.detail = g_strdup(below.facts.kind == INPUT_FILE ? link.path : below.detail);
        g_array_append_val(inputs, below);
    }
}

enum verdict {
    SAME,
    CHANGED,
    UNKNOWN
};

static enum verdict glance_at(const struct input *file)
{
    int fd = open(file->path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return (errno == ENOENT || errno == ENOTDIR) && !*file->detail ? SAME : CHANGED;
    struct statx status;
    struct store_hash stamp = file_stamp(fd);
    bool is_stamped = hash_is_set(stamp) && store_hash_equal(stamp, file->facts.stamp);
    bool may_be_same =
        is_stamped || (file_status(fd, &status) && status.stx_size == file->facts.size);
    close(fd);
    return is_stamped ? SAME : may_be_same ? UNKNOWN : CHANGED;
}

struct glances {
    const GArray *inputs;
    enum verdict *verdicts;
};

static void glance_at_some(size_t number, void *buffer G_GNUC_UNUSED, void *data)
{
    const struct glances *glances = data;
    size_t end = MIN((number + 1) * FILES_PER_TASK, glances->inputs->len);
    for (size_t i = number * FILES_PER_TASK; i < end; i++)
        if (INPUT_AT(glances->inputs, i)->facts.kind == INPUT_FILE)
            glances->verdicts[i] = glance_at(INPUT_AT(glances->inputs, i));
}

static void refuse(const struct input *file, GPtrArray *obstacles)
{
    if (*file->detail)
        obstacles_add(obstacles, "changed", "the link %s leads to other files since the snapshot",
                      file->detail);
    else
        obstacles_add(obstacles, "changed", "%s has changed since the snapshot", file->path);
}

/* One change is enough, so nothing is read once one is known. */
static void check_files(GArray *inputs, GPtrArray *obstacles)
{
    g_autofree enum verdict *verdicts = g_new0(enum verdict, inputs->len);
    parallel_run(round_up(inputs->len, FILES_PER_TASK) / FILES_PER_TASK, glance_at_some,
                 &(struct glances){inputs, verdicts});
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    g_autoptr(GArray) then = g_array_new(FALSE, FALSE, sizeof(struct store_hash));
    for (guint i = 0; i < inputs->len; i++) {
        if (verdicts[i] == CHANGED) {
            refuse(INPUT_AT(inputs, i), obstacles);
            return;
        }
        if (verdicts[i] == UNKNOWN) {
            g_ptr_array_add(unknown, INPUT_AT(inputs, i));
            g_array_append_val(then, INPUT_AT(inputs, i)->facts.hash);
        }
    }
    identify(unknown);
    for (guint i = 0; i < unknown->len; i++) {
        const struct input *file = unknown->pdata[i];
        if (!store_hash_equal(file->facts.hash, g_array_index(then, struct store_hash, i))) {
            refuse(file, obstacles);
            return;
        }
    }
}

void inputs_check(const char *path, GPtrArray *obstacles)
{
    g_autoptr(GArray) inputs = load(path);
    if (!inputs) {
        obstacles_add(obstacles, "damage", "%s is damaged or missing", path);
        return;
    }
    for (guint i = 0, known = inputs->len; i < known; i++)
        if (INPUT_AT(inputs, i)->facts.kind == INPUT_LINK)
            follow_link(inputs, known, *INPUT_AT(inputs, i));
    for (guint i = 0; i < inputs->len; i++)
        if (INPUT_AT(inputs, i)->facts.kind == INPUT_FOLDER)
            folder_check(INPUT_AT(inputs, i), obstacles);
    check_files(inputs, obstacles);
}
