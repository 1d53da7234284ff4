/* The sockets in CRIU's image, and how they are fitted to the host of a restore. */
#pragma once

#include "control/criu/image_files.h"

/* Whether the file is a connection whose other end is not in the image. */
bool image_socket_leads_outside(const struct image_files *image, const Image__File *file);

/* Whether the socket has connected to a listener of the tree, which has yet to accept it. */
bool image_socket_awaits_accept(const struct image_files *image, const Image__File *file);

/* The path that CRIU will bind the socket to, or NULL. */
char *image_socket_path(const Image__File *file);

/* "ADDRESS:PORT" if the socket listens for TCP, or NULL. */
char *image_socket_listener(const Image__File *file);

/*
 * Marks a connection's unsent bytes as sent and lost, in the image itself, so that TCP repeats them
 * later. CRIU would send them at once, when the other end may not be back yet, and get a reset.
 */
bool image_socket_hold_back(const struct image_files *image, const Image__File *file,
                            GError **error);

/*
 * Closes the connections to the outside, moves addresses that this host lacks, and adds an obstacle
 * for each socket that cannot be bound. `map` is of struct address_move, and `then` has the struct
 * host_address of the snapshot's host.
 */
void image_sockets_place(struct image_files *image, const GArray *map, const GArray *then,
                         GPtrArray *obstacles);
