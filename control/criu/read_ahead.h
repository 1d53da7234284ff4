/* CRIU reads its image in small steps on one thread. A disk is faster if asked for all at once. */
#pragma once

/* Has a thread ask the kernel for the memory in CRIU's image, unless that is in memory anyway. */
void read_ahead_start(const char *images);
