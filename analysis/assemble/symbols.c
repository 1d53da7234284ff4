/* Names the frames of a timeline's stacks from files on this machine, never from the network. */
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/assemble/steps.h"
#include "analysis/source/files.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* From the C++ runtime, whose header is not for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

struct module {
    Dwfl *session;
    Dwfl_Module *file;     /* NULL if none with the build id is at hand */
    GHashTable *functions; /* by offset: libdw scans all symbols for each */
};

struct resolver {
    struct timeline *timeline;
    GHashTable *modules; /* by build id and path */
};

/* libdw's own search would ask debuginfod, and open whatever path a file links to. */
static int find_no_debuginfo(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **user,
                             G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                             G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                             G_GNUC_UNUSED GElf_Word crc, G_GNUC_UNUSED char **found)
{
    return -1;
}

static const Dwfl_Callbacks offline = {.find_debuginfo = find_no_debuginfo};

static bool has_build_id(Dwfl_Module *file, const char *build_id)
{
    const unsigned char *bytes;
    GElf_Addr address;
    int count = dwfl_module_build_id(file, &bytes, &address);
    g_autoptr(GString) hex = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_ascii_strcasecmp(hex->str, build_id) == 0;
}

static bool open_module(struct module *module, const char *path, const char *build_id)
{
    int fd = open_regular(path);
    if (fd < 0)
        return false;

    Dwfl *session = dwfl_begin(&offline);
    Dwfl_Module *file = dwfl_report_elf(session, path, path, fd, 0, true); /* with no bias */
    if (!file)
        close(fd);
    if (!file || dwfl_report_end(session, NULL, NULL) != 0 || !has_build_id(file, build_id)) {
        dwfl_end(session);
        return false;
    }
    module->session = session;
    module->file = file;
    return true;
}

/* A debug file has every symbol, so the places where GDB looks for one come first. */
static struct module *module_new(const char *path, const char *build_id)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    char *candidates[] = {
        g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2),
        g_strdup_printf(DEBUG_FOLDER "%s.debug", path),
        g_strdup_printf("%s/.debug/%s.debug", folder, name),
        g_strdup_printf("%s.debug", path),
        g_strdup(path),
    };

    struct module *module = g_new0(struct module, 1);
    module->functions = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (!module->file)
            open_module(module, candidates[i], build_id);
        g_free(candidates[i]);
    }
    return module;
}

static void module_free(void *item)
{
    struct module *module = item;
    dwfl_end(module->session);
    g_hash_table_unref(module->functions);
    g_free(module);
}

static bool is_build_id(const char *text)
{
    return strlen(text) > 2 && text[strspn(text, "0123456789abcdefABCDEF")] == '\0';
}

/* The demangler also takes names of types, and would make `float` of a C function `f`. */
static const char *readable_name(struct timeline *timeline, const char *symbol)
{
    g_autofree char *unversioned = g_strndup(symbol, strcspn(symbol, "@"));
    char *demangled =
        g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(unversioned, NULL, NULL, NULL) : NULL;
    const char *name = timeline_text(timeline, demangled ? demangled : symbol);
    free(demangled);
    return name;
}

static const char *function_at(struct timeline *timeline, Dwfl_Module *file, uint64_t offset)
{
    /* A return address may lie just past its function. In a stripped library such as libcuda the
     * nearest symbol is usually another function's, so it counts only if it spans the address. */
    GElf_Off within;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(file, offset - 1, &within, &symbol, NULL, NULL, NULL);
    return name && within < symbol.st_size ? readable_name(timeline, name) : NULL;
}

static const char *find_function(struct resolver *resolver, const struct frame *frame)
{
    if (!is_build_id(frame->build_id))
        return NULL;
    g_autofree char *key = g_strconcat(frame->build_id, " ", frame->module, NULL);
    struct module *module = g_hash_table_lookup(resolver->modules, key);
    if (!module) {
        module = module_new(frame->module, frame->build_id);
        g_hash_table_insert(resolver->modules, g_steal_pointer(&key), module);
    }
    if (!module->file)
        return NULL;

    void *offset = GSIZE_TO_POINTER(frame->offset);
    if (!g_hash_table_contains(module->functions, offset))
        g_hash_table_insert(module->functions, offset,
                            (void *)function_at(resolver->timeline, module->file, frame->offset));
    return g_hash_table_lookup(module->functions, offset);
}

static void resolve_stack(G_GNUC_UNUSED void *key, void *value, void *resolver)
{
    GArray *stack = value;
    for (unsigned i = 0; i < stack->len; i++) {
        struct frame *frame = &g_array_index(stack, struct frame, i);
        frame->function = find_function(resolver, frame);
    }
}

void symbols_resolve(struct timeline *timeline)
{
    g_autoptr(GHashTable) modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free);
    struct resolver resolver = {timeline, modules};
    if (timeline->stacks)
        g_hash_table_foreach(timeline->stacks, resolve_stack, &resolver);
}
