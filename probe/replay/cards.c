#include "probe/replay/cards.h"

#include <string.h>

#include "probe/replay/settings.h"

/* The bytes of a UUID that are not zero. */
#define CHIP_BYTE 13
#define HOST_BYTE 14
#define CARD_BYTE 15

static uint8_t attached[MAX_DEVICES][16];
static uint32_t attached_count;

enum card_kind card_kind(uint32_t card)
{
    return card < strlen(settings.cards) ? settings.cards[card] : CARD_PLAIN;
}

void card_uuid(uint32_t card, uint8_t uuid[16])
{
    memset(uuid, 0, 16);
    uuid[CHIP_BYTE] = card_kind(card) == CARD_OTHER_CHIP;
    uuid[HOST_BYTE] = settings.host;
    uuid[CARD_BYTE] = 0xa0 + card;
}

bool cards_can_take(const struct cuda_gpu_pair *pairs, uint32_t count)
{
    uint32_t taken = 0;
    for (uint32_t card = 0; card < settings.devices; card++) {
        uint8_t uuid[16];
        card_uuid(card, uuid);
        bool is_taken = false;
        for (uint32_t i = 0; i < count; i++)
            is_taken |= memcmp(pairs[i].new_uuid, uuid, sizeof uuid) == 0 &&
                        pairs[i].old_uuid[CHIP_BYTE] == uuid[CHIP_BYTE];
        taken += is_taken && card_kind(card) != CARD_REFUSED;
    }
    return taken == count;
}

void cards_attach(void)
{
    for (uint32_t card = 0; card < settings.devices; card++)
        if (card_kind(card) != CARD_REFUSED)
            card_uuid(card, attached[attached_count++]);
}

bool cards_are_covered(const struct cuda_gpu_pair *pairs, uint32_t count)
{
    bool are_covered = count == attached_count;
    for (uint32_t card = 0; are_covered && card < attached_count; card++) {
        are_covered = false;
        for (uint32_t i = 0; i < count; i++)
            are_covered |= memcmp(pairs[i].old_uuid, attached[card], sizeof *attached) == 0;
    }
    return are_covered;
}

void cards_move(const struct cuda_gpu_pair *pairs, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < sizeof *attached; byte++) /* a tracer would see a memcpy */
            attached[i][byte] = pairs[i].new_uuid[byte];
}
