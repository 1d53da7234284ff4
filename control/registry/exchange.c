#include "control/registry/exchange.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#include "common/clock.h"
#include "control/registry/credentials.h"
#include "control/registry/crew.h"

#define LARGEST_BODY (4 * MIB) /* the distribution spec's limit on a manifest */
#define BUFFER_SIZE (256L * 1024)
#define MOST_REDIRECTS 10

#define MOST_TRIES 6
#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_S 60

/* A registry may copy a blob within its storage before it answers the upload. */
#define UPLOAD_PATIENCE 6

/* libcurl reports at least once a second. Any longer gap is this host's, and not the registry's. */
#define LONGEST_LOOK_NS NS_PER_S

#define HTTP_PARTIAL_CONTENT 206
#define HTTP_BAD_REQUEST 400

static struct {
    const struct registry *registry;
    int64_t timeout_ns;
    bool is_on_loopback;
    struct certificates tls;
    atomic_bool has_answered, ignores_ranges;
    _Atomic uint64_t gains; /* raised whenever any thread gets something that it wanted */
} the;

/* One request on one connection. */
struct exchange {
    struct http_request *request;
    struct http_answer *answer;
    CURL *curl;
    const char *url;
    size_t body_sent;
    uint64_t position; /* in the blob, of the next byte that comes */
    curl_off_t moved;
    int64_t looked_ns, silent_ns;
    GError *failure; /* that no retry would mend */
    char complaint[CURL_ERROR_SIZE];
};

void http_answer_clear(struct http_answer *answer)
{
    if (answer->body)
        g_string_free(answer->body, TRUE);
    g_free(answer->location);
    g_free(answer->next_page);
    g_free(answer->stranger);
    g_free(answer->challenge);
    *answer = (struct http_answer){0};
}

/* The part of `url`, or of where `relative` leads from there. "" if it cannot be parsed. */
static char *url_part(const char *url, const char *relative, CURLUPart part)
{
    CURLU *parsed = curl_url();
    char *text = NULL;
    if (!curl_url_set(parsed, CURLUPART_URL, url, 0) &&
        !(relative && curl_url_set(parsed, CURLUPART_URL, relative, 0)))
        curl_url_get(parsed, part, &text, part == CURLUPART_URL ? 0 : CURLU_DEFAULT_PORT);
    char *copy = g_strdup(text ?: "");
    curl_free(text);
    curl_url_cleanup(parsed);
    return copy;
}

static bool is_same_origin(const char *one, const char *other)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *ones = url_part(one, NULL, parts[i]);
        g_autofree char *others = url_part(other, NULL, parts[i]);
        if (!*ones || g_ascii_strcasecmp(ones, others) != 0)
            return false;
    }
    return true;
}

static bool is_on_loopback(const char *url)
{
    g_autofree char *host = url_part(url, NULL, CURLUPART_HOST);
    return g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[::1\\])$", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool may_visit(const char *url, GError **error)
{
    g_autofree char *scheme = url_part(url, NULL, CURLUPART_SCHEME);
    bool may_be_plain = the.registry->is_plain_http || (the.is_on_loopback && is_on_loopback(url));
    return g_str_equal(scheme, "https") || (g_str_equal(scheme, "http") && may_be_plain) ||
           fail(error, "%s points to '%.*s', which has no TLS%s", the.registry->host,
                (int)strcspn(url, "?"), url,
                g_str_equal(scheme, "http") ? "; if you trust the network, add --plain-http" : "");
}

