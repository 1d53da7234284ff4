#include "control/server/addresses.h"

#include <ifaddrs.h>
#include <string.h>

static uint32_t ipv4_of(struct in6_addr address)
{
    return ntohl(address.s6_addr32[3]);
}

struct in6_addr address_of_ipv4(in_addr_t address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address}};
}

struct address_text address_text(struct in6_addr address)
{
    struct address_text shown;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, &address.s6_addr32[3], shown.text, sizeof shown.text);
    else
        inet_ntop(AF_INET6, &address, shown.text, sizeof shown.text);
    return shown;
}

bool address_parse(const char *text, struct in6_addr *address)
{
    g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "[]", ' '));
    *address = address_of_ipv4(0);
    return inet_pton(AF_INET, bare, &address->s6_addr32[3]) == 1 ||
           inet_pton(AF_INET6, bare, address) == 1;
}

bool address_is_any(struct in6_addr address)
{
    return IN6_IS_ADDR_V4MAPPED(&address) ? !ipv4_of(address) : IN6_IS_ADDR_UNSPECIFIED(&address);
}

bool address_is_loopback(struct in6_addr address)
{
    return IN6_IS_ADDR_V4MAPPED(&address) ? ipv4_of(address) >> 24 == IN_LOOPBACKNET
                                          : IN6_IS_ADDR_LOOPBACK(&address);
}

/* 10/8, 172.16/12, 192.168/16, the shared 100.64/10, and fc00::/7. */
static bool is_private(struct in6_addr address)
{
    uint32_t ipv4 = ipv4_of(address);
    if (!IN6_IS_ADDR_V4MAPPED(&address))
        return address.s6_addr[0] >> 1 == 0xfc >> 1;
    return ipv4 >> 24 == 10 || ipv4 >> 20 == 0xac1 || ipv4 >> 16 == 0xc0a8 || ipv4 >> 22 == 0x191;
}

static bool have_same_family(struct in6_addr a, struct in6_addr b)
{
    return IN6_IS_ADDR_V4MAPPED(&a) == IN6_IS_ADDR_V4MAPPED(&b);
}

GArray *host_addresses(void)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(struct host_address));
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;
        if (family != AF_INET && family != AF_INET6)
            continue;
        struct host_address own = {
            .address =
                family == AF_INET
                    ? address_of_ipv4(((struct sockaddr_in *)each->ifa_addr)->sin_addr.s_addr)
                    : ((struct sockaddr_in6 *)each->ifa_addr)->sin6_addr};
        g_strlcpy(own.interface, each->ifa_name, sizeof own.interface);
        if (!address_is_loopback(own.address) && !IN6_IS_ADDR_LINKLOCAL(&own.address))
            g_array_append_val(addresses, own);
    }
    freeifaddrs(all);
    return addresses;
}

static bool parse_move(const char *text, struct address_move *move, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, "=", -1);
    if (g_strv_length(words) != 2 || !address_parse(words[0], &move->old) ||
        !address_parse(words[1], &move->new) || !have_same_family(move->old, move->new))
        return fail_usage(error,
                          "--address-map cannot have '%s'; write OLD=NEW with two addresses of "
                          "IPv4 or two of IPv6, as in 10.0.0.5=10.0.3.7",
                          text);
    bool is_wider = address_is_any(move->new) ||
                    (address_is_loopback(move->old) && !address_is_loopback(move->new));
    return !is_wider ||
           fail_usage(error,
                      "--address-map '%s' would open a listener to more of the network "
                      "than it was open to; name an address of the same kind",
                      text);
}

GArray *address_map_parse(const char *text, GError **error)
{
    g_autoptr(GArray) map = g_array_new(FALSE, FALSE, sizeof(struct address_move));
    g_auto(GStrv) moves = g_strsplit(text ?: "", ",", -1);
    for (char **each = moves; *each; each++) {
        struct address_move move;
        if (!parse_move(*each, &move, error))
            return NULL;
        g_array_append_val(map, move);
    }
    return g_steal_pointer(&map);
}

static const struct host_address *find(const GArray *addresses, struct in6_addr address)
{
    for (guint i = 0; i < addresses->len; i++)
        if (IN6_ARE_ADDR_EQUAL(&g_array_index(addresses, struct host_address, i).address, &address))
            return &g_array_index(addresses, struct host_address, i);
    return NULL;
}

/* The only one of `addresses` that `others` lack, on that interface if one is named; or NULL. */
static const struct host_address *find_only(const GArray *addresses, const GArray *others,
                                            struct in6_addr family, const char *interface)
{
    const struct host_address *only = NULL;
    unsigned count = 0;
    for (guint i = 0; i < addresses->len; i++) {
        const struct host_address *each = &g_array_index(addresses, struct host_address, i);
        if (have_same_family(each->address, family) && !find(others, each->address) &&
            (!interface || g_str_equal(each->interface, interface))) {
            only = each;
            count++;
        }
    }
    return count == 1 ? only : NULL;
}

/*
 * An heir is clear if just one address has gone and one has come, on the old address's interface or
 * else on the whole host.
 */
bool address_find_heir(struct in6_addr old, const GArray *then, struct in6_addr *heir)
{
    g_autoptr(GArray) now = host_addresses();
    const struct host_address *was = find(then, old);
    const char *const scopes[] = {was ? was->interface : NULL, NULL};
    for (size_t i = 0; was && i < G_N_ELEMENTS(scopes); i++) {
        const struct host_address *come = find_only(now, then, old, scopes[i]);
        if (come && find_only(then, now, old, scopes[i]) == was &&
            (is_private(come->address) || !is_private(old))) {
            *heir = come->address;
            return true;
        }
    }
    return false;
}
