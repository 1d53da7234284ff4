/* Text for a terminal. All of it is written through here, so that none can steer the terminal. */
#pragma once

#include <stdio.h>

#include "common/error.h"

#define SCREEN_WIDTH 100

struct screen {
    FILE *stream;
    bool colour;
    bool unicode;
    int column;
};

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_YELLOW,
    STYLE_CYAN,
};

/* Colour is for terminals without NO_COLOR; Unicode is for UTF-8 locales. */
struct screen screen_open(FILE *stream);

/* Both write what is not printable, line ends included, as an escape such as \x1b. */
void screen_print(struct screen *screen, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Goes on from the current column, folds at spaces to `indent`, and ends the line. */
void screen_paragraph(struct screen *screen, enum style style, int indent, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

void screen_end_line(struct screen *screen);

/* Moves right to `column`, or by one space if that is already past. */
void screen_tab(struct screen *screen, int column);

/* One cell of a bar. */
const char *screen_block(const struct screen *screen);

/* A bar that starts at `column`, and is `width` cells long where the share is 1. */
void screen_bar(struct screen *screen, int column, int width, double share);

/* Writes an empty line, and then the title. */
void screen_heading(struct screen *screen, const char *title);

/* The text with what is not printable escaped; without `unicode`, all but ASCII too. */
char *printable(const char *text, bool unicode);
