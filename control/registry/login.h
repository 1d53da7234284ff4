/* Answering a registry's challenge: with a password, or with a token that is got for it. */
#pragma once

#include "control/registry/registry.h"

struct login *login_new(const struct registry *registry, bool writes, int64_t timeout_ns);

/* The value for Authorization, or NULL before the first challenge. */
char *login_header(struct login *login);

/* Replaces the header that was refused, unless another thread has. */
bool login_renew(struct login *login, const char *refused, const char *challenge, GError **error);

/* Fails with `cause`, and with what the user can do about a refusal of this login. */
bool login_refuse(struct login *login, const char *cause, GError **error);
