#include "control/registry/artifact.h"

#include <jansson.h>
#include <string.h>

#include "control/registry/client.h"
#include "control/registry/transfer.h"

#define CONFIG_TYPE "application/vnd.oci.empty.v1+json"
#define CONFIG "{}"
#define CATALOG_TYPE "application/vnd.ckscope.catalog.v1"
#define FRAMES_TYPE "application/vnd.ckscope.frames.v1"

#define CIPHER_NOTE "ckscope.cipher"
#define SAMPLE_NOTE "ckscope.sample"
#define CREATED_NOTE "org.opencontainers.image.created"
#define CIPHER "aes-256-gcm"
#define NO_CIPHER "none"

#define CATALOG "catalog"
#define SAMPLE "sample"

/* Complemented, so that an empty bucket is 0. */
void sample_add(struct sample *sample, const struct digest *block)
{
    uint32_t value, *least = &sample->least[block->bytes[sizeof value] % SAMPLE_BUCKETS];
    memcpy(&value, block->bytes, sizeof value);
    *least = MAX(*least, ~value);
}

unsigned sample_likeness(const struct sample *one, const struct sample *other)
{
    unsigned count = 0;
    for (size_t i = 0; i < SAMPLE_BUCKETS; i++)
        count += one->least[i] && one->least[i] == other->least[i];
    return count;
}

static bool check_type(const json_t *manifest, GError **error)
{
    const char *type = json_string_value(json_object_get(manifest, "artifactType")) ?: "";
    if (!g_str_has_prefix(type, ARTIFACT_FAMILY))
        return distrust(error, "is no snapshot of ckscope's");
    return g_str_equal(type, ARTIFACT_TYPE) ||
           distrust(error, "has version %.10s of the format; use a newer ckscope",
                    type + strlen(ARTIFACT_FAMILY));
}

static bool check_cipher(const char *name, const struct cipher *cipher, GError **error)
{
    if (g_str_equal(name, NO_CIPHER))
        return !cipher->is_on ||
               distrust(error, "is not encrypted, so the key cannot vouch for it; "
                               "if you trust the registry, leave out --key-file");
    return cipher->is_on || distrust(error, "is encrypted; name its key with --key-file");
}

static bool read_sample(struct sample *sample, const char *text, const struct cipher *cipher)
{
    gsize size;
    g_autofree guchar *frame = g_base64_decode(text, &size);
    g_autoptr(GBytes) content = frame_unpack(cipher, SAMPLE, frame, size, sizeof *sample);
    if (!content || g_bytes_get_size(content) != sizeof *sample)
        return false;
    memcpy(sample, g_bytes_get_data(content, NULL), sizeof *sample);
    return true;
}

bool artifact_parse(struct artifact *artifact, GBytes *manifest, const struct cipher *cipher,
                    GError **error)
{
    gsize size;
    const char *text = g_bytes_get_data(manifest, &size), *digest, *cipher_name, *sample;
    json_auto_t *top = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    json_int_t catalog_size;
    if (!check_type(top, error))
        return false;
    if (json_unpack(top, "{s[{ss sI}] s{ss ss}}", "layers", "digest", &digest, "size",
                    &catalog_size, "annotations", CIPHER_NOTE, &cipher_name, SAMPLE_NOTE,
                    &sample) != 0 ||
        !g_regex_match_simple("^" DIGEST_PREFIX "[0-9a-f]{64}\\z", digest, G_REGEX_RAW, 0) ||
        catalog_size <= 0)
        return distrust(error, "has a damaged manifest");
    if ((uint64_t)catalog_size > LARGEST_CATALOG)
        return distrust(error, "has a catalog that is larger than the limit of %s",
                        format_bytes(LARGEST_CATALOG).text);
    if (!check_cipher(cipher_name, cipher, error))
        return false;
    if (!read_sample(&artifact->sample, sample, cipher))
        return distrust(error, cipher->is_on ? "was encrypted with another key, or has been changed"
                                             : "has a damaged manifest");
    artifact->digest = digest_text(digest_of(text, size));
    artifact->catalog_size = catalog_size;
    g_strlcpy(artifact->catalog_digest.text, digest, sizeof artifact->catalog_digest.text);
    return true;
}

static bool name_subject(const struct registry *registry, const char *reference, GError **error)
{
    g_autofree char *address = registry_address(registry, reference);
    g_prefix_error(error, "%s ", address);
    return false;
}

bool artifact_get(struct artifact *artifact, const struct registry *registry, const char *reference,
                  GError **error)
{
    struct cipher cipher = cipher_of(registry->key);
    g_autoptr(GBytes) manifest = client_get_manifest(reference, error);
    return manifest && (artifact_parse(artifact, manifest, &cipher, error) ||
                        name_subject(registry, reference, error));
}

