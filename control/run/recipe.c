#include "control/run/recipe.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/host.h"
#include "control/criu/criu.h"
#include "control/files/content.h"
#include "control/run/isolation.h"
#include "control/server/cpu.h"
#include "control/server/json_values.h"

#define THE_COMMAND "the command"
#define DIFFERENCES_NAMED 3

/* The variables that name a replica, or the shell that it was started from. */
#define PER_REPLICA                                                                                \
    "^(HOSTNAME|KUBERNETES_(SERVICE_|PORT)\\w*|POD_(NAME|IPS?|UID)|NODE_NAME|container_uuid|"      \
    "NVIDIA_VISIBLE_DEVICES|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WATCHDOG_PID|"           \
    "TRIGGER_(UNIT|PATH|TIMER_\\w+)|MEMORY_PRESSURE_(WATCH|WRITE)|_|SHLVL|OLDPWD|SUDO_COMMAND|"    \
    "SSH_(CLIENT|CONNECTION|TTY|AUTH_SOCK|AGENT_PID)|XDG_SESSION_ID|TMUX(_PANE)?)="

/* Kubernetes sets these for each Service that exists as a pod starts. */
#define SERVICE_LINK                                                                               \
    "^(\\w+)_(SERVICE_HOST=|SERVICE_PORT(_\\w+)?=|PORT=\\w+://|PORT_\\d+_(TC|UD|SCT)P)"

/*
 * The first keeps the spool small. The others turn off two watchers of NCCL's, which have sockets
 * and deadlines that do not survive a restore, and which do none of the server's work.
 */
static const char *const defaults[][2] = {
    {"CKSCOPE_DETAIL", "summary"},
    {"CKSCOPE_IO_URING", "0"},
    {"NCCL_RAS_ENABLE", "0"},
    {"TORCH_NCCL_ENABLE_MONITORING", "0"},
};

/* A user's own variable may look the same, but comes without the Service's NAME_PORT=tcp://... */
static bool is_service_link(const char *setting)
{
    static GRegex *links;
    links = links ?: g_regex_new(SERVICE_LINK, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_getenv("KUBERNETES_SERVICE_HOST") || !g_regex_match(links, setting, 0, &match))
        return false;
    g_autofree char *port = g_match_info_expand_references(match, "\\1_PORT", NULL);
    return g_regex_match_simple("^(tc|ud|sct)p://", g_getenv(port) ?: "", G_REGEX_RAW, 0);
}

static bool is_per_replica(const struct run *run, const char *setting)
{
    static GRegex *names;
    names = names ?: g_regex_new(PER_REPLICA, G_REGEX_RAW, 0, NULL);
    g_autofree char *name = g_strndup(setting, strcspn(setting, "="));
    return g_regex_match(names, setting, 0, NULL) || is_service_link(setting) ||
           g_strv_contains((const char **)run->options.per_replica, name);
}

static char **hook_environment(const struct run *run)
{
    char **environment = g_environ_setenv(g_get_environ(), "CKSCOPE_REPLICA", run->replica, TRUE);
    environment = g_environ_unsetenv(environment, "NOTIFY_SOCKET");
    return run->is_isolated ? g_environ_setenv(environment, "TMPDIR", OWN_TMPDIR, TRUE)
                            : environment;
}

static char **server_environment(const struct run *run)
{
    char **environment = hook_environment(run);
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        environment = g_environ_setenv(environment, defaults[i][0], defaults[i][1], FALSE);
    const char *spool = run->is_isolated ? OWN_SPOOL : run->spool;
    environment = spool ? g_environ_setenv(environment, "CKSCOPE_SPOOL", spool, TRUE)
                        : g_environ_setenv(environment, "CKSCOPE_TRACE", "0", TRUE);
    if (run->is_isolated)
        environment = g_environ_setenv(environment, "CKSCOPE_STORE", OWN_STORE, TRUE);

    const char *others = g_getenv("LD_PRELOAD") ?: "";
    if (strstr(others, PRELOAD_NAME))
        return environment;
    g_autofree char *list = g_strconcat(others, *others ? ":" : "", run->options.preload, NULL);
    return g_environ_setenv(environment, "LD_PRELOAD", list, TRUE);
}

static char *hash_text(const void *bytes, size_t size)
{
    struct store_hash hash = store_hash_of(bytes, size);
    return g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
}

/* `words` may be NULL. */
static void add_fact(json_t *facts, const char *name, char *const *words)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (; words && *words; words++)
        g_string_append_len(all, *words, (gssize)strlen(*words) + 1);
    g_autofree char *hash = hash_text(all->str, all->len);
    g_autofree char *key = g_utf8_make_valid(name, -1);
    json_object_set_new(facts, key, json_string(hash));
}

static void add_text_fact(json_t *facts, const char *name, const char *text)
{
    add_fact(facts, name, (char *[]){(char *)text, NULL});
}

/* Each different content of the files that match. */
static char **read_kinds(const char *pattern)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *text = NULL;
        if (g_file_get_contents(found.gl_pathv[i], &text, NULL, NULL) &&
            !g_ptr_array_find_with_equal_func(kinds, text, g_str_equal, NULL))
            g_ptr_array_add(kinds, g_steal_pointer(&text));
    }
    globfree(&found);
    g_ptr_array_add(kinds, NULL);
    return (char **)g_ptr_array_steal(kinds, NULL);
}

