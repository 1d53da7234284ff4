#include "control/criu/image_sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/host.h"
#include "control/server/addresses.h"
#include "control/server/obstacles.h"

#define MARK_EXTERNAL 1 /* of an entry that only stands for a peer outside */
#define SHUT_BOTH_WAYS 3
#define DRIVER_SOCKET "cuda-uvmfd-"

struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

static struct endpoint endpoint_of(const uint32_t *words, size_t count, uint32_t port)
{
    struct endpoint endpoint = {address_of_ipv4(count == 1 ? *words : 0), port};
    if (count == 4)
        memcpy(&endpoint.address, words, sizeof endpoint.address);
    return endpoint;
}

static struct endpoint own_end(const Image__Inet *inet)
{
    return endpoint_of(inet->address, inet->n_address, inet->port);
}

static struct endpoint peer_end(const Image__Inet *inet)
{
    return endpoint_of(inet->peer_address, inet->n_peer_address, inet->peer_port);
}

static bool is_same(struct endpoint a, struct endpoint b)
{
    return a.port == b.port && IN6_ARE_ADDR_EQUAL(&a.address, &b.address);
}

static void set_address(uint32_t *words, size_t count, struct in6_addr address)
{
    if (count <= 4)
        memcpy(words, address.s6_addr32 + 4 - count, count * sizeof *words);
}

static char *describe(struct endpoint endpoint)
{
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&endpoint.address);
    return g_strdup_printf("%s%s%s:%u", is_ipv4 ? "" : "[", address_text(endpoint.address).text,
                           is_ipv4 ? "" : "]", endpoint.port);
}

static bool is_connection(const Image__Inet *inet)
{
    return inet && inet->protocol == IPPROTO_TCP && inet->peer_port;
}

static bool is_listener(const Image__Inet *inet)
{
    return inet && inet->protocol == IPPROTO_TCP && inet->state == TCP_LISTEN;
}

static bool is_peer(const Image__File *file, const Image__File *other)
{
    if (file->local)
        return other->local && other->local->inode == file->local->peer &&
               !(other->local->marks & MARK_EXTERNAL);
    return is_connection(other->inet) && is_same(own_end(file->inet), peer_end(other->inet)) &&
           is_same(peer_end(file->inet), own_end(other->inet));
}

static char *name_queues(const Image__Inet *inet)
{
    return g_strdup_printf("tcp-stream-%x.img", inet->inode);
}

/* Reads a connection's file, whose one entry is an Image__TcpQueues. NULL if the dump kept none. */
static struct image *read_queues(const struct image_files *image, const Image__Inet *inet)
{
    g_autofree char *name = name_queues(inet);
    struct image *queues = image_read(image->folder, name, &image__tcp_queues__descriptor, NULL);
    if (queues && !queues->entries->len)
        g_clear_pointer(&queues, image_free);
    return queues;
}

/*
 * A worker may have answered and closed its end. The reader then gets the worker's bytes, and then
 * the end of the stream.
 */
static bool has_last_words(const struct image_files *image, const Image__Inet *inet)
{
    bool is_ended = inet->state == TCP_CLOSE_WAIT && address_is_loopback(peer_end(inet).address);
    g_autoptr(Image) queues = is_ended ? read_queues(image, inet) : NULL;
    return queues && ((Image__TcpQueues *)queues->entries->pdata[0])->unread;
}

bool image_socket_awaits_accept(const struct image_files *image, const Image__File *file)
{
    const Image__Inet *inet = file->inet;
    if (!is_connection(inet) || inet->state != TCP_ESTABLISHED ||
        !image_socket_leads_outside(image, file))
        return false;
    struct endpoint own = own_end(inet), peer = peer_end(inet);
    bool is_local = IN6_ARE_ADDR_EQUAL(&own.address, &peer.address);
    FOR_EACH_IMAGE_FILE (other, image)
        if (is_listener(other->inet) && other->inet->port == peer.port &&
            (is_same(own_end(other->inet), peer) ||
             (is_local && address_is_any(own_end(other->inet).address))))
            return true;
    return false;
}