bool artifact_is_later(const char *tag, const char *created, bool *is_later, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) manifest = client_get_manifest(tag, &failure);
    if (!manifest && !g_error_matches(failure, TRANSFER_ERROR, TRANSFER_ABSENT))
        return fail(error, "%s", failure->message);
    json_auto_t *top =
        manifest ? json_loadb(g_bytes_get_data(manifest, NULL), g_bytes_get_size(manifest), 0, NULL)
                 : NULL;
    const char *noted =
        json_string_value(json_object_get(json_object_get(top, "annotations"), CREATED_NOTE));
    g_autoptr(GDateTime) theirs = g_date_time_new_from_iso8601(noted ?: "", NULL);
    g_autoptr(GDateTime) ours = g_date_time_new_from_iso8601(created ?: "", NULL);
    *is_later = theirs && ours && g_date_time_compare(theirs, ours) > 0;
    return true;
}

static bool append(const char *bytes, size_t size, void *string, GError **error G_GNUC_UNUSED)
{
    return g_string_append_len(string, bytes, (gssize)size);
}

struct catalog *artifact_get_catalog(const struct artifact *artifact,
                                     const struct registry *registry, const char *reference,
                                     GError **error)
{
    const char *digest = artifact->catalog_digest.text;
    struct cipher cipher = cipher_of(registry->key);
    g_autoptr(GString) frame = g_string_new(NULL);
    if (!client_get_range(digest, 0, artifact->catalog_size, append, frame, error))
        return NULL;
    bool is_named = g_str_equal(digest, digest_text(digest_of(frame->str, frame->len)).text);
    g_autoptr(GBytes) content =
        is_named ? frame_unpack(&cipher, CATALOG, frame->str, frame->len, LARGEST_CATALOG) : NULL;
    g_string_free(g_steal_pointer(&frame), TRUE);
    struct catalog *catalog = content ? catalog_decode(content, error) : NULL;
    if (!content)
        (void)distrust(error,
                       "has been changed: its catalog, the blob %s, fails its check" PUSH_AFRESH,
                       digest);
    if (!catalog)
        name_subject(registry, reference, error);
    return catalog;
}

bool artifact_put_config(GError **error)
{
    return client_put_blob(digest_text(digest_of(CONFIG, strlen(CONFIG))).text, CONFIG,
                           strlen(CONFIG), error);
}

static json_t *descriptor(const char *type, struct digest_text digest, uint64_t size)
{
    return json_pack("{ss ss sI}", "mediaType", type, "digest", digest.text, "size",
                     (json_int_t)size);
}

static GBytes *make_manifest(const struct artifact *artifact, const struct catalog *catalog,
                             const struct cipher *cipher)
{
    json_t *layers = json_pack(
        "[o]", descriptor(CATALOG_TYPE, artifact->catalog_digest, artifact->catalog_size));
    g_autoptr(GArray) spans = catalog_spans(catalog);
    for (guint i = 0; i < spans->len; i++) {
        const struct blob_span *span = &g_array_index(spans, struct blob_span, i);
        json_array_append_new(layers,
                              descriptor(FRAMES_TYPE, digest_text(span->blob->digest), span->size));
    }
    g_autoptr(GBytes) plain = g_bytes_new(&artifact->sample, sizeof artifact->sample);
    g_autoptr(GBytes) frame = frame_pack(cipher, SAMPLE, plain);
    g_autofree char *sample =
        g_base64_encode(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
    json_t *config =
        descriptor(CONFIG_TYPE, digest_text(digest_of(CONFIG, strlen(CONFIG))), strlen(CONFIG));
    json_auto_t *top =
        json_pack("{si ss ss so so s{ss ss ss*}}", "schemaVersion", 2, "mediaType", MANIFEST_TYPE,
                  "artifactType", ARTIFACT_TYPE, "config", config, "layers", layers, "annotations",
                  CIPHER_NOTE, cipher->is_on ? CIPHER : NO_CIPHER, SAMPLE_NOTE, sample,
                  CREATED_NOTE, artifact->created);
    char *text = json_dumps(top, JSON_COMPACT);
    return g_bytes_new_take(text, strlen(text));
}

bool artifact_put(struct artifact *artifact, const struct catalog *catalog,
                  const struct registry *registry, const char *tag, GError **error)
{
    struct cipher cipher = cipher_of(registry->key);
    g_autoptr(GBytes) content = catalog_encode(catalog);
    g_autoptr(GBytes) frame = frame_pack(&cipher, CATALOG, content);
    gsize size;
    const void *bytes = g_bytes_get_data(frame, &size);
    artifact->catalog_digest = digest_text(digest_of(bytes, size));
    artifact->catalog_size = size;
    g_autoptr(GBytes) manifest = make_manifest(artifact, catalog, &cipher);
    artifact->digest =
        digest_text(digest_of(g_bytes_get_data(manifest, NULL), g_bytes_get_size(manifest)));
    bool is_there;
    return client_has_blob(artifact->catalog_digest.text, &is_there, error) &&
           (is_there || client_put_blob(artifact->catalog_digest.text, bytes, size, error)) &&
           client_put_manifest(tag, manifest, error);
}
