/* The places and their order are those of containers-auth.json(5) and containers-certs.d(5). */
#include "control/registry/credentials.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/units.h"

#define HELPER_PATIENCE 6 /* times the timeout, since it may ask the user */
#define HUB "docker.io"
#define HUB_LOGIN "https://index.docker.io/v1/"
#define NOT_FOUND_BY_HELPER "credentials not found"

static const char *canonical_host(const char *host)
{
    bool is_hub =
        g_strv_contains((const char *[]){"index.docker.io", "registry-1.docker.io", NULL}, host);
    return is_hub ? HUB : host;
}

const char *registry_endpoint(const struct registry *registry)
{
    return g_str_equal(canonical_host(registry->host), HUB) ? "registry-1.docker.io"
                                                            : registry->host;
}

/* Older logins are kept under a URL, of which only the host counts. */
static char *canonical_key(const char *key)
{
    const char *scheme_end = strstr(key, "://"), *name = scheme_end ? scheme_end + 3 : key;
    size_t host_length = strcspn(name, "/");
    g_autofree char *host = g_ascii_strdown(name, (gssize)host_length);
    return g_strconcat(canonical_host(host), scheme_end ? "" : name + host_length, NULL);
}

/* The entry for the longest part of the repository's name. */
static json_t *find_entry(json_t *entries, const struct registry *registry)
{
    g_autofree char *wanted =
        g_strconcat(canonical_host(registry->host), "/", registry->repository, "/", NULL);
    json_t *best = NULL;
    size_t longest = 0;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at)) {
        g_autofree char *key = canonical_key(json_object_iter_key(at));
        size_t length = strlen(key) - g_str_has_suffix(key, "/");
        if (length > longest && strncmp(wanted, key, length) == 0 && wanted[length] == '/') {
            best = json_object_iter_value(at);
            longest = length;
        }
    }
    return best;
}

static char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? g_strdup(text) : NULL;
}

static void take_login(struct credentials *found, const char *user, const char *password)
{
    if (!user || !password)
        return;
    found->user = g_strdup(user);
    found->password = g_strdup(password);
}

static void read_entry(const json_t *entry, struct credentials *found)
{
    g_autofree char *encoded = text_in(entry, "auth");
    g_autofree char *user = text_in(entry, "username");
    g_autofree char *password = text_in(entry, "password");
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded ?: "", &size);
    g_autofree char *both = g_strndup((char *)decoded ?: "", size);
    g_auto(GStrv) parts = g_strsplit(both, ":", 2);
    if (*parts)
        take_login(found, parts[0], parts[1]);
    else
        take_login(found, user, password);
    found->identity_token = text_in(entry, "identitytoken");
}

struct helper_setup {
    int question;
    unsigned seconds;
};

