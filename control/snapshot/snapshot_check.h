/* All that stands in the way of a snapshot and can be seen beforehand. */
#pragma once

#include "control/server/stock.h"
#include "control/snapshot/snapshot_folder.h"

/*
 * For a server that has been found. Adds to the job's obstacles, and changes nothing. `folder` gets
 * its path, if the job names one. Returns the stock, and sets `gpus` unless the driver fails.
 */
struct stock *snapshot_check(struct job *job, struct snapshot_folder *folder,
                             const struct gpus **gpus);

/* Whether the tree has our mounts and network, so that ckscope can fit its image to a host. */
bool snapshot_shares_our_host(const struct server *server);
