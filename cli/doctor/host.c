#include "common/host.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "common/units.h"
#include "control/server/process.h"

void check_huge_pages(void)
{
    uint64_t page = host_page_size(), largest = largest_huge_page(page);
    struct huge_page_setting setting = huge_page_setting_in(HUGE_PAGE_FOLDER, page);
    const char *mode = setting.mode;
    if (!*mode && largest > HUGE_PAGE) {
        verdict_ok("huge pages", "--boost uses pages of %s, since huge ones have %s here",
                   format_size(page).text, format_size(largest).text);
        return;
    }
    g_autofree char *remedy =
        g_strconcat("echo madvise > " HUGE_PAGE_FOLDER "/", setting.file, NULL);
    if (g_str_equal(mode, "always"))
        verdict_ok("huge pages", "always");
    else if (g_str_equal(mode, "madvise"))
        verdict_ok("huge pages", "madvise: --boost gets them, the stock driver does not ask");
    else
        verdict_warning("huge pages", remedy,
                        "%s: a checkpoint faults in every small page, also with --boost",
                        *mode ? mode : "not offered by this kernel");
}

void check_memory(pid_t pid, uint64_t card_memory)
{
    struct cgroup_memory group = cgroup_memory(pid);
    int64_t space = host_memory_available();
    int64_t below_limit = process_memory_below_limit(pid);
    bool limit_binds = below_limit >= 0 && (space < 0 || below_limit < space);
    space = limit_binds ? below_limit : space;

    g_autofree char *free_text =
        space >= 0 ? g_strdup_printf(", %s free", format_bytes(space).text) : g_strdup("");
    g_autofree char *state =
        g_strconcat(group.limit >= 0 ? format_bytes(group.limit).text : "none", free_text, NULL);
    if (space < 0)
        verdict_unknown("memory limit", "mount /proc", "the free memory cannot be read");
    else if ((uint64_t)space >= card_memory)
        verdict_ok("memory limit", "%s", state);
    else
        verdict_warning("memory limit",
                        limit_binds ? "raise the limit (docker --memory, MemoryMax, MemoryHigh)"
                                    : "free host memory, or keep less on the card",
                        "%s; the checkpoint of a full card needs %s", state,
                        format_bytes(card_memory).text);
}
