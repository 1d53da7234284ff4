#include "control/job/http.h"

#include <curl/curl.h>
#include <stdio.h>

#define POLL_MS 100

/* A server whose queue is full drops the packet, which TCP repeats ever more slowly. */
#define CONNECT_TIMEOUT_MS 2000L
#define ANSWER_TIMEOUT_S 30L

static size_t discard(char *bytes __attribute__((unused)), size_t size, size_t count,
                      void *data __attribute__((unused)))
{
    return size * count;
}

static CURLcode transfer(CURL *request, bool (*go_on)(void *data), void *data)
{
    CURLM *transfers = curl_multi_init();
    int running = 0, left;
    curl_multi_add_handle(transfers, request);
    while (curl_multi_perform(transfers, &running) == CURLM_OK && running && go_on(data))
        curl_multi_poll(transfers, NULL, 0, POLL_MS, NULL);
    const CURLMsg *end = curl_multi_info_read(transfers, &left);
    CURLcode result = end ? end->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(transfers, request);
    curl_multi_cleanup(transfers);
    return result;
}

/* As Kubernetes' probes do, it goes through no proxy and takes any certificate. */
bool ckscope_http_get(const char *url, bool (*go_on)(void *data), void *data,
                      char complaint[HTTP_COMPLAINT_SIZE])
{
    CURL *request = curl_easy_init();
    curl_easy_setopt(request, CURLOPT_URL, url);
    curl_easy_setopt(request, CURLOPT_PROXY, "");
    curl_easy_setopt(request, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(request, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(request, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(request, CURLOPT_TIMEOUT, ANSWER_TIMEOUT_S);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, discard);

    long status = 0;
    CURLcode result = transfer(request, go_on, data);
    curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(request);
    if (result == CURLE_OK)
        snprintf(complaint, HTTP_COMPLAINT_SIZE, "it answers with status %ld", status);
    else
        snprintf(complaint, HTTP_COMPLAINT_SIZE, "%s", curl_easy_strerror(result));
    return result == CURLE_OK && status >= 200 && status < 400;
}