bool image_socket_leads_outside(const struct image_files *image, const Image__File *file)
{
    if (!is_connection(file->inet) && !(file->local && file->local->peer))
        return false;
    FOR_EACH_IMAGE_FILE (other, image)
        if (is_peer(file, other))
            return false;
    return !file->inet || !has_last_words(image, file->inet);
}

/* A connection that was accepted has its listener's name, and is not bound. */
static bool is_bound(const Image__Unix *local)
{
    return local && local->name.len && !(local->marks & MARK_EXTERNAL) &&
           (local->type == SOCK_DGRAM || local->state != TCP_ESTABLISHED);
}

char *image_socket_path(const Image__File *file)
{
    const Image__Unix *local = file->local;
    if (!is_bound(local) || !local->name.data[0] || local->is_deleted)
        return NULL;
    g_autofree char *name = g_strndup((char *)local->name.data, local->name.len);
    return g_canonicalize_filename(name, local->folder && *local->folder ? local->folder : "/");
}

char *image_socket_listener(const Image__File *file)
{
    return is_listener(file->inet) ? describe(own_end(file->inet)) : NULL;
}

bool image_socket_hold_back(const struct image_files *image, const Image__File *file,
                            GError **error)
{
    if (!is_connection(file->inet))
        return true;
    g_autofree char *name = name_queues(file->inet);
    g_autoptr(Image) queues = read_queues(image, file->inet);
    Image__TcpQueues *head = queues ? queues->entries->pdata[0] : NULL;
    if (!head || !head->unsent)
        return true;
    head->unsent = 0;
    return image_write(queues, image->folder, name, error);
}

static void close_connection(Image__File *file)
{
    Image__Inet *inet = file->inet;
    Image__Unix *local = file->local;
    if (inet) {
        inet->state = TCP_CLOSE;
        inet->port = inet->peer_port = 0;
        inet->has_shutdown = true;
        inet->shutdown = SHUT_BOTH_WAYS;
    } else {
        /* To a stream without a peer, CRIU gives a new peer, which it then closes. */
        local->peer = 0;
        local->state = local->type == SOCK_DGRAM ? TCP_CLOSE : TCP_ESTABLISHED;
        local->has_shutdown = local->type != SOCK_DGRAM;
        local->shutdown = SHUT_BOTH_WAYS;
    }
}

static void close_outside_connections(struct image_files *image)
{
    g_autoptr(GPtrArray) outside = g_ptr_array_new();
    FOR_EACH_IMAGE_FILE (file, image)
        if (image_socket_leads_outside(image, file))
            g_ptr_array_add(outside, file);
    FOR_EACH (Image__File, file, outside)
        close_connection(file);
}

static int call_with(int (*call)(int, const struct sockaddr *, socklen_t), int fd,
                     const Image__Inet *inet, struct endpoint endpoint)
{
    struct sockaddr_in ipv4 = {AF_INET, htons(endpoint.port), {endpoint.address.s6_addr32[3]}, {0}};
    struct sockaddr_in6 ipv6 = {AF_INET6, htons(endpoint.port), 0, endpoint.address, 0};
    return inet->family == AF_INET ? call(fd, (void *)&ipv4, sizeof ipv4)
                                   : call(fd, (void *)&ipv6, sizeof ipv6);
}

static int bind_to(int fd, const struct sockaddr *address, socklen_t size)
{
    return bind(fd, address, size);
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t size)
{
    return connect(fd, address, size);
}

/*
 * Does with a socket of ours what CRIU will do with the server's, and returns errno or 0. No packet
 * is sent: TCP connects in repair mode. Either end may be NULL. If the port of `own` is 0, it is
 * set to the one that the kernel chose.
 */
