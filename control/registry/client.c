#include "control/registry/client.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "control/registry/login.h"
#include "control/registry/transfer.h"

/* A container image is asked for too, so that it is refused as what it is and not as absent. */
#define ACCEPTED_TYPES                                                                             \
    MANIFEST_TYPE ", application/vnd.oci.image.index.v1+json, "                                    \
                  "application/vnd.docker.distribution.manifest.v2+json, "                         \
                  "application/vnd.docker.distribution.manifest.list.v2+json"

#define HTTP_FORBIDDEN 403
#define HTTP_NO_SUCH_RANGE 416
#define MOST_LOGINS 3   /* for one request: a token may expire on its way */
#define MOST_SESSIONS 3 /* for one blob: an upload that was cut spoils its session */
#define MOST_TAG_PAGES 100

static struct {
    const struct registry *registry;
    char *root; /* the URL of the repository, with a last slash */
    struct login *login;
} the;

void client_begin(const struct registry *registry, bool writes, int64_t timeout_ns)
{
    g_autofree char *root = http_begin(registry, timeout_ns);
    the.registry = registry;
    the.root = g_strconcat(root, registry->repository, "/", NULL);
    the.login = login_new(registry, writes, timeout_ns);
}

static bool ask(struct http_request request, struct http_answer *answer, GError **error)
{
    for (int logins = 0;; logins++) {
        g_autofree char *authorization = login_header(the.login);
        request.authorization = authorization;
        request.authorized_url = the.root;
        if (!http_send(&request, answer, error))
            return false;
        if (answer->status != HTTP_UNAUTHORIZED || !answer->challenge || logins == MOST_LOGINS)
            return true;
        if (!login_renew(the.login, authorization, answer->challenge, error))
            return false;
    }
}

static bool refuse(const char *what, const struct http_answer *answer, GError **error)
{
    json_auto_t *body = json_loadb(answer->body->str, answer->body->len, 0, NULL);
    const char *words = json_string_value(
        json_object_get(json_array_get(json_object_get(body, "errors"), 0), "message"));
    g_autoptr(GString) cause = g_string_new(the.registry->host);
    if (answer->stranger)
        g_string_printf(cause, "%s, the storage of %s,", answer->stranger, the.registry->host);
    g_string_append_printf(cause, " refuses to %s, with status %ld", what, answer->status);
    if (answer->asked_s)
        g_string_append_printf(cause, ", and asks to wait %" PRId64 " s", answer->asked_s);
    if (words)
        g_string_append_printf(cause, ": %.200s", words);
    if (!answer->stranger &&
        (answer->status == HTTP_UNAUTHORIZED || answer->status == HTTP_FORBIDDEN))
        return login_refuse(the.login, cause->str, error);
    return fail(error, "%s", cause->str);
}

GBytes *client_get_manifest(const char *reference, GError **error)
{
    g_autofree char *url = g_strconcat(the.root, "manifests/", reference, NULL);
    g_autofree char *address = registry_address(the.registry, reference);
    g_auto(HttpAnswer) answer = {0};
    if (!ask((struct http_request){.url = url, .accept = ACCEPTED_TYPES}, &answer, error))
        return NULL;
    if (answer.status == HTTP_NOT_FOUND)
        g_set_error(error, TRANSFER_ERROR, TRANSFER_ABSENT, "there is nothing at %s", address);
    else if (!http_succeeded(&answer))
        refuse("give the manifest", &answer, error);
    else if (reference_is_digest(reference) &&
             strcmp(reference, digest_text(digest_of(answer.body->str, answer.body->len)).text) !=
                 0)
        (void)distrust(error, "the manifest of %s has been changed: it fails its digest", address);
    else
        return g_string_free_to_bytes(g_steal_pointer(&answer.body));
    return NULL;
}

bool client_put_manifest(const char *tag, GBytes *manifest, GError **error)
{
    g_autofree char *url = g_strconcat(the.root, "manifests/", tag, NULL);
    struct http_request request = {"PUT", url, .content_type = MANIFEST_TYPE};
    request.body = g_bytes_get_data(manifest, &request.body_size);
    g_auto(HttpAnswer) answer = {0};
    return ask(request, &answer, error) &&
           (http_succeeded(&answer) || refuse("take the manifest", &answer, error));
}

char **client_list_tags(unsigned most)
{
    g_autoptr(GPtrArray) tags = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *url = g_strconcat(the.root, "tags/list", NULL);
    for (int pages = 0; url && pages < MOST_TAG_PAGES; pages++) {
        g_auto(HttpAnswer) answer = {0};
        if (!ask((struct http_request){.url = url}, &answer, NULL) || !http_succeeded(&answer))
            break;
        json_auto_t *page = json_loadb(answer.body->str, answer.body->len, 0, NULL);
        json_t *names = json_object_get(page, "tags");
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i)) ?: "";
            if (g_regex_match_simple("^" TAG_PATTERN "\\z", name, G_REGEX_RAW, 0))
                g_ptr_array_add(tags, g_strdup(name));
        }
        if (tags->len > most)
            g_ptr_array_remove_range(tags, 0, tags->len - most);
        g_free(url);
        url = g_steal_pointer(&answer.next_page);
    }
    g_ptr_array_add(tags, NULL);
    return (char **)g_ptr_array_steal(tags, NULL);
}

bool client_get_range(const char *digest, uint64_t from, uint64_t to, range_taker *take, void *data,
                      GError **error)
{
    g_autofree char *url = g_strconcat(the.root, "blobs/", digest, NULL);
    g_autofree char *what = g_strconcat("give the blob ", digest, NULL);
    struct http_request request = {.url = url, .from = from, .to = to, .take = take, .data = data};
    g_auto(HttpAnswer) answer = {0};
    if (!ask(request, &answer, error))
        return false;
    if (answer.status == HTTP_NO_SUCH_RANGE)
        return distrust(error, "the blob %s in %s has been cut short" PUSH_AFRESH, digest,
                        the.registry->host);
    return http_succeeded(&answer) || refuse(what, &answer, error);
}

bool client_has_blob(const char *digest, bool *has, GError **error)
{
    g_autofree char *url = g_strconcat(the.root, "blobs/", digest, NULL);
    g_auto(HttpAnswer) answer = {0};
    if (!ask((struct http_request){"HEAD", .url = url}, &answer, error))
        return false;
    *has = http_succeeded(&answer);
    return *has || answer.status == HTTP_NOT_FOUND || refuse("look for a blob", &answer, error);
}

static bool upload(const char *digest, const void *bytes, size_t size, struct http_answer *answer,
                   GError **error)
{
    g_autofree char *uploads = g_strconcat(the.root, "blobs/uploads/", NULL);
    if (!ask((struct http_request){"POST", .url = uploads}, answer, error))
        return false;
    if (!http_succeeded(answer) || !answer->location)
        return refuse("begin an upload", answer, error);
    g_autofree char *url = g_strdup_printf("%s%cdigest=%s", answer->location,
                                           strchr(answer->location, '?') ? '&' : '?', digest);
    return ask((struct http_request){"PUT", url, .content_type = "application/octet-stream",
                                     .body = bytes, .body_size = size},
               answer, error);
}

bool client_put_blob(const char *digest, const void *bytes, size_t size, GError **error)
{
    g_auto(HttpAnswer) answer = {0};
    for (int sessions = 0; sessions < MOST_SESSIONS && answer.status / 100 != 5; sessions++) {
        if (!upload(digest, bytes, size, &answer, error))
            return false;
        if (http_succeeded(&answer))
            return true;
    }
    return refuse("take a blob", &answer, error);
}
