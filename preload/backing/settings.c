#include "preload/backing/settings.h"

#include "common/setting.h"
#include "preload/workers/pool.h"

/* A switch that can have no effect counts as off, with one line on stderr. */
static bool read_switch(const char *variable, bool has_effect, const char *needs)
{
    bool is_on = setting_is_on(variable, false);
    if (is_on && !has_effect)
        setting_ignore(variable, needs);
    return is_on && has_effect;
}

void boost_settings_read(struct boost_settings *settings)
{
    static const char needs_boost[] = "it needs CKSCOPE_BOOST=1";
    bool has_store = setting_folder("CKSCOPE_STORE", settings->store, sizeof settings->store);
    settings->forced = setting_is("CKSCOPE_BOOST", "force");
    settings->wanted = settings->forced || setting_is_on("CKSCOPE_BOOST", false) || has_store;
    settings->keep = read_switch("CKSCOPE_BOOST_KEEP", settings->wanted, needs_boost);
    settings->sparse = read_switch("CKSCOPE_BOOST_SPARSE", settings->wanted, needs_boost);
    settings->reuse = read_switch("CKSCOPE_STORE_REUSE", has_store, "it needs CKSCOPE_STORE");
    settings->threads = setting_number("CKSCOPE_BOOST_THREADS", 1, POOL_THREADS_MAX, 0);
    if (settings->threads && !settings->wanted)
        setting_ignore("CKSCOPE_BOOST_THREADS", needs_boost);
}