/* From the kernel, since NVML takes long to start. A restore checks the GPUs themselves. */
static void add_host_facts(json_t *facts)
{
    g_auto(GStrv) driver = read_kinds("/sys/module/nvidia/version");
    g_auto(GStrv) gpus = read_kinds("/sys/bus/pci/drivers/nvidia/*/device");
    g_auto(GStrv) cpu = cpu_features();
    glob_t devices = {0};
    glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
    g_autofree char *count = g_strdup_printf("%zu", devices.gl_pathc);
    globfree(&devices);
    add_fact(facts, "the driver", driver);
    add_fact(facts, "the kind of GPU", gpus);
    add_text_fact(facts, "the number of GPUs", count);
    add_fact(facts, "the kind of CPU", cpu);
}

/* Only a file can be read without taking it from the server. */
static void add_input_fact(json_t *facts)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    struct content input = {.fd = STDIN_FILENO};
    g_autoptr(GPtrArray) contents = g_ptr_array_new();
    g_ptr_array_add(contents, &input);
    contents_hash(contents);
    g_autofree char *hash = hash_text(&input.hash, sizeof input.hash);
    add_text_fact(facts, "the standard input", hash);
}

static json_t *list_facts(const struct run *run, char **environment)
{
    json_t *facts = json_object();
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *user = g_strdup_printf("%u:%u", geteuid(), getegid());
    add_fact(facts, THE_COMMAND, run->options.command);
    add_text_fact(facts, "the working folder", folder);
    add_text_fact(facts, "the user", user);
    add_text_fact(facts, "--warm-up", run->options.warm_up);
    add_text_fact(facts, "--before-snapshot", run->options.before_snapshot);
    add_fact(facts, "--carry", run->options.job.carried);
    add_input_fact(facts);
    add_host_facts(facts);
    for (char **setting = environment; *setting; setting++) {
        g_autofree char *name = g_strdup_printf("$%.*s", (int)strcspn(*setting, "="), *setting);
        if (!is_per_replica(run, *setting))
            add_text_fact(facts, name, *setting);
    }
    return facts;
}

struct recipe recipe_of(const struct run *run)
{
    struct recipe recipe = {server_environment(run), hook_environment(run), NULL, NULL};
    recipe.facts = list_facts(run, recipe.environment);
    g_autofree char *text = json_dumps(recipe.facts, JSON_SORT_KEYS | JSON_COMPACT);
    recipe.key = hash_text(text, strlen(text));
    return recipe;
}

static GPtrArray *list_differences(json_t *ours, json_t *theirs)
{
    GPtrArray *names = g_ptr_array_new();
    const char *name;
    json_t *hash;
    json_object_foreach(ours, name, hash) if (!json_equal(hash, json_object_get(theirs, name)))
        g_ptr_array_add(names, (char *)name);
    json_object_foreach(theirs, name, hash) if (!json_object_get(ours, name))
        g_ptr_array_add(names, (char *)name);
    return names;
}

char *recipe_difference(const struct recipe *recipe, const json_t *others)
{
    g_autoptr(GPtrArray) fewest = NULL;
    for (size_t i = 0; i < json_array_size(others); i++) {
        g_autoptr(GPtrArray) names = list_differences(recipe->facts, json_array_get(others, i));
        if (names->len && (!fewest || names->len < fewest->len)) {
            g_clear_pointer(&fewest, g_ptr_array_unref);
            fewest = g_steal_pointer(&names);
        }
    }
    if (!fewest)
        return NULL;
    GString *text = g_string_new("the nearest snapshot differs in ");
    for (guint i = 0; i < MIN(fewest->len, DIFFERENCES_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)fewest->pdata[i]);
    if (fewest->len > DIFFERENCES_NAMED)
        g_string_append_printf(text, " and %u more", fewest->len - DIFFERENCES_NAMED);
    return g_string_free(text, FALSE);
}

char *recipe_host_abilities(void)
{
    struct utsname kernel;
    struct stat criu = {0};
    struct criu_program program = criu_program();
    struct rights *rights = process_rights(getpid());
    uname(&kernel);
    /* Our own CRIU goes with our version, and has a new date in each pod that copies the bundle. */
    if (program.path && !program.is_our_own)
        stat(program.path, &criu);
    g_autofree char *text =
        g_strdup_printf("%s %s %jd %jd %" PRIx64 " %" PRId64, CKSCOPE_VERSION, kernel.release,
                        (intmax_t)criu.st_size, (intmax_t)criu.st_mtime, rights->capabilities,
                        cgroup_memory(0).smallest_limit);
    rights_free(rights);
    return hash_text(text, strlen(text));
}

/* The seed has 32 bits, as NumPy takes no more. */
void replica_write(const struct run *run, bool is_restored)
{
    json_t *variables = json_object();
    for (char **setting = environ; *setting; setting++) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));
        if (is_per_replica(run, *setting))
            json_object_set_new(variables, name, text_to_json(g_getenv(name)));
    }
    uint32_t seed = 0;
    (void)!getrandom(&seed, sizeof seed, 0);
    json_auto_t *replica = json_pack("{sb sI so}", "restored", is_restored, "seed",
                                     (json_int_t)seed, "variables", variables);
    json_dump_file(replica, run->replica, JSON_INDENT(2));
    chmod(run->replica, 0644);
}
