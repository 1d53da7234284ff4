/* Sizes, times and rates as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* No machine's pages are smaller, so a step of this size skips none. */
#define SMALL_PAGE (4 * KIB)

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* For comparison functions: -1, 0 or 1, without the overflow of a subtraction. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t at_most(uint64_t value, uint64_t most)
{
    return value < most ? value : most;
}

/* Accepts "4G", "4GiB", "4 GB", "512m", "1.5g" and plain bytes. Every unit is a power of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so that a call can stand in an argument list: format_bytes(n).text */
struct quantity {
    char text[32];
};

struct quantity format_bytes(uint64_t bytes);         /* 4.85 GB: decimal, as rates are */
struct quantity format_size(uint64_t bytes);          /* 4 GiB: binary, as sizes are typed */
struct quantity format_duration(int64_t ns);          /* 2.41 s, 59.0 ms, 310 us */
struct quantity format_rate(double bytes_per_second); /* 54.8 GB/s */
struct quantity format_count(uint64_t count);         /* 2332, 1.18 M */
