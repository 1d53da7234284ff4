#include "cli/options/registry_flags.h"

#include "control/snapshot/saved.h"

struct registry_flags registry_flags;

bool registry_from_flags(struct registry *registry, const char *address, bool writes,
                         GError **error)
{
    const struct registry_flags *flags = &registry_flags;
    *registry = (struct registry){.is_plain_http = flags->plain_http};
    if (!registry_parse_address(registry, address, error))
        return false;
    if (flags->key_file && flags->unencrypted)
        return fail_usage(error, "give either --key-file or --unencrypted");
    if (writes && !flags->key_file && !flags->unencrypted)
        return fail_usage(error, "a snapshot holds the server's secrets and prompts; name a key "
                                 "with --key-file FILE, or say --unencrypted");
    return !flags->key_file || registry_read_key(registry, flags->key_file, error);
}

bool registry_flags_are_unused(const char *instead, GError **error)
{
    const struct registry_flags *flags = &registry_flags;
    const char *used = flags->key_file      ? "--key-file"
                       : flags->unencrypted ? "--unencrypted"
                       : flags->plain_http  ? "--plain-http"
                       : flags->base        ? "--base"
                                            : NULL;
    return !used || fail_usage(error, "%s is for %s", used, instead);
}

bool registry_local_base(char ***neighbours, GError **error)
{
    static char *only[2];
    if (!(*only = registry_flags.base))
        return true;
    *neighbours = only;
    g_autoptr(Saved) base = saved_open(*only, error);
    return base;
}
