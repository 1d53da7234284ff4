#pragma once

/* The errno of a thread that LTTng could not start, ETIMEDOUT if a daemon kept silent, or 0. */
int lttng_start_error(void);
