#include "common/setup_page.h"

_Alignas(SMALL_PAGE) struct setup_page setup_page = {.magic = SETUP_PAGE_MAGIC};
