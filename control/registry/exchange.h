/* HTTP with a registry: one request, through its redirects and its retries. Any thread may send. */
#pragma once

#include "control/registry/registry.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_NOT_FOUND 404

/* Gets a range's bytes in their order, each once. */
typedef bool range_taker(const char *bytes, size_t size, void *data, GError **error);

struct http_request {
    const char *method; /* NULL for GET */
    const char *url;
    const char *accept;
    const char *content_type;
    const void *body;
    size_t body_size;
    bool is_secret; /* the body is, so no redirect is followed */

    /* The header's value. It goes to no host but that of `authorized_url`. */
    const char *authorization, *authorized_url;

    /* With `take`, the answer's body must have these bytes, and is not kept. */
    uint64_t from, to;
    range_taker *take;
    void *data;
};

struct http_answer {
    long status;
    GString *body;
    char *location, *next_page; /* absolute, or NULL */
    char *stranger;             /* the host that answered, unless it is the authorized one */
    int64_t asked_s;            /* Retry-After, or 0 */
    char *challenge;            /* WWW-Authenticate, if it came from the authorized host */
};

void http_answer_clear(struct http_answer *answer);

typedef struct http_answer HttpAnswer; /* for g_auto */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpAnswer, http_answer_clear)

/* Comes first. Returns the URL of the registry's /v2/, which is plain only where that may be. */
char *http_begin(const struct registry *registry, int64_t timeout_ns);

/* Fails if there is no answer. Any status is one. It moves `from` on as bytes are taken. */
bool http_send(struct http_request *request, struct http_answer *answer, GError **error);

static inline bool http_succeeded(const struct http_answer *answer)
{
    return answer->status / 100 == 2;
}

/* Whether a request for a range has got the whole. */
bool http_ignores_ranges(void);
