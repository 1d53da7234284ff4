#include "analysis/source/ctf/babeltrace.h"

#include <dlfcn.h>

#include "analysis/source/ctf/babeltrace_sink.h"

#define PLUGIN_FILE "babeltrace-plugin-ctf.so"
#define PLUGIN_FOLDER "babeltrace2/plugins"

/* BABELTRACE_PLUGIN_PATH, then beside the library that is loaded, wherever that was moved to. */
static GStrv plugin_folders(void)
{
    Dl_info library = {.dli_fname = ""};
    dladdr((void *)bt_graph_create, &library);
    g_autofree char *beside = g_path_get_dirname(library.dli_fname);
    const char *chosen = g_getenv("BABELTRACE_PLUGIN_PATH");
    g_autofree char *list =
        g_strdup_printf("%s:%s/" PLUGIN_FOLDER ":" BABELTRACE_LIBDIR "/" PLUGIN_FOLDER,
                        chosen ? chosen : "", beside);
    return g_strsplit(list, ":", -1);
}

/*
 * Loads the plugin by its path: a search by name loads every plugin on the machine, Python's too.
 */
static const bt_plugin_set *load_ctf_plugin(void)
{
    g_auto(GStrv) folders = plugin_folders();
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, PLUGIN_FILE, NULL);
        const bt_plugin_set *plugins;
        if (**folder && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            bt_plugin_find_all_from_file(path, BT_TRUE, &plugins) == 0)
            return plugins;
        bt_current_thread_clear_error();
    }
    return NULL;
}

static const bt_component_source *add_source(bt_graph *graph, const bt_plugin *plugin,
                                             const GPtrArray *folders)
{
    const bt_component_class_source *class =
        bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
    bt_value *parameters = bt_value_map_create();
    bt_value *inputs;
    bool ready = class && parameters &&
                 bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs) == 0;
    for (unsigned i = 0; ready && i < folders->len; i++)
        ready = bt_value_array_append_string_element(inputs, folders->pdata[i]) == 0;

    const bt_component_source *source = NULL;
    if (ready)
        bt_graph_add_source_component(graph, class, "source", parameters, BT_LOGGING_LEVEL_NONE,
                                      &source);
    bt_value_put_ref(parameters);
    return source;
}

bool babeltrace_read(const GPtrArray *folders, const char *name,
                     const struct babeltrace_listener *listener, GError **error)
{
    const bt_plugin_set *plugins = load_ctf_plugin();
    if (!plugins)
        return fail(error, "cannot load " PLUGIN_FILE ": install libbabeltrace2, or name its "
                           "plugin folder in BABELTRACE_PLUGIN_PATH");

    bt_graph *graph = bt_graph_create(0);
    const bt_plugin *plugin = bt_plugin_set_borrow_plugin_by_index_const(plugins, 0);
    const bt_component_source *source = graph ? add_source(graph, plugin, folders) : NULL;
    bool done = (source && babeltrace_add_sink(graph, source, listener) &&
                 bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK) ||
                fail(error,
                     "cannot read %s: its metadata is damaged, does not fit its streams, or is too "
                     "new for Babeltrace %u.%u",
                     name, bt_version_get_major(), bt_version_get_minor());
    bt_current_thread_clear_error();
    bt_graph_put_ref(graph);
    bt_plugin_set_put_ref(plugins);
    return done;
}
