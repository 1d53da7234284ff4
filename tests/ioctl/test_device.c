#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/ioctl/fixture.h"

static void assert_device(const char *name, enum ioctl_device expected)
{
    char folder[] = "/tmp/ckscope-test-XXXXXX", path[128];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_CREAT | O_RDWR, 0600);
    enum ioctl_device while_there = ioctl_device_of(fd);
    ioctl_device_forget(fd);
    unlink(path);
    rmdir(folder);

    assert_int_equal(while_there, expected);
    assert_int_equal(ioctl_device_of(fd), expected);
    ioctl_device_forget(fd);
    assert_int_equal(close(fd), 0);
}

/* Makes `fd` mean a file of that name, without telling the code under test. */
static void open_as(int fd, const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "/%s", name);
    int opened = memfd_create(path, 0);
    assert_int_equal(dup2(opened, fd), fd);
    close(opened);
}

UNIT_TEST(a_device_is_known_by_its_name_even_once_removed)
{
    assert_device("nvidiactl", IOCTL_DEVICE_RM);
    assert_device("nvidia0", IOCTL_DEVICE_RM);
    assert_device("nvidia15", IOCTL_DEVICE_RM);
    assert_device("nvidia-uvm", IOCTL_DEVICE_UVM);

    const char *others[] = {"nvidia",      "nvidia-uvm-tools", "nvidia-modeset",
                            "nvidia-cap1", "nvidia0.log",      "mynvidiactl",
                            "null"};
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_device(others[i], IOCTL_DEVICE_OTHER);
}

UNIT_TEST(a_device_is_remembered_until_it_is_forgotten)
{
    open_as(100, "nvidiactl");
    assert_int_equal(ioctl_device_of(100), IOCTL_DEVICE_RM);
    open_as(100, "nvidia-uvm");
    assert_int_equal(ioctl_device_of(100), IOCTL_DEVICE_RM);
    ioctl_device_forget(100);
    assert_int_equal(ioctl_device_of(100), IOCTL_DEVICE_UVM);
    open_as(100, "null");
    ioctl_device_forget_all();
    assert_int_equal(ioctl_device_of(100), IOCTL_DEVICE_OTHER);
    close(100);
}

UNIT_TEST(no_fd_is_taken_for_another)
{
    open_as(100, "nvidiactl");
    for (int other = 101; other < 5000; other++) {
        assert_int_equal(ioctl_device_of(100), IOCTL_DEVICE_RM);
        assert_int_equal(ioctl_device_of(other), IOCTL_DEVICE_OTHER);
    }
    close(100);
}

UNIT_TEST(a_bad_fd_is_no_device_and_leaves_errno)
{
    errno = EDOM;
    assert_int_equal(ioctl_device_of(-1), IOCTL_DEVICE_OTHER);
    assert_int_equal(errno, EDOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_is_known_by_its_name_even_once_removed),
        cmocka_unit_test(a_device_is_remembered_until_it_is_forgotten),
        cmocka_unit_test(no_fd_is_taken_for_another),
        cmocka_unit_test(a_bad_fd_is_no_device_and_leaves_errno),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
