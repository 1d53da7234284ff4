/*
 * Whether anything has stopped the driver's thread since its checkpoint. If not, no image was made.
 *
 * Between two of its calls to read, write, close or poll, and inside one, the thread goes to sleep
 * once at most. A dump makes it sleep at least twice in one such stretch: CRIU stops it, runs code
 * of its own in it, and stops it again. So the kernel's count of its sleeps is read around each
 * call. A second sleep with any other cause counts as a stop too.
 *
 * Each function is about the calling thread.
 */
#pragma once

#include <stdbool.h>

/* Call this at the end of a checkpoint. */
void stops_begin_watch(void);

/*
 * Call this before and after each read, write, close or poll. `was_interrupted` says that the call
 * gave EINTR. errno stays as it is.
 */
void stops_look(bool was_interrupted);

/* These enclose an operation, whose own work sleeps often. */
void stops_pause(void);
void stops_go_on(void);

/*
 * Whether the thread was surely never stopped. False where that cannot be told, and in a process
 * that was restored from an image.
 */
bool stops_are_ruled_out(void);

void stops_end_watch(void);