/* The alarm and the signal at our death both outlast the exec. */
static void become_helper(void *data)
{
    const struct helper_setup *setup = data;
    dup2(setup->question, STDIN_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(setup->seconds);
}

static bool ask_helper(const char *program, const struct registry *registry, int64_t timeout_ns,
                       struct credentials *found, GError **error)
{
    const char *host = canonical_host(registry->host);
    int question = memfd_create("host", MFD_CLOEXEC), status;
    dprintf(question, "%s", g_str_equal(host, HUB) ? HUB_LOGIN : host);
    lseek(question, 0, SEEK_SET);
    g_autofree char *output = NULL;
    g_autofree char *complaint = NULL;
    g_autoptr(GError) cause = NULL;
    struct helper_setup setup = {question, HELPER_PATIENCE * timeout_ns / NS_PER_S + 1};
    bool has_run =
        g_spawn_sync(NULL, (char *[]){(char *)program, "get", NULL}, NULL, G_SPAWN_SEARCH_PATH,
                     become_helper, &setup, &output, &complaint, &status, &cause);
    close(question);
    if (!has_run)
        return fail(error, "cannot run the credential helper %s: %s", program, cause->message);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return fail(error, "the credential helper %s did not answer within %u s", program,
                    setup.seconds);
    if (status != 0)
        return strstr(output, NOT_FOUND_BY_HELPER) ||
               fail(error, "the credential helper %s failed: %.200s", program,
                    g_strstrip(*output ? output : complaint));

    json_auto_t *answer = json_loads(output, 0, NULL);
    g_autofree char *user = text_in(answer, "Username");
    g_autofree char *secret = text_in(answer, "Secret");
    if (g_strcmp0(user, "<token>") == 0)
        found->identity_token = g_steal_pointer(&secret);
    else
        take_login(found, user, secret);
    return answer || fail(error, "the credential helper %s gave no JSON", program);
}

static bool has_any(const struct credentials *found)
{
    return found->user || found->identity_token;
}

/* The parser's own message is left out, since it quotes the file. */
static bool search_file(const char *path, const struct registry *registry, int64_t timeout_ns,
                        struct credentials *found, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !*g_strchomp(text))
        return true;
    json_error_t syntax;
    json_auto_t *settings = json_loads(text, 0, &syntax);
    if (!settings)
        return fail(error, "the logins in %s are damaged at line %d", path, syntax.line);
    const char *helper =
        json_string_value(find_entry(json_object_get(settings, "credHelpers"), registry)
                              ?: json_object_get(settings, "credsStore"));
    g_autofree char *program =
        helper && *helper ? g_strconcat("docker-credential-", helper, NULL) : NULL;
    if (program && !ask_helper(program, registry, timeout_ns, found, error))
        return false;
    if (!has_any(found)) {
        g_clear_pointer(&program, g_free);
        read_entry(find_entry(json_object_get(settings, "auths"), registry), found);
    }
    found->source = has_any(found) ? g_strdup(program ?: path) : NULL;
    return true;
}

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

bool credentials_find(const struct registry *registry, int64_t timeout_ns,
                      struct credentials *found, GError **error)
{
    const char *runtime = variable("XDG_RUNTIME_DIR");
    g_autofree char *podmans = runtime ? g_build_filename(runtime, "containers/auth.json", NULL)
                                       : g_strdup_printf("/run/containers/%u/auth.json", getuid());
    g_autofree char *lasting =
        g_build_filename(g_get_user_config_dir(), "containers/auth.json", NULL);
    g_autofree char *home = g_build_filename(g_get_home_dir(), ".docker", NULL);
    g_autofree char *dockers =
        g_build_filename(variable("DOCKER_CONFIG") ?: home, "config.json", NULL);
    const char *paths[] = {variable("REGISTRY_AUTH_FILE") ?: podmans, lasting, dockers};
    g_free(found->user);
    g_free(found->password);
    g_free(found->identity_token);
    g_free(found->source);
    *found = (struct credentials){0};
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && !has_any(found); i++)
        if (!search_file(paths[i], registry, timeout_ns, found, error))
            return false;
    return true;
}

static void add_authority(int all, const char *path)
{
    g_autofree char *text = NULL;
    if (path && g_file_get_contents(path, &text, NULL, NULL))
        dprintf(all, "%s\n", text);
}

/* With such links, OpenSSL reads only the authority that it needs, and not all of them. */
static bool has_hashed_links(const char *folder)
{
    g_autoptr(GDir) entries = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".0"))
            return true;
    return false;
}

struct certificates certificates_find(const struct registry *registry, const char *systems_file,
                                      const char *systems_folder)
{
    g_autofree char *users = g_build_filename(g_get_user_config_dir(), "containers", NULL);
    const char *places[] = {users, "/etc/containers", "/etc/docker"};
    struct certificates found = {0};
    int all = memfd_create("authorities", MFD_CLOEXEC);
    if (has_hashed_links(systems_folder))
        found.systems_folder = g_strdup(systems_folder);
    else
        add_authority(all, systems_file);
    add_authority(all, variable("SSL_CERT_FILE"));
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_build_filename(places[i], "certs.d", registry->host, NULL);
        g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            if (g_str_has_suffix(name, ".crt"))
                add_authority(all, path);
            if (g_str_has_suffix(name, ".cert") && !found.own) {
                found.own_key = g_strdup_printf("%.*s.key", (int)(strrchr(path, '.') - path), path);
                found.own = g_steal_pointer(&path);
            }
        }
    }
    if (lseek(all, 0, SEEK_CUR) > 0)
        found.authorities = g_strdup_printf("/proc/self/fd/%d", all);
    return found;
}
