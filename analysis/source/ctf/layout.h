/* The binary layout of LTTng's CTF files, which the export has too. All of it is little-endian. */
#pragma once

#include <stdint.h>

#define CTF_METADATA_NAME "metadata"
#define CTF_METADATA_MAGIC 0x75D11D57
#define CTF_PACKET_MAGIC 0xC1FC1FC1
#define CTF_UUID_BYTES 16

struct ctf_metadata_head {
    uint32_t magic;
    uint8_t uuid[CTF_UUID_BYTES];
    uint32_t checksum;
    uint32_t content_bits; /* both sizes count this head */
    uint32_t packet_bits;
    uint8_t schemes[3];
    uint8_t major;
    uint8_t minor;
} __attribute__((packed));

/* The same in every packet of a file. */
struct ctf_stream_identity {
    uint32_t magic;
    uint8_t uuid[CTF_UUID_BYTES];
    uint32_t stream_class;
    uint64_t instance;
} __attribute__((packed));

struct ctf_packet_head {
    struct ctf_stream_identity identity;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t content_bits; /* both sizes count this head */
    uint64_t packet_bits;
    uint64_t sequence;
    uint64_t events_discarded; /* so far */
    uint32_t cpu;
} __attribute__((packed));

/*
 * The head of index/STREAM.idx, which has an entry for each packet. Only that file is big-endian.
 */
struct ctf_index_head {
    uint32_t magic;
    uint32_t major;
    uint32_t minor;
    uint32_t entry_bytes;
};
