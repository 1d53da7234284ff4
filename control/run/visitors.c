#include "control/run/visitors.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/server/addresses.h"
#include "control/server/process.h"

struct visitors {
    int ends;          /* on which the kernel tells of each TCP socket that ends */
    GArray *own;       /* struct host_address */
    GHashTable *peers; /* by local port: an address of another host */
};

/* A socket, as either source describes it. */
struct connection {
    unsigned port, peer_port, state;
    struct in6_addr peer;
    unsigned long inode;
};

struct visitors *visitors_begin(void)
{
    struct visitors *visitors = g_new(struct visitors, 1);
    *visitors = (struct visitors){
        .ends = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
        .own = host_addresses(),
        .peers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                                 .nl_groups = 1 << (SKNLGRP_INET_TCP_DESTROY - 1) |
                                              1 << (SKNLGRP_INET6_TCP_DESTROY - 1)};
    (void)!bind(visitors->ends, (void *)&groups, sizeof groups);
    return visitors;
}

void visitors_end(struct visitors *visitors)
{
    close(visitors->ends);
    g_array_unref(visitors->own);
    g_hash_table_unref(visitors->peers);
    g_free(visitors);
}

static void note(struct visitors *visitors, const struct connection *connection)
{
    g_hash_table_insert(visitors->peers, GUINT_TO_POINTER(connection->port),
                        g_strdup(address_text(connection->peer).text));
}

static bool is_from_afar(const struct visitors *visitors, struct in6_addr peer)
{
    for (guint i = 0; i < visitors->own->len; i++)
        if (IN6_ARE_ADDR_EQUAL(&g_array_index(visitors->own, struct host_address, i).address,
                               &peer))
            return false;
    return !address_is_loopback(peer) && !address_is_any(peer);
}

static struct in6_addr address_of(const uint32_t words[4], bool is_ipv4)
{
    struct in6_addr address;
    memcpy(&address, words, sizeof address);
    return is_ipv4 ? address_of_ipv4(*words) : address;
}

void visitors_collect(struct visitors *visitors)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } message;
    for (ssize_t size;
         (size = recv(visitors->ends, &message, sizeof message, 0)) > 0 || errno == ENOBUFS;) {
        if (size != sizeof message)
            continue;
        struct connection ended = {
            .port = ntohs(message.socket.id.idiag_sport),
            .peer = address_of(message.socket.id.idiag_dst, message.socket.idiag_family == AF_INET),
        };
        if (is_from_afar(visitors, ended.peer))
            note(visitors, &ended);
    }
}

static void read_table(const char *name, bool is_ipv4, GArray *connections)
{
    g_autofree char *table = process_read(getpid(), name, NULL);
    g_auto(GStrv) lines = g_strsplit(table ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        struct connection each;
        char peer[33];
        uint32_t words[4] = {0};
        if (sscanf(*line, "%*d: %*[0-9A-F]:%x %32[0-9A-F]:%x %x %*s %*s %*s %*d %*d %lu",
                   &each.port, peer, &each.peer_port, &each.state, &each.inode) != 5)
            continue;
        sscanf(peer, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]);
        each.peer = address_of(words, is_ipv4);
        g_array_append_val(connections, each);
    }
}

static GHashTable *list_sockets(pid_t server)
{
    GHashTable *inodes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tree = process_tree(server);
    for (guint i = 0; i < tree->len; i++) {
        g_autoptr(GArray) files =
            process_open_files(g_array_index(tree, struct process_stat, i).pid);
        unsigned long inode;
        for (guint k = 0; k < files->len; k++)
            if (sscanf(g_array_index(files, struct open_file, k).path, "socket:[%lu]", &inode) == 1)
                g_hash_table_add(inodes, GSIZE_TO_POINTER(inode));
    }
    return inodes;
}

char *visitors_find(struct visitors *visitors, pid_t server)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct connection));
    read_table("net/tcp", true, all);
    read_table("net/tcp6", false, all);
    visitors_collect(visitors);
    g_autoptr(GHashTable) inodes = list_sockets(server);
    g_autoptr(GHashTable) own_ports = g_hash_table_new(NULL, NULL);
    const struct connection *first = (void *)all->data, *end = first + all->len;
    for (const struct connection *each = first; each < end; each++)
        if (g_hash_table_contains(inodes, GSIZE_TO_POINTER(each->inode)))
            g_hash_table_add(own_ports, GUINT_TO_POINTER(each->port));
    for (const struct connection *each = first; each < end; each++)
        if (each->state == TCP_ESTABLISHED &&
            (is_from_afar(visitors, each->peer) ||
             !g_hash_table_contains(own_ports, GUINT_TO_POINTER(each->peer_port))))
            note(visitors, each);
    for (const struct connection *each = first; each < end; each++) {
        const char *peer = g_hash_table_lookup(visitors->peers, GUINT_TO_POINTER(each->port));
        if (peer && each->state == TCP_LISTEN &&
            g_hash_table_contains(inodes, GSIZE_TO_POINTER(each->inode)))
            return g_strdup(peer);
    }
    return NULL;
}