static int rehearse(const Image__Inet *inet, struct endpoint *own, const struct endpoint *peer)
{
    int fd = socket(inet->family, inet->type | SOCK_CLOEXEC, inet->protocol), on = 1;
    int reuses_port = inet->options && inet->options->reuses_port, only = inet->is_ipv6_only;
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &reuses_port, sizeof reuses_port);
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only, sizeof only);
    bool is_silent = !peer || inet->protocol != IPPROTO_TCP ||
                     setsockopt(fd, IPPROTO_TCP, TCP_REPAIR, &on, sizeof on) == 0;
    bool works = is_silent && (!own || call_with(bind_to, fd, inet, *own) == 0) &&
                 (!peer || call_with(connect_to, fd, inet, *peer) == 0);
    int cause = works ? 0 : errno;
    struct sockaddr_in6 given = {0};
    if (works && own && getsockname(fd, (void *)&given, &(socklen_t){sizeof given}) == 0)
        own->port = ntohs(given.sin6_port);
    close(fd);
    return cause;
}

static bool is_here(const Image__Inet *inet, struct in6_addr address)
{
    return rehearse(inet, &(struct endpoint){address, 0}, NULL) != EADDRNOTAVAIL;
}

static struct in6_addr move(const Image__Inet *inet, struct in6_addr old, const GArray *map,
                            const GArray *then)
{
    for (guint i = 0; i < map->len; i++)
        if (IN6_ARE_ADDR_EQUAL(&g_array_index(map, struct address_move, i).old, &old))
            return g_array_index(map, struct address_move, i).new;
    struct in6_addr heir;
    return !is_here(inet, old) && address_find_heir(old, then, &heir) ? heir : old;
}

/* A datagram socket that talks to the outside keeps its peer wherever there is a route. */
static void place_datagrams(Image__Inet *inet)
{
    struct endpoint own = own_end(inet), peer = peer_end(inet);
    if (rehearse(inet, &own, NULL) == EADDRNOTAVAIL)
        inet->port = 0;
    if (rehearse(inet, NULL, &peer)) {
        inet->peer_port = 0;
        inet->state = TCP_CLOSE;
    }
}

static void check_bind(const Image__Inet *inet, GPtrArray *obstacles)
{
    struct endpoint own = own_end(inet);
    g_autofree char *name = describe(own);
    struct address_text address = address_text(own.address);
    own.port = is_connection(inet) ? 0 : own.port;
    int cause = rehearse(inet, &own, NULL);
    if (cause == EADDRINUSE)
        obstacles_add(
            obstacles, "port",
            "the server's port, %s, is in use; end the process that has it, wait a minute if "
            "that has just ended, or restore in another network namespace",
            name);
    else if (cause == EADDRNOTAVAIL && address_is_loopback(own.address))
        obstacles_add(obstacles, "address",
                      "the server uses %s, and loopback is down here; run 'ip link set lo up'",
                      address.text);
    else if (cause == EADDRNOTAVAIL)
        obstacles_add(obstacles, "address",
                      "the server uses the address %s, which this host lacks; name the one that "
                      "takes its place with --address-map %s=NEW",
                      address.text, address.text);
    else if (cause)
        obstacles_add(obstacles, "address",
                      "the server's socket on %s cannot be made here (%s); restore it on a host "
                      "with the same kind of network",
                      name, g_strerror(cause));
}

static bool is_port_of(const struct image_files *image, uint16_t port, bool of_listener)
{
    FOR_EACH_IMAGE_FILE (file, image)
        if (file->inet && file->inet->port == port && (!of_listener || is_listener(file->inet)))
            return true;
    return false;
}

/*
 * The last server from this snapshot leaves its connections in TIME_WAIT, and they would collide.
 * Then the end that connected gets another port.
 */
