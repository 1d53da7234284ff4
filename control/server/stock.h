/* Taking stock of a live tree: all that it holds, and what of that CRIU could not save. */
#pragma once

#include "control/server/holdings.h"
#include "control/server/obstacles.h"
#include "control/server/server.h"

struct held_socket {
    uint64_t inode;
    pid_t pid;
    int fd;
};

struct stock {
    struct holdings *holdings;
    GPtrArray *obstacles;
    GPtrArray *externals;  /* char *: what CRIU must leave to us, as its --external spells it */
    GPtrArray *watched;    /* char *: the paths that have a watch */
    GArray *sockets;       /* struct held_socket */
    uint64_t shared_bytes; /* of shared memory without a name, which goes into CRIU's image */
};

/*
 * Reads /proc and changes nothing. `carried` are absolute paths that count as the server's own
 * state. Of a tree in another mount namespace, the holdings have ckscope's own files alone.
 */
struct stock *stock_take(const struct server *server, char **carried);
void stock_free(struct stock *stock);

typedef struct stock Stock; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stock, stock_free)
