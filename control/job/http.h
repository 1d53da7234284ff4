/* The module http.so, which links libcurl so that commands without a URL need not load that. */
#pragma once

#include <stdbool.h>

#define HTTP_MODULE "http.so"
#define HTTP_COMPLAINT_SIZE 256

/* Whether a GET is answered with a status from 200 to 399. `go_on` is asked meanwhile. */
typedef bool http_get_function(const char *url, bool (*go_on)(void *data), void *data,
                               char complaint[HTTP_COMPLAINT_SIZE]);
__attribute__((visibility("default"))) http_get_function ckscope_http_get;
