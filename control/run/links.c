#include "control/run/links.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "common/for_each.h"
#include "common/units.h"

#define LARGEST_SETTINGS (256 * KIB)
#define PACKAGES "/(site|dist)-packages/|/lib/python[0-9.]+/|^/usr/(share|include|lib)/"

struct search {
    GArray *inputs;
    GHashTable *read;    /* the files, and the folders above them */
    GHashTable *at_hand; /* the working folder, and those above it */
    GHashTable *looked;  /* the paths that have been looked at */
    int64_t began_ns;
    char *moved;
};

static bool is_new(struct search *search, const char *path, const char *purpose)
{
    return g_hash_table_add(search->looked, g_strconcat(purpose, path, NULL));
}

/* A new link that leads beside what was read, as from one version of a model to the next. */
static bool has_moved(const struct search *search, const char *link, const char *real)
{
    struct stat status;
    g_autofree char *parent = g_path_get_dirname(real);
    return lstat(link, &status) == 0 && is_since(status.st_mtim, search->began_ns) &&
           !g_hash_table_contains(search->read, real) &&
           g_hash_table_contains(search->read, parent);
}

/* A link to the working folder or above it counts only if it is named: the server needs none. */
static void consider_link(struct search *search, const char *path, bool is_named)
{
    g_autofree char *real = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    if (real && g_hash_table_contains(search->read, real) &&
        (is_named || !g_hash_table_contains(search->at_hand, real)) && is_new(search, path, "link"))
        inputs_add(search->inputs, INPUT_LINK, path, real);
    if (real && is_named && !search->moved && has_moved(search, path, real))
        search->moved = g_strdup(path);
}

static void scan_folder(struct search *search, const char *folder)
{
    DIR *entries = is_new(search, folder, "folder") ? opendir(folder) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        consider_link(search, path, false);
    }
    if (entries)
        closedir(entries);
}

/* The links keep the names that they have along this path, so that a move of either shows. */
static void follow_path(struct search *search, const char *path)
{
    if (g_str_equal(path, "/") || g_str_has_prefix(path, "/proc/") ||
        (g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/")) ||
        !is_new(search, path, "path"))
        return;
    g_autofree char *parent = g_path_get_dirname(path);
    follow_path(search, parent);
    consider_link(search, path, true);
    scan_folder(search, path);
}

static void follow_word(struct search *search, const char *word, const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(word, folder);
    follow_path(search, path);
}

/* In a file, only a word with a slash is taken for a path. */
static void follow_text(struct search *search, const char *text, const char *folder)
{
    g_auto(GStrv) words = g_strsplit_set(text, NEVER_IN_A_PATH, -1);
    for (char **word = words; *word; word++) {
        if (!**word || (folder && !strchr(*word, '/')))
            continue;
        follow_word(search, *word, NULL);
        if (folder)
            follow_word(search, *word, folder);
    }
}

static void follow_file(struct search *search, const char *path)
{
    struct stat status;
    g_autofree char *text = NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    if (stat(path, &status) == 0 && status.st_size <= (off_t)LARGEST_SETTINGS &&
        g_file_get_contents(path, &text, NULL, NULL))
        follow_text(search, text, folder);
}

static void add_with_parents(GHashTable *paths, const char *path)
{
    if (g_str_equal(path, "/") || g_hash_table_contains(paths, path))
        return;
    g_hash_table_add(paths, g_strdup(path));
    g_autofree char *parent = g_path_get_dirname(path);
    add_with_parents(paths, parent);
}

char *links_find(GArray *inputs, const GPtrArray *listed_folders, char **words, int64_t began_ns)
{
    g_autoptr(GHashTable) read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) looked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) packages = g_regex_new(PACKAGES, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GHashTable) at_hand = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *working = realpath(".", NULL);
    add_with_parents(at_hand, working ?: "/");
    struct search search = {inputs, read, at_hand, looked, began_ns, NULL};
    for (guint i = 0; i < inputs->len; i++) {
        const struct input *input = &g_array_index(inputs, struct input, i);
        if (input->facts.kind == INPUT_FILE) {
            g_ptr_array_add(files, input->path);
            add_with_parents(read, input->path);
        }
    }
    scan_folder(&search, "/");
    follow_word(&search, ".", NULL);
    FOR_EACH (char, folder, listed_folders)
        scan_folder(&search, folder);
    for (; *words; words++) {
        follow_word(&search, *words, NULL);
        follow_text(&search, *words, NULL);
    }
    FOR_EACH (char, path, files) {
        g_autofree char *folder = g_path_get_dirname(path);
        follow_path(&search, folder);
        if (!g_regex_match(packages, path, 0, NULL))
            follow_file(&search, path);
    }
    return search.moved;
}
