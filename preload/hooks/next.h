/* The definitions that our own exports hide. */
#pragma once

typedef void *dlsym_function(void *handle, const char *name);

/* Sanitizers call dlsym before they are ready to check anything. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "undefined")))

dlsym_function *libc_dlsym(void);

/* The next definition after ours, looked up once and kept in `cache`. NULL if there is none. */
void *next_definition(const char *name, void *_Atomic *cache);
