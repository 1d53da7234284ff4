/* Advice of Linux 5.14 and 6.1, and so newer than some libcs. Older kernels answer EINVAL. */
#pragma once

#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* MADV_COLLAPSE fails with EAGAIN while one of the pages is busy. */
#define COLLAPSE_TRIES 3
