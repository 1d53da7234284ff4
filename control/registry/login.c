/* The tokens are those of Docker's "Token Authentication Specification", which registries share. */
#include "control/registry/login.h"

#include <jansson.h>
#include <string.h>

#include "control/registry/credentials.h"
#include "control/registry/exchange.h"

struct login {
    const struct registry *registry;
    int64_t timeout_ns;
    char *scope;
    GRecMutex mutex;
    struct credentials credentials;
    char *header;
};

struct login *login_new(const struct registry *registry, bool writes, int64_t timeout_ns)
{
    struct login *login = g_new0(struct login, 1);
    login->registry = registry;
    login->timeout_ns = timeout_ns;
    login->scope =
        g_strdup_printf("repository:%s:%s", registry->repository, writes ? "pull,push" : "pull");
    return login;
}

char *login_header(struct login *login)
{
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) lock = g_rec_mutex_locker_new(&login->mutex);
    return g_strdup(login->header);
}

bool login_refuse(struct login *login, const char *cause, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) lock = g_rec_mutex_locker_new(&login->mutex);
    const char *source = login->credentials.source;
    return fail(error, "%s (%s%s); log in to %s with docker, podman or skopeo", cause,
                source ? "the login is from " : "no login was found", source ?: "",
                login->registry->host);
}

static char *basic_header(const struct credentials *credentials)
{
    if (!credentials->user)
        return NULL;
    g_autofree char *both = g_strconcat(credentials->user, ":", credentials->password, NULL);
    g_autofree char *encoded = g_base64_encode((guchar *)both, strlen(both));
    return g_strconcat("Basic ", encoded, NULL);
}

static char *parameter_of(const char *challenge, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s\\s*=\\s*(?|\"([^\"]*)\"|([^\\s,]*))", name);
    g_autoptr(GRegex) form = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(form, challenge, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void add_field(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(form, "%s%s=", form->len ? "&" : "", name);
    g_string_append_uri_escaped(form, value, NULL, FALSE);
}

static bool ask_for_token(const struct login *login, const char *challenge,
                          struct http_answer *answer, GError **error)
{
    g_autofree char *realm = parameter_of(challenge, "realm") ?: g_strdup("");
    g_autofree char *service = parameter_of(challenge, "service");
    g_autoptr(GString) form = g_string_new(NULL);
    add_field(form, "service", service);
    add_field(form, "scope", login->scope);
    if (login->credentials.identity_token) {
        add_field(form, "grant_type", "refresh_token");
        add_field(form, "client_id", "ckscope");
        add_field(form, "refresh_token", login->credentials.identity_token);
        return http_send(&(struct http_request){"POST", realm,
                                                .content_type = "application/x-www-form-urlencoded",
                                                .body = form->str, .body_size = form->len,
                                                .is_secret = true},
                         answer, error);
    }
    g_autofree char *url = g_strconcat(realm, strchr(realm, '?') ? "&" : "?", form->str, NULL);
    g_autofree char *password = basic_header(&login->credentials);
    return http_send(
        &(struct http_request){.url = url, .authorization = password, .authorized_url = url},
        answer, error);
}

static char *bearer_header(struct login *login, const char *challenge, GError **error)
{
    g_auto(HttpAnswer) answer = {0};
    if (!ask_for_token(login, challenge, &answer, error))
        return NULL;
    json_auto_t *body = json_loadb(answer.body->str, answer.body->len, 0, NULL);
    const char *token =
        json_string_value(json_object_get(body, "token") ?: json_object_get(body, "access_token"));
    if (http_succeeded(&answer) && token && !strpbrk(token, "\r\n"))
        return g_strconcat("Bearer ", token, NULL);
    g_autofree char *cause =
        g_strdup_printf("%s gives no token, with status %ld", login->registry->host, answer.status);
    login_refuse(login, cause, error);
    return NULL;
}

/* A helper's password may itself expire, so the search is repeated each time. */
bool login_renew(struct login *login, const char *refused, const char *challenge, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) lock = g_rec_mutex_locker_new(&login->mutex);
    if (g_strcmp0(refused, login->header) != 0)
        return true;
    if (!credentials_find(login->registry, login->timeout_ns, &login->credentials, error))
        return false;
    bool wants_token = g_ascii_strncasecmp(challenge, "Bearer", strlen("Bearer")) == 0;
    char *header =
        wants_token ? bearer_header(login, challenge, error) : basic_header(&login->credentials);
    if (wants_token && !header)
        return false;
    bool is_new = g_strcmp0(header, login->header) != 0;
    g_free(login->header);
    login->header = header;
    g_autofree char *cause = g_strdup_printf("%s wants a valid password", login->registry->host);
    return wants_token || is_new || login_refuse(login, cause, error);
}
