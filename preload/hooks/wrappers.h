/*
 * The preload exports no CUDA function, so every lookup finds what it would find without us: the
 * driver's function, a shim's, or none. What was found is then exchanged for a wrapper that calls
 * exactly that. No shim is passed over, in whatever order they were loaded.
 */
#pragma once

/* The number of a function that we wrap, or -1. */
int wrapper_function_named(const char *name);

/*
 * A wrapper that calls `definition`. `definition` itself is returned if it is NULL or a wrapper, or
 * if no wrapper is free.
 */
void *wrapper_for(int function, void *definition);

/* Makes wrappers for what a handle of dlsym's defines, so that cuGetProcAddress can give them. */
void wrappers_learn(void *handle);
