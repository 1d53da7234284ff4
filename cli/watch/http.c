#include "cli/watch/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECTIONS_MAX 128U
#define CLIENTS_MAX 100U /* the other connections are for newcomers, while old ones close */
#define IDLE_SECONDS 10U

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define TEXT_TYPE "text/plain; charset=utf-8"

struct http {
    struct MHD_Daemon *daemon;
    char *url;
    GQueue clients; /* struct MHD_Connection *, the oldest first */
};

static bool parse_address(const char *text, char **host, char **port, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(?:http://)?(?:(?|\\[([0-9a-f:.]+(?:%\\w+)?)\\]|([\\w.-]*)):)?"
                    "([0-9]{1,5})(?:/|/metrics)?\\s*$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(form, text, 0, &match)) {
        *host = g_match_info_fetch(match, 1);
        *port = g_match_info_fetch(match, 2);
    }
    return (*port && g_ascii_strtoull(*port, NULL, 10) <= UINT16_MAX) ||
           fail_usage(error,
                      "--listen cannot be '%s'; give ADDRESS:PORT, such as 127.0.0.1:" DEFAULT_PORT
                      ", [::1]:" DEFAULT_PORT " or, for every host, 0.0.0.0:" DEFAULT_PORT,
                      text);
}

static int open_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (fd < 0 ||
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* libmicrohttpd could bind the socket itself, but does not say why it could not. */
static int listen_at(const char *text, GError **error)
{
    g_autofree char *host = NULL, *port = NULL;
    if (!parse_address(text, &host, &port, error))
        return -1;
    bool is_loopback = !*host || g_ascii_strcasecmp(host, "localhost") == 0;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int status = getaddrinfo(is_loopback ? "127.0.0.1" : host, port, &hints, &found);
    int fd = status == 0 ? open_socket(found) : -1;
    if (fd < 0)
        (void)fail(error, "cannot listen on %s: %s; name another address or port with --listen",
                   text, status ? gai_strerror(status) : g_strerror(errno));
    if (status == 0)
        freeaddrinfo(found);
    return fd;
}

static char *url_of(int fd)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s/metrics" : "http://%s:%s/metrics",
                           host, port);
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             GString *body)
{
    size_t size = body->len;
    char *bytes = g_string_free(body, FALSE);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(size, bytes, g_free);
    if (!response) {
        g_free(bytes);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result answer(void *metrics, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_size,
                              G_GNUC_UNUSED void **request)
{
    unsigned status = g_str_equal(path, "/") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
    if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
        status = MHD_HTTP_METHOD_NOT_ALLOWED;
    else if (g_str_equal(path, "/metrics"))
        return reply(connection, MHD_HTTP_OK, METRICS_TYPE, metrics_text(metrics));
    return reply(connection, status, TEXT_TYPE, g_string_new("ckscope watch: GET /metrics\n"));
}

/*
 * A client that sends or reads a byte now and then never times out. So a newcomer takes the place
 * of the oldest client, which the library closes when it finds the socket shut.
 */
static void track_client(void *clients, struct MHD_Connection *connection,
                         G_GNUC_UNUSED void **context, enum MHD_ConnectionNotificationCode change)
{
    if (change != MHD_CONNECTION_NOTIFY_STARTED) {
        g_queue_remove(clients, connection);
        return;
    }
    g_queue_push_tail(clients, connection);
    if (g_queue_get_length(clients) <= CLIENTS_MAX)
        return;
    struct MHD_Connection *oldest = g_queue_pop_head(clients);
    shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
}

struct http *http_listen(const char *address, const struct metrics *metrics, GError **error)
{
    int fd = listen_at(address, error);
    if (fd < 0)
        return NULL;
    struct http *http = g_new0(struct http, 1);
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, (void *)metrics, MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, track_client, &http->clients, MHD_OPTION_END);
    if (!http->daemon) {
        (void)fail(error, "cannot serve on %s: %s; see ulimit -n", address, g_strerror(errno));
        g_free(http);
        return NULL;
    }
    http->url = url_of(fd);
    return http;
}

void http_close(struct http *http)
{
    MHD_stop_daemon(http->daemon);
    g_free(http->url);
    g_free(http);
}

const char *http_url(const struct http *http)
{
    return http->url;
}

void http_serve(struct http *http, int timeout_ms)
{
    MHD_run_wait(http->daemon, timeout_ms);
}
