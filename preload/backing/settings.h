#pragma once

#include "common/store/receipt.h"

struct boost_settings {
    bool wanted;
    bool forced; /* also on a driver series that was never tried */
    bool keep;
    bool sparse;
    bool reuse;
    char store[STORE_PATH_MAX]; /* the folder; empty if there is none */
    unsigned threads;           /* 0: as many as the host can spare */
};

void boost_settings_read(struct boost_settings *settings);