static void make_way(struct image_files *image, Image__Inet *inet)
{
    struct endpoint own = own_end(inet), peer = peer_end(inet), new = {own.address, 0};
    if (is_port_of(image, own.port, true) ||
        (!rehearse(inet, &own, &peer) && !rehearse(inet, &peer, &own)))
        return;
    while (!rehearse(inet, &new, NULL) && is_port_of(image, new.port, false))
        new.port = 0;
    FOR_EACH_IMAGE_FILE (other, image)
        if (new.port && is_connection(other->inet) && is_same(own_end(other->inet), peer) &&
            is_same(peer_end(other->inet), own))
            other->inet->peer_port = inet->port = new.port;
}

static bool is_placed(const Image__Inet *inet)
{
    return inet && inet->port && !inet->interface &&
           (inet->protocol == IPPROTO_TCP || inet->protocol == IPPROTO_UDP);
}

static void rename_socket(Image__Unix *local, char *name, size_t length)
{
    g_free(local->name.data);
    local->name = (ProtobufCBinaryData){length, (uint8_t *)name};
    g_clear_pointer(&local->folder, g_free);
}

/*
 * The name of the driver's socket holds the number of its pid namespace, which the kernel gives out
 * again. So outside that namespace the name may belong to another server. The driver keeps the
 * socket by its fd.
 */
static void place_abstract_name(Image__Unix *local, GPtrArray *obstacles)
{
    g_autofree char *name = g_strndup((char *)local->name.data + 1, local->name.len - 1);
    g_autofree char *ours = g_strdup_printf(DRIVER_SOCKET "%" PRIu64 "-", host_pid_namespace());
    if (g_str_has_prefix(name, DRIVER_SOCKET) && !g_str_has_prefix(name, ours)) {
        g_autofree char *unique = g_uuid_string_random();
        char *renamed = g_strconcat("@" DRIVER_SOCKET, unique, NULL);
        rename_socket(local, renamed, strlen(renamed));
        *renamed = '\0';
        return;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = MIN(local->name.len, sizeof address.sun_path);
    memcpy(address.sun_path, local->name.data, length);
    int fd = socket(AF_UNIX, local->type | SOCK_CLOEXEC, 0);
    if (bind(fd, (void *)&address, sizeof address.sun_family + length) != 0 && errno == EADDRINUSE)
        obstacles_add(obstacles, "port",
                      "the server's socket @%s is in use; end the process that has it, or restore "
                      "in another network namespace",
                      name);
    close(fd);
}

/* CRIU unlinks, as root, the path of every socket. A path that we did not check may be another's.
 */
static void give_up_path(Image__Unix *local)
{
    if (!is_bound(local)) {
        rename_socket(local, NULL, 0);
        local->is_deleted = false;
    } else if (local->is_deleted) {
        g_autofree char *unique = g_uuid_string_random();
        char *path = g_strconcat("/tmp/ckscope-", unique, NULL);
        rename_socket(local, path, strlen(path) + 1);
    }
}

void image_sockets_place(struct image_files *image, const GArray *map, const GArray *then,
                         GPtrArray *obstacles)
{
    if (image->has_own_network)
        return;
    close_outside_connections(image);
    FOR_EACH_IMAGE_FILE (file, image) {
        Image__Inet *inet = file->inet;
        if (is_bound(file->local) && !file->local->name.data[0])
            place_abstract_name(file->local, obstacles);
        else if (file->local && file->local->name.len && file->local->name.data[0])
            give_up_path(file->local);
        if (!is_placed(inet))
            continue;
        set_address(inet->address, inet->n_address, move(inet, own_end(inet).address, map, then));
        if (inet->peer_port)
            set_address(inet->peer_address, inet->n_peer_address,
                        move(inet, peer_end(inet).address, map, then));
        if (inet->protocol == IPPROTO_UDP && inet->peer_port)
            place_datagrams(inet);
        if (inet->port)
            check_bind(inet, obstacles);
    }
    FOR_EACH_IMAGE_FILE (file, image)
        if (is_placed(file->inet) && is_connection(file->inet))
            make_way(image, file->inet);
}