static const char *value_of(const char *line, const char *name)
{
    size_t length = strlen(name);
    if (g_ascii_strncasecmp(line, name, length) != 0 || line[length] != ':')
        return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

static void replace(char **text, char *by)
{
    g_free(*text);
    *text = by;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *data)
{
    struct exchange *exchange = data;
    struct http_answer *answer = exchange->answer;
    g_autofree char *line = g_strchomp(g_strndup(bytes, size * count));
    const char *value;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    if ((value = value_of(line, "Location"))) {
        replace(&answer->location, url_part(exchange->url, value, CURLUPART_URL));
    } else if ((value = value_of(line, "Link")) && *value == '<' && strstr(value, "next")) {
        g_autofree char *link = g_strndup(value + 1, strcspn(value + 1, ">"));
        replace(&answer->next_page, url_part(exchange->url, link, CURLUPART_URL));
    } else if ((value = value_of(line, "WWW-Authenticate"))) {
        if (!answer->challenge || g_ascii_strncasecmp(value, "Bearer", strlen("Bearer")) == 0)
            replace(&answer->challenge, g_strdup(value));
    } else if ((value = value_of(line, "Content-Range")) &&
               answer->status == HTTP_PARTIAL_CONTENT) {
        exchange->position = g_ascii_strtoull(value + strcspn(value, "0123456789"), NULL, 10);
    }
    return size * count;
}

/* What a server sends from before the range is passed over. After it, the transfer is cut. */
static bool take_range(struct exchange *exchange, const char *bytes, size_t size)
{
    struct http_request *request = exchange->request;
    uint64_t start = exchange->position, end = at_most(start + size, request->to);
    exchange->position += size;
    if (start > request->from)
        return fail(&exchange->failure, "%s sent another range than was asked for",
                    the.registry->host);
    if (exchange->answer->status != HTTP_PARTIAL_CONTENT &&
        (start < request->from || exchange->position > request->to))
        the.ignores_ranges = true;
    if (end > request->from) {
        if (!request->take(bytes + (request->from - start), end - request->from, request->data,
                           &exchange->failure))
            return false;
        request->from = end;
        the.gains++;
    }
    return exchange->position <= request->to;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *data)
{
    struct exchange *exchange = data;
    GString *body = exchange->answer->body;
    size *= count;
    crew_count_traffic(0, size);
    if (exchange->request->take && http_succeeded(exchange->answer))
        return take_range(exchange, bytes, size) ? size : 0;
    if (body->len + size > LARGEST_BODY)
        return distrust(&exchange->failure, "an answer of %s is larger than the limit of %s",
                        the.registry->host, format_size(LARGEST_BODY).text);
    g_string_append_len(body, bytes, (gssize)size);
    return size;
}

static size_t give_body(char *into, size_t size, size_t count, void *data)
{
    struct exchange *exchange = data;
    size = at_most(size * count, exchange->request->body_size - exchange->body_sent);
    if (size)
        memcpy(into, (const char *)exchange->request->body + exchange->body_sent, size);
    exchange->body_sent += size;
    crew_count_traffic(size, 0);
    return size;
}

static int is_silent(void *data, curl_off_t to_receive G_GNUC_UNUSED, curl_off_t received,
                     curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent)
{
    struct exchange *exchange = data;
    int64_t now_ns = monotonic_ns();
    exchange->silent_ns += MIN(now_ns - exchange->looked_ns, LONGEST_LOOK_NS);
    exchange->looked_ns = now_ns;
    if (received + sent != exchange->moved)
        exchange->silent_ns = 0;
    exchange->moved = received + sent;
    return exchange->silent_ns > the.timeout_ns * (sent ? UPLOAD_PATIENCE : 1);
}

/* Each thread keeps its connections. */
static CURL *this_threads_handle(void)
{
    static GPrivate handles = G_PRIVATE_INIT((GDestroyNotify)curl_easy_cleanup);
    if (!g_private_get(&handles))
        g_private_set(&handles, curl_easy_init());
    curl_easy_reset(g_private_get(&handles));
    return g_private_get(&handles);
}

static struct curl_slist *add_header(struct curl_slist *list, const char *name, const char *value)
{
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    return line ? curl_slist_append(list, line) : list;
}

static void set_connection(CURL *curl, const char *url)
{
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ckscope/" CKSCOPE_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_SIZE);
    if (is_on_loopback(url))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CAINFO, the.tls.authorities);
    curl_easy_setopt(curl, CURLOPT_CAPATH, the.tls.systems_folder);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, the.tls.own);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, the.tls.own_key);
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would ask at the terminal */
}

static void set_request(CURL *curl, struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    g_autofree char *range =
        request->take ? g_strdup_printf("%" PRIu64 "-%" PRIu64, request->from, request->to - 1)
                      : NULL;
    curl_easy_setopt(curl, CURLOPT_RANGE, range);
    if (g_strcmp0(request->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request->method) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body_size);
    }
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_silent);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->complaint);
}

static CURLcode perform(struct exchange *exchange, const char *url)
{
    const struct http_request *request = exchange->request;
    struct http_answer *answer = exchange->answer;
    bool is_authorized = request->authorized_url && is_same_origin(url, request->authorized_url);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = add_header(headers, "Accept", request->accept);
    headers = add_header(headers, "Content-Type", request->content_type);
    headers = add_header(headers, "Authorization", is_authorized ? request->authorization : NULL);

    http_answer_clear(answer);
    answer->body = g_string_new(NULL);
    *exchange = (struct exchange){exchange->request, answer, this_threads_handle(), url,
                                  .looked_ns = monotonic_ns()};
    set_connection(exchange->curl, url);
    set_request(exchange->curl, exchange);
    curl_easy_setopt(exchange->curl, CURLOPT_HTTPHEADER, headers);
    CURLcode result = curl_easy_perform(exchange->curl);
    curl_easy_setopt(exchange->curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    if (!is_authorized) {
        g_clear_pointer(&answer->challenge, g_free);
        answer->stranger = url_part(url, NULL, CURLUPART_HOST);
    }
    if (answer->status)
        the.has_answered = true;
    if (request->take && http_succeeded(answer))
        return request->from == request->to ? CURLE_OK : result ?: CURLE_PARTIAL_FILE;
    /* Docker's registry gives a refused range the length of the whole blob. */
    return result == CURLE_PARTIAL_FILE && answer->status >= HTTP_BAD_REQUEST ? CURLE_OK : result;
}

/* libcurl's own following would send a header of ours on to another port. */
static CURLcode follow(struct exchange *exchange)
{
    g_autofree char *url = g_strdup(exchange->request->url);
    const struct http_answer *answer = exchange->answer;
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
        if (!may_visit(url, &exchange->failure))
            return CURLE_UNSUPPORTED_PROTOCOL;
        CURLcode result = perform(exchange, url);
        if (result != CURLE_OK || answer->status / 100 != 3 || !answer->location ||
            exchange->request->is_secret)
            return result;
        replace(&url, g_strdup(answer->location));
    }
    (void)fail(&exchange->failure, "%s redirects more than %d times", the.registry->host,
               MOST_REDIRECTS);
    return CURLE_TOO_MANY_REDIRECTS;
}

