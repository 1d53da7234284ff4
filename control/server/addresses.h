/* A host's IP addresses, and which takes the place of which on another host. */
#pragma once

#include <arpa/inet.h>
#include <net/if.h>

#include "common/error.h"

/* Every address here is an in6_addr, and an IPv4 address is mapped into one. */
struct address_text {
    char text[INET6_ADDRSTRLEN];
};

struct address_text address_text(struct in6_addr address);
bool address_parse(const char *text, struct in6_addr *address);
struct in6_addr address_of_ipv4(in_addr_t address);
bool address_is_any(struct in6_addr address);
bool address_is_loopback(struct in6_addr address);

struct host_address {
    struct in6_addr address;
    char interface[IF_NAMESIZE];
};

/* struct host_address: those that other hosts can reach, so no loopback or link-local one. */
GArray *host_addresses(void);

struct address_move {
    struct in6_addr old, new;
};

/* "OLD=NEW,...", as struct address_move. */
GArray *address_map_parse(const char *text, GError **error);

/* The one address of this host that clearly does the job that `old` did among `then`. */
bool address_find_heir(struct in6_addr old, const GArray *then, struct in6_addr *heir);
