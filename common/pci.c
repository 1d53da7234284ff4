#include "common/pci.h"

#include <string.h>

#include "common/sysfile.h"

/* From "2.5 GT/s PCIe" or "32.0 GT/s PCIe"; -1 from "Unknown". */
static int64_t megatransfers(const char *device, const char *file)
{
    char text[64];
    sysfile_read(text, sizeof text, "%s/%s", device, file);
    int64_t whole = sysfile_number(text);
    return whole <= 0 ? -1 : 1000 * whole + (strstr(text, ".5") ? 500 : 0);
}

/* The lower of the top speeds of card and slot. The current speed drops while a card is idle. */
static int64_t link_speed(const char *device)
{
    int64_t card = megatransfers(device, "max_link_speed");
    int64_t slot = megatransfers(device, "../max_link_speed");
    /* A virtual machine's slot is made up, and its card may run faster than it claims. */
    bool is_credible = slot > 0 && slot >= megatransfers(device, "current_link_speed");
    return is_credible && slot < card ? slot : card;
}

int64_t pci_link_nominal(const char *device)
{
    char width[16];
    sysfile_read(width, sizeof width, "%s/current_link_width", device);
    int64_t speed = link_speed(device), lanes = sysfile_number(width);
    if (speed <= 0 || lanes <= 0)
        return -1;
    int64_t raw = speed * lanes * 1000000 / 8;
    return speed < 8000 ? raw * 8 / 10 : raw * 128 / 130; /* the share of bits that are payload */
}
