/* A progress bar on stderr, drawn only if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool is_shown;
    uint64_t step, steps;
    double done, total; /* the weights of the steps */
    int64_t start_ns;
};

bool progress_has_terminal(void);

/* Overwrites the line shown before. Only for a terminal. */
void progress_show_line(const char *line);

void progress_start(struct progress *progress, uint64_t steps, double total_weight);

/* Draws the bar as a step begins. */
void progress_step(struct progress *progress, double weight, const char *label);

/* Erases the bar. */
void progress_end(struct progress *progress);
