#include "preload/boost/settings.h"

#include <stdlib.h>
#include <strings.h>

#include "common/setting.h"
#include "common/warn.h"
#include "preload/boost/workers/pool.h"

static unsigned read_threads(void)
{
    const char *value = secure_getenv("CKSCOPE_BOOST_THREADS");
    if (!value || !*value)
        return 0;
    char *rest;
    long threads = strtol(value, &rest, 10);
    if (!*rest && threads >= 1 && threads <= POOL_THREADS_MAX)
        return threads;
    warn_later("CKSCOPE_BOOST_THREADS=%s is ignored: set it to a number from 1 to %d", value,
               POOL_THREADS_MAX);
    return 0;
}

struct boost_settings boost_settings_read(void)
{
    const char *value = secure_getenv("CKSCOPE_BOOST");
    bool forced = value && strcasecmp(value, "force") == 0;
    if (!forced && !setting_is_on("CKSCOPE_BOOST", false))
        return (struct boost_settings){0};
    return (struct boost_settings){
        .wanted = true,
        .forced = forced,
        .keep = setting_is_on("CKSCOPE_BOOST_KEEP", false),
        .sparse = setting_is_on("CKSCOPE_BOOST_SPARSE", false),
        .threads = read_threads(),
    };
}
