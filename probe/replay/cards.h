/* The host's GPUs, and the rules of a device map. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/cuda_checkpoint.h"

/* The letters of CKSCOPE_REPLAY_CARDS. */
enum card_kind {
    CARD_PLAIN = '.',
    CARD_OTHER_CHIP = 'o',
    CARD_MIG = 'm',
    CARD_MEMORY_UNTOLD = 'u',
    CARD_REFUSED = 'x',
};

enum card_kind card_kind(uint32_t card);
void card_uuid(uint32_t card, uint8_t uuid[16]);

/* In a caller: whether the map leads only to GPUs of this host, and to none of them twice. */
bool cards_can_take(const struct cuda_gpu_pair *pairs, uint32_t count);

/* In a target, which has every GPU that was there at its cuInit, or those that took their place. */
void cards_attach(void);
bool cards_are_covered(const struct cuda_gpu_pair *pairs, uint32_t count);
void cards_move(const struct cuda_gpu_pair *pairs, uint32_t count);
