#pragma once

/* Attaches to libcuda if it is loaded and nobody has yet. Until then it takes the loader's lock. */
void look_for_driver(void);
