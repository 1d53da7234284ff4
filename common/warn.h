/* How the preload writes to stderr. It does not allocate, lock, wait or raise a signal. */
#pragma once

#include <stdatomic.h>

/* One line on stderr, the first time that this place is reached. */
#define warn_once(...)                                                                             \
    do {                                                                                           \
        static atomic_flag warned = ATOMIC_FLAG_INIT;                                              \
        if (!atomic_flag_test_and_set(&warned))                                                    \
            warn_line(__VA_ARGS__);                                                                \
    } while (0)

__attribute__((format(printf, 1, 2))) void warn_line(const char *format, ...);

/*
 * For lasting problems, which also go into the trace. They are told at the first action: CRIU takes
 * whatever `cuda-checkpoint --get-restore-tid` prints, on either stream, for the answer.
 */
__attribute__((format(printf, 1, 2))) void warn_later(const char *format, ...);
void warn_of_earlier_problem(void);

/* What warn_later() was given, in order, and then NULL. */
const char *warn_earlier_problem(unsigned index);
void warn_forget_earlier_problems(void);

/* Like strerror, which may load a message catalogue and so allocate. */
const char *errno_text(int error);
