/*
 * A restore replaces a standard stream that was a pipe, a socket or a terminal, but opens any other
 * by its old path. So a server that is to be saved gets pipes in place of those others.
 */
#pragma once

#include "common/error.h"

/*
 * An inherited fd past the streams that the command may need, or -1: a listener, or one that it or
 * a variable names. The others are taken for leaks, and no program that we start will get them.
 */
int find_needed_fd(char **command);

struct relays;

/* Sets `streams` to our own, or to the pipes that stand for them. */
struct relays *relays_open(int streams[3]);

/* Starts a thread for each. The caller must block the signals of a failed write. */
void relays_start(struct relays *relays);

/* For a child, which must not hold the threads' ends. */
void relays_leave(struct relays *relays);

/* Once the server has ended: waits until all output has been passed on. */
void relays_finish(struct relays *relays);
