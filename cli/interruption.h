/* Puts off Ctrl-C and its like, for work that must be finished or undone. A second one acts. */
#pragma once

void interruption_defer(void);

/* Ends the deferral. Returns the signal that came meanwhile, or 0. */
int interruption_collect(void);
