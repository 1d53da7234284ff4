/* What a target prints, is asked and answers. Each answer is one line. */
#pragma once

#include "common/error.h"

#define TARGET_READY_FORMAT "pid %d port %d\n"

#define ASK_INCREMENT "increment" /* as does any other datagram; the answer is the count */
#define ASK_VERIFY "verify"
#define ASK_QUIT "quit"

#define ANSWER_INTACT "intact"

#define LONGEST_DATAGRAM 256

/* Opens a port on the loopback, and prints that it is ready. */
bool datagrams_listen(int *fd, GError **error);

/* Answers datagrams until one says "quit", or `answer_to` gives NULL. */
bool datagrams_serve(int fd, char *(*answer_to)(const char *question, GError **error),
                     GError **error);

bool datagrams_connect(int port, int *fd, GError **error);
