/* A session starts on a daemon that answers as lttng-sessiond 2.16 does. */
#include <lttng/lttng.h>

#include "cli/lttng/session.h"
#include "tests/unit.h"

static unsigned enabled_channels;

enum lttng_error_code lttng_create_session_ext(G_GNUC_UNUSED struct lttng_session_descriptor *made)
{
    return LTTNG_OK;
}

int lttng_enable_channel(G_GNUC_UNUSED struct lttng_handle *handle, struct lttng_channel *channel)
{
    if (g_str_equal(channel->name, "metadata"))
        return -LTTNG_ERR_INVALID_CHANNEL_NAME;
    enabled_channels += channel->enabled;
    return 0;
}

int lttng_enable_event_with_filter(G_GNUC_UNUSED struct lttng_handle *handle,
                                   G_GNUC_UNUSED struct lttng_event *event,
                                   G_GNUC_UNUSED const char *channel,
                                   G_GNUC_UNUSED const char *filter)
{
    return 0;
}

int lttng_start_tracing(G_GNUC_UNUSED const char *session)
{
    return 0;
}

UNIT_TEST(the_channel_is_enabled_and_a_refusal_of_metadata_does_not_matter)
{
    struct session session = {.output = "/nowhere", .number = "1"};
    assert_true(session_start(&session, NULL));
    assert_int_equal(enabled_channels, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_channel_is_enabled_and_a_refusal_of_metadata_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
