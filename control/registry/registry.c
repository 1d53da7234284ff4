#include "control/registry/registry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The name and the tag are those of the OCI distribution spec. */
#define NAME_PART "[a-z0-9]+(?:(?:\\.|__?|-+)[a-z0-9]+)*"
#define ADDRESS_PATTERN                                                                            \
    "^\\s*(?:(?:oci|docker)://)?(?<host>(?:[a-z0-9][a-z0-9._-]*|\\[[0-9a-f:.]+\\])(?::\\d{1,5})?)" \
    "/(?<repository>" NAME_PART "(?:/" NAME_PART ")*)/?(?::(?<tag>" TAG_PATTERN "))?"              \
    "(?:@(?<digest>" DIGEST_PREFIX "[0-9a-f]{64}))?\\s*$"
#define LONGEST_NAME 255

#define SHORTEST_KEY 32
#define LARGEST_KEY_FILE 4096

bool registry_is_named_by(const char *text)
{
    return g_regex_match_simple("^\\s*" REGISTRY_SCHEME, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* NULL if it is not there. */
static char *group(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static char *lower_case_group(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = group(match, name);
    return text ? g_ascii_strdown(text, -1) : NULL;
}

/* Only a tag's case matters. */
bool registry_parse_address(struct registry *registry, const char *text, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(ADDRESS_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return fail_usage(error,
                          "'%s' is no address in a registry; write " REGISTRY_SCHEME
                          "HOST/REPOSITORY:TAG, or @" DIGEST_PREFIX "DIGEST in place of the tag",
                          text);
    registry->host = lower_case_group(match, "host");
    registry->repository = lower_case_group(match, "repository");
    registry->reference = lower_case_group(match, "digest") ?: group(match, "tag");
    return strlen(registry->host) + strlen(registry->repository) < LONGEST_NAME ||
           fail_usage(error, "a host and a repository may have %d characters together",
                      LONGEST_NAME);
}

char *registry_address(const struct registry *registry, const char *reference)
{
    const char *separator = !reference ? "" : reference_is_digest(reference) ? "@" : ":";
    return g_strconcat(REGISTRY_SCHEME, registry->host, "/", registry->repository, separator,
                       reference, NULL);
}

/* Hex and base64 of one key give the same bytes. Other text gives none. */
static GBytes *decode_key(const char *text)
{
    g_autoptr(GRegex) blanks =
        g_regex_new("^(\xef\xbb\xbf)?\\s*|\\s*(\\n\\s*|$)", G_REGEX_RAW, 0, NULL);
    char *key = g_regex_replace_literal(blanks, text, -1, 0, "", 0, NULL);
    gsize size = 0;
    if (g_regex_match_simple("^([[:xdigit:]]{2})+$", key, G_REGEX_RAW, 0))
        for (const char *pair = key; *pair; pair += 2)
            key[size++] =
                (char)(g_ascii_xdigit_value(pair[0]) << 4 | g_ascii_xdigit_value(pair[1]));
    else if (g_regex_match_simple("^[[:alnum:]+/]{4,}=+$|^[[:alnum:]+/]{44,}$", key, G_REGEX_RAW,
                                  0))
        g_base64_decode_inplace(key, &size);
    return g_bytes_new_take(key, size);
}

bool registry_read_key(struct registry *registry, const char *path, GError **error)
{
    char content[LARGEST_KEY_FILE + 1] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(content, 1, sizeof content, file) : 0;
    int cause = file && !ferror(file) ? 0 : errno;
    if (file)
        fclose(file);
    if (cause)
        return fail(error, "cannot read the key in '%s': %s", path, g_strerror(cause));
    if (size > LARGEST_KEY_FILE)
        return fail(error, "'%s' is no key, as it has more than %d bytes", path, LARGEST_KEY_FILE);
    registry->key =
        g_utf8_validate_len(content, size, NULL) ? decode_key(content) : g_bytes_new(content, size);
    return g_bytes_get_size(registry->key) >= SHORTEST_KEY ||
           fail(error,
                "'%s' is no key, which is at least %d random bytes, as they are or in hex or "
                "base64; make one with 'head -c %d /dev/urandom'",
                path, SHORTEST_KEY, SHORTEST_KEY);
}

void registry_clear(struct registry *registry)
{
    g_free(registry->host);
    g_free(registry->repository);
    g_free(registry->reference);
    g_bytes_unref(registry->key);
}
