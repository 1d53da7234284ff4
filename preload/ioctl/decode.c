/* The dispatcher: tells the driver's version, and leaves the rest to the device's family. */
#include "preload/ioctl/decode.h"

#include "preload/ioctl/family.h"

/* Takes a number and the dot after it. A number above 999 gives 999, so that nothing overflows. */
static int take_version_part(const char **text)
{
    int part = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        part = part < 100 ? part * 10 + (**text - '0') : 999;
    *text += **text == '.';
    return part;
}

int checked_driver(const char *text)
{
    int series = take_version_part(&text);
    int minor = take_version_part(&text);
    int patch = take_version_part(&text);
    int driver = DRIVER_VERSION(series, minor, patch);
    bool is_checked = driver >= FIRST_CHECKED_DRIVER && driver <= LAST_CHECKED_DRIVER;
    return is_checked ? driver : UNCHECKED_DRIVER;
}

void ioctl_describe(const struct ioctl_call *call, struct event_ioctl_begin *begin)
{
    begin->call = CALL_IOCTL;
    begin->request = call->request;
    begin->subject = 0;
    if (call->device == IOCTL_DEVICE_RM)
        rm_describe(call, checked_driver(call->driver_version), begin);
    else if (call->device == IOCTL_DEVICE_UVM)
        begin->call = uvm_kind_of(call->request);
}

void ioctl_read_outcome(const struct ioctl_call *call, struct event_ioctl_end *end)
{
    *end = (struct event_ioctl_end){.call = end->call, .error = end->error};
    if (call->device == IOCTL_DEVICE_RM)
        rm_read_outcome(call, checked_driver(call->driver_version), end);
    else if (call->device == IOCTL_DEVICE_UVM)
        uvm_read_outcome(call, checked_driver(call->driver_version), end);
}
