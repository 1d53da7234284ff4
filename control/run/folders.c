#include "control/run/folders.h"

#include <stdlib.h>
#include <string.h>

#include "common/for_each.h"

#define COMPILERS_FOLDERS                                                                          \
    "/(\\.?triton/cache|torch_compile_cache|torchinductor[^/]*|torch_extensions|torch/"            \
    "kernels|\\.?deep_gemm/cache|\\.cache/flashinfer|vllm/modelinfos)/"

/* New code matters only if it is a new package, or a changed file imports it. */
static const char *const code_endings[] = {"", ".py", ".pyc", ".so", NULL};
static const char *const package_endings[] = {".dist-info", ".egg-info", ".pth", NULL};

/* Not .json, in which results are written too. */
static const char *const settings_endings[] = {".yaml", ".yml", ".toml",  ".ini", ".cfg",
                                               ".conf", ".env", ".jinja", NULL};

struct survey {
    GHashTable *files;  /* that are inputs */
    GHashTable *likely; /* folders that are watched even if they have no watched name yet */
    int64_t began_ns;
};

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* From the last dot of its last part on; "" if there is none. */
static const char *ending_of(const char *path)
{
    return strrchr(basename(path), '.') ?: "";
}

static bool is_looked_for(const char *name)
{
    return g_strv_contains(package_endings, ending_of(name)) ||
           g_strv_contains(settings_endings, ending_of(name));
}

static GPtrArray *list_names(const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(names, g_strdup(name));
    return names;
}

bool is_compilers_path(const char *path)
{
    static GRegex *folders;
    folders = folders ?: g_regex_new(COMPILERS_FOLDERS, G_REGEX_RAW, 0, NULL);
    return g_regex_match(folders, path, 0, NULL);
}

static bool was_read(const struct survey *survey, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *real = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    return g_hash_table_contains(survey->files, real ?: path);
}

static bool is_needed(const struct survey *survey, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return (g_strv_contains(package_endings, ending_of(name)) || was_read(survey, folder, name)) &&
           lstat(path, &status) == 0 && !is_since(status.st_ctim, survey->began_ns);
}

static void add_folder(GArray *inputs, const struct survey *survey, const char *folder,
                       bool is_listed)
{
    g_autoptr(GPtrArray) names = list_names(folder);
    g_autoptr(GHashTable) endings_read = new_set();
    FOR_EACH (char, name, names)
        if (is_listed && !g_strv_contains(code_endings, ending_of(name)) &&
            was_read(survey, folder, name))
            g_hash_table_add(endings_read, g_strdup(ending_of(name)));
    g_autoptr(GString) known = g_string_new("/");
    g_autoptr(GString) needed = g_string_new("/");
    FOR_EACH (char, name, names) {
        if (!is_looked_for(name) && !g_hash_table_contains(endings_read, ending_of(name)))
            continue;
        g_string_append_printf(known, "%s/", name);
        if (is_needed(survey, folder, name))
            g_string_append_printf(needed, "%s/", name);
    }
    if (g_hash_table_contains(survey->likely, folder) || known->len > 1)
        inputs_add(inputs, INPUT_FOLDER, folder, g_string_append(known, needed->str)->str);
}

/* That cache has each file in blobs/, and its name as a link in snapshots/REVISION/. */
static void add_revisions(GPtrArray *listed, const char *blobs)
{
    g_autofree char *revisions = g_canonicalize_filename("../snapshots", blobs);
    g_autoptr(GPtrArray) names = list_names(revisions);
    FOR_EACH (char, name, names) {
        g_autofree char *path = g_build_filename(revisions, name, NULL);
        if (!g_ptr_array_find_with_equal_func(listed, path, g_str_equal, NULL))
            g_ptr_array_add(listed, g_steal_pointer(&path));
    }
}

/* pip may yet make these. `pip install --user` names its folder after Python's own. */
static void add_package_folders(GHashTable *likely, const GPtrArray *listed, char **words)
{
    FOR_EACH (char, folder, listed) {
        if (g_str_has_suffix(folder, "-packages"))
            g_hash_table_add(likely, g_strdup(folder));
        if (g_str_has_prefix(basename(folder), "python3."))
            g_hash_table_add(likely, g_build_filename(g_get_home_dir(), ".local/lib",
                                                      basename(folder), "site-packages", NULL));
    }
    for (; *words; words++) {
        if (!g_str_has_prefix(*words, "PYTHONPATH="))
            continue;
        g_auto(GStrv) paths = g_strsplit(strchr(*words, '=') + 1, ":", -1);
        for (char **path = paths; *path; path++)
            g_hash_table_add(likely, g_canonicalize_filename(*path, NULL));
    }
}

void folders_find(GArray *inputs, GPtrArray *listed, char **words, int64_t began_ns)
{
    g_autoptr(GHashTable) files = new_set();
    g_autoptr(GHashTable) likely = new_set();
    const struct survey survey = {files, likely, began_ns};
    g_autofree char *working = realpath(".", NULL);
    g_hash_table_add(likely, g_strdup(working ?: "/"));
    for (guint i = 0; i < inputs->len; i++) {
        const char *path = g_array_index(inputs, struct input, i).path;
        g_autofree char *folder = g_path_get_dirname(path);
        if (is_compilers_path(path))
            continue;
        g_hash_table_add(files, g_strdup(path));
        if (g_str_has_suffix(folder, "/blobs"))
            add_revisions(listed, folder);
        else if (!g_strv_contains(code_endings, ending_of(path)))
            g_hash_table_add(likely, g_steal_pointer(&folder));
    }
    add_package_folders(likely, listed, words);
    FOR_EACH (char, folder, listed) {
        if (g_strcmp0(folder, working) == 0) /* Python lists it, and results are written there */
            continue;
        add_folder(inputs, &survey, folder, true);
        g_hash_table_remove(likely, folder);
    }
    GHashTableIter unlisted;
    g_hash_table_iter_init(&unlisted, likely);
    for (void *folder; g_hash_table_iter_next(&unlisted, &folder, NULL);)
        add_folder(inputs, &survey, folder, false);
}

static bool has_name(const char *detail, const char *before, const char *name)
{
    g_autofree char *piece = g_strconcat(before, name, "/", NULL);
    return strstr(detail, piece);
}

/* A node need not have the weights, so all names of a kind may go, unless they are looked for. */
void folder_check(const struct input *folder, GPtrArray *obstacles)
{
    g_autoptr(GPtrArray) names = list_names(folder->path);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) endings = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char, name, names) {
        const char *ending = ending_of(name);
        bool is_watched = is_looked_for(name) || (*ending && has_name(folder->detail, "", ending));
        if (is_watched && !has_name(folder->detail, "/", name))
            obstacles_add(obstacles, "changed", "%s/%s is new since the snapshot", folder->path,
                          name);
        g_hash_table_add(present, name);
        g_hash_table_add(endings, (char *)ending);
    }
    g_auto(GStrv) needed = g_strsplit(strstr(folder->detail, "//") ?: "", "/", -1);
    for (char **name = needed; *name; name++)
        if (**name && !g_hash_table_contains(present, *name) &&
            (is_looked_for(*name) ? names->len > 0
                                  : g_hash_table_contains(endings, ending_of(*name))))
            obstacles_add(obstacles, "changed", "%s/%s is gone since the snapshot", folder->path,
                          *name);
}
