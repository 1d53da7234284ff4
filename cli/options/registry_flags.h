/* What the commands that use a registry share: its address, the key, and plain HTTP. */
#pragma once

#include "control/registry/registry.h"

/* The options' values, as the user typed them. */
extern struct registry_flags {
    char *key_file;
    gboolean unencrypted;
    gboolean plain_http;
    char *base;
} registry_flags;

/* clang-format off */
#define REGISTRY_OPTIONS                                                                           \
    {"key-file", 0, 0, G_OPTION_ARG_FILENAME, &registry_flags.key_file,                            \
     "The snapshot is encrypted with the key in this file: 32 random bytes or more", "FILE"},      \
    {"plain-http", 0, 0, G_OPTION_ARG_NONE, &registry_flags.plain_http,                            \
     "Allow a registry without TLS, which otherwise only one on loopback may be", NULL}

#define UNENCRYPTED_OPTION                                                                         \
    {"unencrypted", 0, 0, G_OPTION_ARG_NONE, &registry_flags.unencrypted,                          \
     "Let whoever can read the repository read the server's secrets and prompts", NULL}

#define LOCAL_BASE_OPTION                                                                          \
    {"base", 0, 0, G_OPTION_ARG_FILENAME, &registry_flags.base,                                    \
     "Fetch no block that this snapshot has (default: those beside the new one)", "DIR"}

#define TRANSFER_OPTIONS                                                                           \
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &job_flags.timeout,                                     \
     "How long the registry may be silent before a request is repeated (default: 10s)",            \
     "DURATION"},                                                                                  \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job_flags.trace,                                    \
     "Add the trace to this folder (default: $CKSCOPE_SPOOL, if that is set)", "DIR"},             \
    VERBOSE_OPTION(job_flags.verbose),                                                             \
    {"json", 0, 0, G_OPTION_ARG_NONE, &job_flags.json, "Print the report as JSON", NULL}
/* clang-format on */

#define DEFAULT_TAG "latest"

/* A command that `writes` to the registry must be told how to treat the snapshot's secrets. */
bool registry_from_flags(struct registry *registry, const char *address, bool writes,
                         GError **error);

/* For a command that has been given no registry: fails if any of these options was given. */
bool registry_flags_are_unused(const char *instead, GError **error);

/* Sets a pull's neighbours to --base, if that was given. */
bool registry_local_base(char ***neighbours, GError **error);