static bool may_pass(CURLcode result, long status)
{
    switch (result) {
    case CURLE_OK:
        return status == 408 || status == 429 || (status / 100 == 5 && status != 501);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
        return false;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_ABORTED_BY_CALLBACK:
        return the.has_answered; /* else the address is probably wrong */
    default:
        return true;
    }
}

static bool explain(const struct exchange *exchange, CURLcode result, GError **error)
{
    const char *host = the.registry->host;
    const char *cause = *exchange->complaint ? exchange->complaint : curl_easy_strerror(result);
    if (result == CURLE_ABORTED_BY_CALLBACK)
        return fail(error, "%s has been silent for more than %s", host,
                    format_duration(the.timeout_ns).text);
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return fail(error,
                    "the certificate of %s is not trusted (%s); name the file of its authority in "
                    "SSL_CERT_FILE",
                    host, cause);
    if (result == CURLE_SSL_CONNECT_ERROR && !the.has_answered)
        return fail(error,
                    "cannot speak TLS with %s (%s); if it has none and you trust the network, add "
                    "--plain-http",
                    host, cause);
    return fail(error, "the connection to %s failed: %s", host, cause);
}

/* Tries count only while no thread gains anything, since a busy registry turns some away. */
bool http_send(struct http_request *request, struct http_answer *answer, GError **error)
{
    struct exchange exchange = {request, answer, .failure = NULL};
    uint64_t gains = the.gains;
    for (int tries = 1;; tries++) {
        CURLcode result = follow(&exchange);
        if (exchange.failure) {
            g_propagate_error(error, exchange.failure);
            return false;
        }
        curl_off_t asked_s = 0;
        curl_easy_getinfo(exchange.curl, CURLINFO_RETRY_AFTER, &asked_s);
        answer->asked_s = asked_s;
        if (gains != the.gains)
            tries = 1;
        gains = the.gains;
        if (!may_pass(result, answer->status) || tries == MOST_TRIES || asked_s > LONGEST_PAUSE_S) {
            the.gains += result == CURLE_OK && http_succeeded(answer);
            return result == CURLE_OK || explain(&exchange, result, error);
        }
        double pause_ns = (double)(FIRST_PAUSE_NS << (tries - 1)) * g_random_double_range(0.5, 1);
        g_usleep(MAX((int64_t)pause_ns, asked_s * NS_PER_S) / NS_PER_US);
    }
}

bool http_ignores_ranges(void)
{
    return the.ignores_ranges;
}

/* Without a port in the address, a plain registry has nothing on that of TLS. */
static bool speaks_tls(const char *url)
{
    g_auto(HttpAnswer) answer = {0};
    struct exchange exchange = {&(struct http_request){.url = url}, &answer, .failure = NULL};
    CURLcode result = perform(&exchange, url);
    g_clear_error(&exchange.failure);
    bool has_port = g_regex_match_simple(":\\d+$", the.registry->host, G_REGEX_RAW, 0);
    bool is_unreached = result == CURLE_COULDNT_CONNECT || result == CURLE_ABORTED_BY_CALLBACK;
    return result != CURLE_SSL_CONNECT_ERROR && (has_port || !is_unreached);
}

char *http_begin(const struct registry *registry, int64_t timeout_ns)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autofree char *secure = g_strdup_printf("https://%s/v2/", registry_endpoint(registry));
    the.registry = registry;
    the.timeout_ns = timeout_ns;
    the.is_on_loopback = is_on_loopback(secure);
    const curl_version_info_data *libcurl = curl_version_info(CURLVERSION_NOW);
    the.tls = certificates_find(registry, libcurl->cainfo, libcurl->capath);
    bool may_be_plain = registry->is_plain_http || the.is_on_loopback;
    return may_be_plain && !speaks_tls(secure)
               ? g_strdup_printf("http://%s/v2/", registry_endpoint(registry))
               : g_steal_pointer(&secure);
}
