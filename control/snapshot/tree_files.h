/*
 * The files that a tree has mapped or open. CRIU wants each back as it was, which two kinds seldom
 * are: ckscope's own, after an upgrade, and logs, after the first restore. Those it is handed as
 * fds.
 */
#pragma once

#include "control/criu/criu.h"
#include "control/snapshot/manifest.h"

/* Lists them in the manifest, and copies ckscope's own into the snapshot. */
bool tree_files_save(pid_t root, const char *snapshot, struct manifest *manifest, GError **error);

bool tree_files_check(const struct manifest *manifest, GError **error);

/* Adds to the run's options and fds. */
bool tree_files_hand_over(const struct manifest *manifest, const char *snapshot,
                          struct criu_run *run, GError **error);
